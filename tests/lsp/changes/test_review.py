"""Reviewing, applying and undoing in a client that has a review of its own."""

import pytest

from tests.lsp.blocks import applied, edit, keep_all
from tests.support.editor import running_editor, soon
from tests.support.model_server import Answer
from tests.support.sandbox import conversation

COUNT = "one\ntwo\nthree\nfour\nfive\n"
NEW = "```text docs/new/c.txt\nnew\n```\n"
REPLY = edit("a.txt", "one", "1") + edit("b.txt", "one\ntwo\nthree\nfour\nfive", "1\ntwo\nthree\nfour\n5") + NEW
DELETE = "```diff\n--- a/a.txt\n+++ /dev/null\n@@ -1,5 +0,0 @@\n-one\n-two\n-three\n-four\n-five\n```\n"
RENAME = (
    "```diff\ndiff --git a/b.txt b/lib/d.txt\nrename from b.txt\nrename to lib/d.txt\n"
    "--- a/b.txt\n+++ b/lib/d.txt\n@@ -1,2 +1,2 @@\n-one\n+1\n two\n```\n"
)


@pytest.fixture
async def editor(sandbox):
    sandbox.write({"a.txt": COUNT, "b.txt": COUNT})
    async with running_editor(sandbox.root, review=True) as running:
        yield running


def files(sandbox):
    found = (path for path in sandbox.root.rglob("*") if not path.name.endswith(".chat.md"))
    return {path.relative_to(sandbox.root).as_posix(): path.is_file() and path.read_bytes() for path in found}


async def test_the_kept_hunks_are_one_edit_and_only_clean_files_are_saved(sandbox, editor):
    unsaved = editor.open(f"{COUNT}mine\n", "a.txt")
    chat = editor.open(conversation("Go.", REPLY, ""))
    await chat.click("Apply all: 3 files (+4 -3)")
    review, answer = await editor.question()
    a, b, c = review.files
    assert (review.chat, review.title, review.inPlace) == (chat.uri, "a.txt, b.txt, new docs/new/c.txt (+4 -3)", False)
    assert [(hunk.start, hunk.end, hunk.lines) for hunk in b.hunks] == [(0, 1, ["1"]), (4, 5, ["5"])]
    assert (a.before, c.before, c.after, c.oldUri) == (unsaved.text, None, "new\n", None)
    answer({"files": [{"uri": a.uri, "hunks": [0]}, {"uri": b.uri, "hunks": [1]}, {"uri": c.uri, "hunks": []}]})
    await applied(editor)
    (changed,) = [params for method, params in editor.heard if method == "ampersat/changed"]
    assert changed.clean == [b.uri, c.uri] and (changed.reveal.uri, changed.reveal.line) == (a.uri, 0)
    assert len(editor.file_edits) == 1 and unsaved.text == "1\ntwo\nthree\nfour\nfive\nmine\n"
    assert [sandbox.read(name) for name in ("a.txt", "b.txt")] == [COUNT, COUNT.replace("five", "5")]
    assert sandbox.read("docs/new/c.txt") == "new\n"


async def test_a_cancelled_or_empty_review_changes_nothing(editor):
    chat = editor.open(conversation("Go.", REPLY, ""))
    for result in (None, {"files": 3}, {"files": []}):
        await chat.command("applyAll")
        (await editor.question())[1](result)
    await editor.says("nothing was kept")
    assert not editor.file_edits and len(editor.messages) == 2 and "malformed" in editor.messages[0]


async def test_a_line_chooses_its_block_or_its_reply_or_the_last_reply(editor):
    chat = editor.open(conversation("Go.", REPLY, "More.", edit("a.txt", "two", "2"), "Thanks.", "No block.", ""))
    for needle, names in (
        ("new\n```", ["new docs/new/c.txt"]),
        ("chat:assistant", ["a.txt", "b.txt", "new docs/new/c.txt"]),
        (None, ["a.txt"]),
    ):
        await chat.command("applyAt", chat.at(needle).line)
        review, answer = await editor.question()
        answer(None)
        assert [file.name for file in review.files] == names


