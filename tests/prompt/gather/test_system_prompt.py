import pytest

from ampersat import tokens, tools
from ampersat.changes.placing.placing import place
from ampersat.changes.reading.blocks import blocks_in
from ampersat.chat.body import Body


def system(sandbox, **settings):
    sandbox.settings(**settings)
    sandbox.send("Hello")
    return sandbox.model.requests[-1]["messages"][0]["content"]


@pytest.mark.parametrize(("window", "most_tokens"), [(64_000, 240), (2000, 70)])
def test_the_example_edit_applies_as_it_is_written(sandbox, window, most_tokens):
    prompt = system(sandbox, window=window)
    sandbox.write({"src/a.py": prompt.partition("SEARCH\n")[2].partition("=======")[0]})
    (change,) = place(blocks_in(Body(prompt)), sandbox.project(), {}).changes.files
    assert (change.relpath, change.after) == ("src/a.py", "new lines\n") and tokens.count(prompt) <= most_tokens


def test_tools_are_named_only_if_they_are_offered(sandbox):
    with_tools, without = system(sandbox), system(sandbox, tools=False)
    assert all(tool.name in with_tools and tool.name not in without for tool in tools.specs())


@pytest.mark.parametrize(
    ("offered", "style", "is_asked"), [(True, "inline", True), (False, "numbered", True), (False, "inline", False)]
)
def test_line_numbers_are_asked_for_only_if_the_model_can_see_some(sandbox, offered, style, is_asked):
    assert ("path:line" in system(sandbox, tools=offered, mention_style=style)) == is_asked


def test_it_is_the_same_whatever_a_turn_mentions(sandbox):
    sandbox.write({"a.py": "x = 1\ny = 2\n"})
    for words in ("Hello", "Change @a.py:2", "Thanks"):
        sandbox.send(words)
    assert len({request["messages"][0]["content"] for request in sandbox.model.requests}) == 1
