import pytest

from tests.support.agent import edit as agent_edit
from tests.support.model_server import Answer
from tests.support.sandbox import conversation

BEFORE = {"a.py": "def tax(n):\n    return n / 5\n", "b.py": "from a import tax\n\nRATE = 1\nprint(tax(RATE))\n"}
TOKEN = "ghp_" + "aB3" * 12


def edit(path, old, new):
    return f"```python {path}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```\n\n"


GOOD = edit("a.py", "    return n / 5", "    return n / 4") + "```python new/c.py\nC = 1\n```\n\n"
BAD = edit("b.py", "while nothing_like_this():", "pass")
AFTER = BEFORE | {"a.py": BEFORE["a.py"].replace("5", "4"), "new/c.py": "C = 1\n"}


def files(sandbox):
    found = (path for path in sandbox.root.rglob("*") if path.is_file() and not path.name.endswith(".chat.md"))
    return {path.relative_to(sandbox.root).as_posix(): path.read_text() for path in found}


@pytest.fixture
def apply(sandbox):
    sandbox.write(BEFORE)

    def apply(*flags, replies=(), fails=False):
        if replies:
            sandbox.write({"a.chat.md": conversation(*(text for reply in replies for text in ("Do it", reply)))})
        return sandbox.run("apply", "a.chat.md", *flags, fails=fails)

    return apply


def test_a_sent_reply_is_previewed_applied_and_undone_after_the_chat_is_renamed(sandbox, apply):
    sandbox.model.usual = Answer((GOOD,))
    sandbox.send("Lower the tax in @a.py")
    assert "-    return n / 5\n+    return n / 4\n" in apply("--dry-run").stdout and files(sandbox) == BEFORE
    assert apply().stdout == "applied to a.py, new new/c.py (+2 -1)\n" and files(sandbox) == AFTER
    assert "+    return n / 5\n" in apply("--undo", "--dry-run").stdout and files(sandbox) == AFTER
    sandbox.write({"a.py": "# mine\n" + AFTER["a.py"]})
    (sandbox.root / "a.chat.md").rename(sandbox.root / "b.chat.md")
    sandbox.run("apply", "b.chat.md", "--undo")
    assert files(sandbox) == BEFORE | {"a.py": "# mine\n" + BEFORE["a.py"]} and not (sandbox.root / "new").exists()
    assert "is left to undo" in sandbox.run("apply", "b.chat.md", "--undo", fails=True).stderr


def test_without_a_file_the_last_ask_is_applied_and_can_be_undone_after_the_next(sandbox):
    sandbox.write(BEFORE)
    assert "no `ampersat ask` is kept" in sandbox.run("apply", fails=True).stderr
    sandbox.model.answers.append(Answer((GOOD,)))
    sandbox.ask("Lower the tax in @a.py")
    assert sandbox.run("apply").stdout == "applied to a.py, new new/c.py (+2 -1)\n" and files(sandbox) == AFTER
    sandbox.ask("Something else")
    sandbox.run("apply", "--undo")
    assert files(sandbox) == BEFORE
    assert "no change from `ampersat ask` is left" in sandbox.run("apply", "--undo", fails=True).stderr


def test_a_block_of_the_last_ask_that_was_stored_masked_is_refused(sandbox):
    sandbox.write(BEFORE)
    sandbox.model.usual = Answer((edit("b.py", "RATE = 1", f"RATE = 1\nKEY = '{TOKEN}'"),))
    sandbox.ask("Add a key to @b.py")
    assert "masked" in sandbox.run("apply", fails=True).stderr and files(sandbox) == BEFORE


@pytest.mark.parametrize("flags", [(), ("--no-keep",)])
def test_without_a_file_what_an_agent_did_for_ask_is_undone(sandbox, agent, flags):
    sandbox.write(BEFORE)
    agent.turn(agent_edit("a.py", AFTER["a.py"]), "Done.")
    sandbox.run("ask", *flags, "Lower the tax")
    assert files(sandbox) != BEFORE
    sandbox.run("apply", "--undo")
    assert files(sandbox) == BEFORE


def test_a_refused_block_is_named_with_its_line_and_stops_all_unless_partial(sandbox, apply):
    said = apply(replies=[GOOD + BAD], fails=True).stderr
    line = sandbox.read().split("\n").index("```python b.py") + 1
    assert f"error: a.chat.md:{line}: the block for b.py is refused: " in said and "--partial applies" in said
    assert files(sandbox) == BEFORE
    assert "is refused" in apply("--partial", fails=True).stderr and files(sandbox) == AFTER