async def test_a_file_that_is_opened_and_edited_during_the_review_keeps_that_edit(sandbox, editor):
    sandbox.write({"a.txt": COUNT.replace("\n", "\r\n", 2)})
    chat = editor.open(conversation("Go.", edit("a.txt", "two", "2"), ""))
    await chat.command("applyAll")
    review, answer = await editor.question()
    code = editor.open(f"zero\n{COUNT}", "a.txt")
    answer({"files": [{"uri": review.files[0].uri, "hunks": [0]}]})
    await applied(editor)
    assert code.text == f"zero\n{COUNT}".replace("two", "2")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "cp1252"])
async def test_a_closed_file_keeps_its_encoding(sandbox, editor, encoding):
    text = "déjà vu, à côté\r\ntwo\r\n"
    sandbox.write({"a.txt": text.encode(encoding)})
    chat = editor.open(conversation("Go.", edit("a.txt", "two", "café"), ""))
    await chat.command("applyAll")
    await keep_all(editor)
    await applied(editor)
    assert files(sandbox)["a.txt"] == text.replace("two", "café").encode(encoding) and not editor.file_edits


async def test_undo_after_a_restart_keeps_later_edits_and_removes_what_was_made(sandbox, editor):
    before = files(sandbox)
    await editor.open(conversation("Go.", REPLY, "")).command("applyAll")
    await keep_all(editor)
    await applied(editor)
    async with running_editor(sandbox.root, review=True) as restarted:
        code = restarted.load((sandbox.root / "a.txt").as_uri())
        code.type("mine\n")
        await code.command("undo")
        await restarted.says("undid the change to a.txt, b.txt, new docs/new/c.txt")
        assert code.text == f"{COUNT}mine\n" and sandbox.read("a.txt") == COUNT.replace("one", "1")
        assert files(sandbox) | {"a.txt": COUNT.encode()} == before
        await code.command("undo")
        await restarted.says("not undone: no applied change is left")


async def test_the_editor_and_the_command_line_undo_each_others_changes(sandbox, editor):
    before = files(sandbox)
    sandbox.write({"a.chat.md": conversation("Go.", REPLY, "")})
    sandbox.run("apply", "a.chat.md")
    chat = editor.open(sandbox.read())
    await chat.click("Undo")
    await editor.says("undid the change")
    assert files(sandbox) == before
    await chat.click("Apply all: 3 files")
    await keep_all(editor)
    await applied(editor)
    assert files(sandbox) != before
    sandbox.run("apply", "a.chat.md", "--undo")
    assert files(sandbox) == before


async def test_a_stale_undo_button_never_undoes_another_change(sandbox, editor):
    chat, buttons = editor.open(conversation("Go.", REPLY, "")), []
    for title in ("Apply to a.txt", "Apply to b.txt"):
        await chat.click(title)
        await keep_all(editor)
        buttons.append(await editor.question())
    buttons[0][1](buttons[0][0].actions[-1])
    await editor.says("not undone: the change to b.txt (+2 -2) was applied after that one")
    code = editor.buffers[(sandbox.root / "b.txt").as_uri()]
    code.swap("5", "mine")
    buttons[1][1](buttons[1][0].actions[-1])
    await editor.says("not undone: b.txt:5 has been edited since")
    assert code.text == "1\ntwo\nthree\nfour\nmine\n"


async def test_files_are_deleted_and_renamed_in_one_edit_and_come_back(sandbox, editor):
    before = files(sandbox)
    chat = editor.open(conversation("Go.", DELETE + RENAME, ""))
    await chat.command("applyAll")
    review = await keep_all(editor)
    assert review.files[1].oldUri == (sandbox.root / "b.txt").as_uri()
    await applied(editor)
    assert files(sandbox) == {"lib": False, "lib/d.txt": COUNT.replace("one", "1").encode()}
    assert len(editor.file_edits) == 1
    await chat.click("Undo")
    await editor.says("undid")
    assert files(sandbox) == before


