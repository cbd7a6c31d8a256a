import pytest

from ampersat.context.mentions.status_editor import selection
from ampersat.context.source import Question
from ampersat.context.sources.search import find
from ampersat.workspace.buffers import Selection
from tests.support.shop import CALLER, FILES, found, function

AROUND = {
    "shop/net.py": ["the diff changes it"],
    "shop/client.py": ["it uses compute_retry_delay"],
    "tests/test_net.py": ["it tests compute_retry_delay"],
}


@pytest.fixture
def changed(sandbox):
    sandbox.settings(sources=["search"])
    noise = {"ci/review.py": function("review_branch", "'write the commit message for a bug in the diff'")}
    sandbox.commit(FILES | CALLER | noise, "shop: open for business")
    sandbox.write({"shop/net.py": FILES["shop/net.py"].replace("2 ** value", "3 ** value")})
    return sandbox


def test_a_review_gets_the_changed_function_with_its_caller_and_its_test(changed):
    assert found(changed, "Review this branch for bugs: @$diff") == AROUND


def test_a_pasted_diff_of_another_version_is_placed_by_its_text(changed):
    diff = changed.git("diff")
    changed.write({"shop/net.py": function("first", "1") * 3 + FILES["shop/net.py"]})
    assert found(changed, f"Is this safe?\n\n```diff\n{diff}```") == AROUND
    assert "def compute_retry_delay" in changed.ask(f"Is this safe?\n\n{diff}")


def test_a_subject_beside_the_diff_is_still_searched_for(changed):
    assert set(found(changed, "Does @$diff break the basket?")) == {*AROUND, "shop/cart.py"}


def test_a_commit_message_gets_the_recent_subjects_and_no_callers(changed):
    changed.run("ask", "Write a commit message", feed=changed.git("diff"))
    assert "shop: open for business" in changed.model.last and "def compute_retry_delay" in changed.model.last
    assert "def pause" not in changed.model.last and "review_branch" not in changed.model.last


def test_the_subjects_are_not_sent_beside_the_log(changed):
    assert changed.ask("Write a commit message for @$diff in the style of @$log").count("open for business") == 1


def test_a_function_that_the_diff_shows_whole_is_not_repeated(changed):
    changed.git("checkout", ".")
    changed.write({"shop/tax.py": FILES["shop/tax.py"] + function("round_up", "value + 1")})
    assert changed.ask("Review @$diff").count("def round_up") == 1


def test_a_range_of_lines_gets_the_rest_of_its_function(changed):
    listed = found(changed, "Simplify @shop/net.py:20-21")
    assert listed == AROUND | {"shop/net.py": ["it holds the selected lines"] * 2}


def test_a_selection_gets_its_function_and_its_callers(changed):
    scope, path = changed.scope(), changed.root / "shop/net.py"
    scope.workspace.editor.selection = Selection(path.as_uri(), path, 30, 30, "3 ** value")
    pieces = find(Question(scope, "Is @$selection safe?", selection(scope, "").attachments)).pieces
    assert [piece.attachment.path for piece in pieces] == list(AROUND)


def test_the_frames_nearest_the_error_come_first(changed):
    frames = [("client", 5, "pause"), ("cart", 3, "addItemToBasket"), ("net", 30, "compute_retry_delay")]
    frames += [("tax", 14, "apply_rate")]
    trace = "".join(f'  File "/srv/shop/{name}.py", line {line}, in {within}\n' for name, line, within in frames)
    listed = found(changed, f"Traceback (most recent call last):\n{trace}ZeroDivisionError")
    assert list(listed)[:3] == ["shop/tax.py", "shop/net.py", "shop/cart.py"]


def test_the_words_that_ask_for_a_fix_are_not_searched_for_beside_an_error(changed):
    changed.write({"ci/cause.py": function("find_cause_of_failure", "1")})
    changed.run("ask", "Find the cause of this failure", feed="KeyError: no such item in the basket\n")
    assert "def addItemToBasket" in changed.model.last and "def find_cause" not in changed.model.last


@pytest.mark.parametrize("call", ["/review", "/tests"])
def test_the_shipped_prompts_get_only_what_the_diff_touches(changed, call):
    changed.write({"ci/faults.py": function("review_code_for_faults", "'write tests'")})
    assert found(changed, call) == AROUND