def test_a_file_that_cannot_be_written_stops_all_unless_partial(sandbox, apply):
    (sandbox.root / "a.py").chmod(0o444)
    assert "a.py is read-only" in apply("--dry-run", replies=[GOOD], fails=True).stderr
    assert apply(fails=True) and files(sandbox) == BEFORE
    assert apply("--partial", fails=True) and files(sandbox) == BEFORE | {"new/c.py": "C = 1\n"}
    (sandbox.root / "a.py").chmod(0o644)
    assert apply() and files(sandbox) == AFTER


def test_an_edit_that_would_fit_again_is_not_applied_twice_unless_it_was_reverted(sandbox, apply):
    apply(replies=[edit("b.py", "RATE = 1", "RATE = 1\nMORE = 2")])
    assert apply().stdout == "this reply is already applied\n" and sandbox.read("b.py").count("MORE") == 1
    sandbox.write({"b.py": sandbox.read("b.py").replace("MORE = 2", "MORE = 3")})
    assert apply().stdout == "this reply is already applied\n"
    sandbox.write(BEFORE)
    assert apply().stdout == "applied to b.py (+1 -0)\n"


def test_applying_again_finishes_a_change_that_the_files_have_only_a_part_of(sandbox, apply):
    apply(replies=[GOOD])
    sandbox.write(BEFORE)
    assert "only a part" in apply().stderr and files(sandbox) == AFTER
    assert apply("--undo") and files(sandbox) == BEFORE


def test_turns_are_applied_and_undone_by_number(sandbox, apply):
    replies = [GOOD, edit("b.py", "RATE = 1", "RATE = 2"), "You are welcome."]
    assert "the last that has one is --turn 2" in apply(replies=replies, fails=True).stderr
    assert "has 3 turns; there is no turn 4" in apply("--turn=4", fails=True).stderr
    assert apply("--turn=1") and apply("--turn=2") and apply("--undo", "--turn=1")
    assert files(sandbox) == BEFORE | {"b.py": BEFORE["b.py"].replace("1", "2")}


def test_undo_leaves_another_chats_change_alone(sandbox, apply):
    apply(replies=[GOOD])
    sandbox.write({"b.chat.md": conversation("Hello", "Hello.")})
    assert "a.chat.md" in sandbox.run("apply", "b.chat.md", "--undo", fails=True).stderr and files(sandbox) == AFTER


def test_a_conflict_stops_the_whole_undo_unless_partial(sandbox, apply):
    apply(replies=[GOOD])
    mine = {"a.py": AFTER["a.py"].replace("4", "3")}
    sandbox.write(mine)
    assert "a.py:2 has been edited since" in apply("--undo", fails=True).stderr and files(sandbox) == AFTER | mine
    assert apply("--undo", "--partial", fails=True) and files(sandbox) == BEFORE | mine
    sandbox.write(BEFORE)
    assert "already undone" in apply("--undo").stdout and not (sandbox.root / "new").exists()


def test_callers_that_are_left_behind_are_printed(sandbox, apply):
    sandbox.run("index")
    said = apply(replies=[edit("a.py", "def tax(n):", "def vat(n):")]).stderr
    assert "warning: tax leaves a.py, but is still used at b.py:1, b.py:4" in said


def test_the_diff_is_masked_and_has_no_control_characters_but_the_file_gets_the_true_text(sandbox, apply):
    sandbox.write({"a.py": f"KEY = '{TOKEN}'\nBELL = 1\n"})
    diff = apply("--dry-run", replies=[edit("a.py", "BELL = 1", "BELL = '\x1b[2J'")]).stdout
    assert "[masked" in diff and TOKEN not in diff and "\x1b" not in diff
    assert apply() and sandbox.read("a.py") == f"KEY = '{TOKEN}'\nBELL = '\x1b[2J'\n"


def test_a_reply_that_was_cut_short_needs_partial(sandbox, apply):
    sandbox.write({"a.chat.md": conversation("Do it", GOOD).replace("chat:assistant", "chat:assistant incomplete")})
    assert "cut short" in apply(fails=True).stderr and files(sandbox) == BEFORE
    assert apply("--partial") and files(sandbox) == AFTER


@pytest.mark.parametrize(
    "reply",
    [
        "```sh\ngit mv a.py lib/tax.py\ngit rm b.py\n```\n",
        "```diff\ndiff --git a/a.py b/lib/tax.py\nrename from a.py\nrename to lib/tax.py\n"
        "diff --git a/b.py b/b.py\n--- a/b.py\n+++ /dev/null\n@@ -1,4 +0,0 @@\n"
        + "".join(f"-{line}\n" for line in BEFORE["b.py"].splitlines())
        + "```\n",
    ],
    ids=["commands", "diff"],
)
def test_files_are_renamed_and_deleted_and_undo_brings_them_back(sandbox, apply, reply):
    apply(replies=[reply])
    assert files(sandbox) == {"lib/tax.py": BEFORE["a.py"]}
    apply("--undo")
    assert files(sandbox) == BEFORE and not (sandbox.root / "lib").exists()
