import pytest
from pygls.exceptions import JsonRpcException

from ampersat.lsp.client import path_of
from tests.support.editor import running_editor


@pytest.fixture
async def ours(sandbox):
    sandbox.commit({"src/a.py": "x = 1\n", "my notes.md": "# Notes\n"})
    async with running_editor(sandbox.root, ours=True) as editor:
        yield editor


async def test_a_new_chat_mentions_the_selection_and_is_listed(ours, sandbox):
    uri = (sandbox.root / "src/a.py").as_uri()
    chat = await ours.request("ampersat/newChat", near=uri, mention={"uri": uri, "lines": [1, 1]})
    assert path_of(chat.uri).read_text().endswith("\n\n@src/a.py:1 ")
    await ours.request("ampersat/newChat", near=None, mention=None)
    (listed,) = await ours.request("ampersat/chats", near=None)
    unsearched = {"line": None, "match": None}
    assert listed == {"uri": chat.uri, "title": "@src/a.py:1", "branch": "main", "age": "just now", **unsearched}


async def test_each_kind_of_place_has_a_mention(ours, sandbox):
    async def mention(place, lines=None):
        uri = place if ":" in place else (sandbox.root / place).as_uri()
        return (await ours.request("ampersat/mention", uri=uri, lines=lines)).text

    assert await mention("my notes.md", [9, 2]) == '@"my notes.md":2-9'
    assert await mention("src") == "@:src/"
    assert await mention(".") == "@:./"
    assert await mention("../elsewhere.py") == f"@{sandbox.root.parent}/elsewhere.py"
    assert await mention("untitled:Untitled-1", [1, 2]) == "@$selection"
    with pytest.raises(JsonRpcException, match="select the part"):
        await mention("untitled:Untitled-1")
    with pytest.raises(JsonRpcException, match="not the params"):
        await mention("src/a.py", [0])


async def test_the_models_are_those_that_a_chat_may_pick(ours, sandbox):
    sandbox.model.pages["/v1/models"] = ("application/json", '{"data": [{"id": "other"}]}')
    assert [model["id"] for model in await ours.request("ampersat/models")][:2] == ["test/scripted", "test/other"]


async def test_output_is_uncaptured_only_while_the_draft_wants_it(ours):
    chat = ours.open("Why?")
    ours.notify("ampersat/terminal", command="make", output=None, exitCode=2)
    assert await ours.request("ampersat/uncaptured", uri=chat.uri) is False
    chat.type(" @>last")
    assert await ours.request("ampersat/uncaptured", uri=chat.uri) is True
    ours.notify("ampersat/terminal", output="no rule", amend=True)
    assert await ours.request("ampersat/uncaptured", uri=chat.uri) is False