async def test_a_client_without_file_operations_loses_no_unsaved_text(sandbox):
    sandbox.write({"a.txt": "saved\n", "b.txt": COUNT})
    async with running_editor(sandbox.root) as editor:
        deleted, _ = editor.open(COUNT, "a.txt"), editor.open(f"{COUNT}mine\n", "b.txt")
        chat = editor.open(conversation("Go.", DELETE + RENAME, ""))
        await chat.command("applyAll")
        await chat.act("Apply the previewed change", "chat:assistant")
        await editor.says("a.txt would be deleted, but it has unsaved text")
        deleted.save()
        await chat.act("Apply the previewed change", "chat:assistant")
        await editor.says("applied to deleted a.txt, b.txt → lib/d.txt")
        assert files(sandbox) == {"lib": False, "lib/d.txt": f"{COUNT}mine\n".replace("one", "1").encode()}


async def test_callers_are_named_in_the_review_and_when_their_update_is_skipped(sandbox, editor):
    sandbox.write({"tax.py": "def tax_rate():\n    return 2\n", "cart.py": "import tax\n\nRATE = tax.tax_rate()\n"})
    reply = edit("tax.py", "def tax_rate():", "def vat():") + edit(
        "cart.py", "RATE = tax.tax_rate()", "RATE = tax.vat()"
    )
    chat = editor.open(conversation("Go.", reply, ""))

    async def names_the_caller():
        await chat.click("Apply to tax.py")
        review, answer = await editor.question()
        answer(None)
        return any("cart.py:3" in caution.message and caution.line == 0 for caution in review.files[0].cautions)

    await soon(names_the_caller)
    await chat.command("applyAll")
    review, answer = await editor.question()
    assert not any("cart.py:3" in caution.message for caution in review.files[0].cautions)
    answer({"files": [{"uri": review.files[0].uri, "hunks": [0]}]})
    await editor.says("still used at cart.py:3")
    await applied(editor)


async def test_a_copied_block_passes_the_gate(sandbox, editor):
    sandbox.settings(privacy={"mask_patterns": ["heron"]})
    await editor.open(conversation("Go.", "```python\nbird = 'heron'\n```", "")).click("Copy")
    await editor.says("the block is on the clipboard")
    (text,) = [params.text for method, params in editor.heard if method == "ampersat/clipboard"]
    assert text.startswith("bird = '[masked")


@pytest.mark.parametrize(
    ("command", "title"),
    [
        ("cat b.txt && grep 1 ../a.txt", "Run cd ./sub && cat b.txt && grep 1 ../a.txt again"),
        ("echo heron; false", None),
    ],
    ids=["plain", "masked"],
)
async def test_the_failed_command_of_the_turn_runs_again_in_its_folder(sandbox, model, editor, command, title):
    sandbox.settings(privacy={"mask_patterns": ["heron"]})
    sandbox.write({"sub/b.txt": "from the subfolder\n"})
    editor.notify("ampersat/terminal", command=command, output="no", exitCode=1, cwd=str(sandbox.root / "sub"))
    editor.open("unsaved\n", "b.txt")
    model.answers = [Answer((edit("a.txt", "one", "1") + "Then run `touch pwned`.",))]
    chat = editor.open("Mend @>last\n")
    await chat.send()
    assert not any(lens.startswith("Run") for lens in await chat.lenses())
    await chat.click("Apply all")
    await keep_all(editor)
    message = await applied(editor, title)
    assert [action.title for action in message.actions] == [title] * bool(title) + ["Undo"]
    if not title:
        await chat.command("rerun", chat.text.split("id=")[1][:12])
        await editor.says("no failed command is known")
        return
    await editor.says("exit code 0")
    assert "the unsaved text in b.txt" in editor.messages[0]
    await chat.act(title)
    await soon(lambda: sum("exit code 0" in message for message in editor.messages) == 2)
    chat.type("Now @>last\n")
    await chat.send()
    assert "from the subfolder\n1\n" in model.last
