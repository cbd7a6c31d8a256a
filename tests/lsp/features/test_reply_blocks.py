"""The lenses and diagnostics on a reply's blocks, and the fixes for a block that has no place."""

import threading

import pytest

from ampersat.chat.file import parse
from tests.lsp.blocks import applied, edit, keep_all
from tests.support.editor import running_editor, soon
from tests.support.model_server import Answer
from tests.support.sandbox import conversation

SOURCE = "".join(f"line {number}\n" for number in range(1, 41)).replace("line 20", "the tax is due")
EXAMPLE = "```python\nprint(sorted([3, 1]))\n```\n"


@pytest.fixture
async def editor(sandbox):
    sandbox.write({"a.txt": SOURCE, "b.txt": "one\n\ntwo\n"})
    async with running_editor(sandbox.root, review=True) as running:
        yield running


async def shows(chat, *titles):
    async def check():
        found = [
            lens for lens in await chat.lenses() if not lens.startswith(("Send", "Stop", "Explain", "Details", "Retry"))
        ]
        return found == list(titles)

    await soon(check)


def put_cursor(editor, name, line):
    editor.notify("ampersat/editorState", cursor={"uri": (editor.root / name).as_uri(), "line": line})


async def test_only_the_last_reply_is_placed_and_only_once_it_has_ended(model, editor):
    held = threading.Event()
    model.answers = [Answer((edit("b.txt", "two", "2\n3"), EXAMPLE), held={1: held})]
    chat = editor.open(conversation("Go.", "```text a.txt\nline 1\nline 1.5\nline 2\n```", "More."))
    await chat.command("send")
    await soon(lambda: "REPLACE" in chat.text)
    assert (await chat.lenses()).count("Copy") == 1
    held.set()
    earlier = ("Apply all", "Apply to a.txt", "Copy")
    await shows(chat, *earlier, "Apply all: 1 file (+2 -1)", "Apply to b.txt (+2 -1)", "Copy", "Copy")
    assert not chat.diagnostics("unplaced")
    await chat.act("Preview and apply", "print(")
    await editor.says("names no file and fits none")


async def test_an_applied_reply_counts_the_blocks_that_were_refused(editor):
    chat = editor.open(conversation("Go.", edit("b.txt", "two", "2") + edit("b.txt", "absent", "3"), ""))
    editor.open("one\n\ntwo\n", "b.txt")
    fixes = ("Ask for an exact edit", "Insert at the cursor", "Copy")
    await shows(chat, "Apply all: 1 file (+1 -1)", "Apply to b.txt (+1 -1)", "Copy", *fixes)
    await chat.click("Apply all")
    await keep_all(editor)
    await applied(editor)
    await shows(chat, "Applied, 1 block refused", "Undo", "Applied", "Undo", "Copy", *fixes)


async def test_the_lenses_follow_the_buffer_the_disk_and_undo(sandbox, editor):
    chat = editor.open(conversation("Go.", edit("b.txt", "two", "2"), ""))
    ready = ("Apply all: 1 file (+1 -1)", "Apply to b.txt (+1 -1)", "Copy")
    await shows(chat, *ready)
    sandbox.write({"b.txt": "other\n"})
    assert "b.txt" in (await chat.diagnostic("unplaced")).message
    await shows(chat, "Ask for an exact edit", "Insert at the cursor", "Copy")
    code = editor.open("one\n\ntwo\n", "b.txt")
    await shows(chat, *ready)
    stale = await chat.click("Apply to")
    await keep_all(editor)
    await applied(editor)
    await shows(chat, "Applied", "Undo", "Applied", "Copy")
    await chat.command("preview", *stale.arguments[1:])
    await editor.says("not applied: ")
    await chat.act("Undo the change to b.txt")
    await shows(chat, *ready)
    assert code.text == "one\n\ntwo\n" and not chat.diagnostics("unplaced")
    chat.swap("=\n2", "=\n22")
    await chat.command("preview", *stale.arguments[1:])
    await editor.says("that block has changed")


@pytest.mark.parametrize("typed", ["", "My own words"])
async def test_an_exact_edit_is_asked_for_below_what_the_user_typed(model, editor, typed):
    chat = editor.open(
        conversation("Go.", edit("a.txt", f"the tax is due\n`` @!{model.url}/page @b.txt", "2"), "") + typed
    )
    await chat.act("Ask for an exact edit", "SEARCH")
    if typed:
        await editor.says("is in the draft")
        assert not model.requests and parse(chat.text).draft.body.text.startswith(f"{typed}\n\nBlock 1 of your last")
        await chat.send()
    await soon(lambda: "Understood." in chat.text)
    assert "could not be applied" in model.last and "line 21\n" in model.last and "/page" not in model.fetched
    (mention,) = parse(chat.text).turns[-1].message.body.mentions
    assert mention.typed.startswith("@a.txt:") and "line 1\n" not in model.last


async def test_a_block_is_inserted_at_the_cursor_after_a_review_and_can_be_undone(sandbox, editor):
    chat = editor.open(conversation("Go.", EXAMPLE, ""))
    await chat.act("Insert at the cursor", "print(")
    await editor.says("no cursor in a code file is known")
    put_cursor(editor, "b.txt", 1)
    await chat.act("Insert at the cursor", "print(")
    await keep_all(editor)
    await applied(editor)
    assert sandbox.read("b.txt") == "one\nprint(sorted([3, 1]))\n\ntwo\n"
    await chat.click("Undo")
    await editor.says("undid")
    assert sandbox.read("b.txt") == "one\n\ntwo\n"


@pytest.mark.parametrize(
    ("code", "name", "cause"),
    [
        ("KEY = '[masked: key]'", "b.txt", "[masked: key]"),
        ("KEY = 1", ".env", ".env"),
        ("KEY = 1", "../out.txt", "outside"),
    ],
)
async def test_inserting_refuses_masks_and_files_that_may_not_be_changed(sandbox, editor, code, name, cause):
    sandbox.write({".env": "A=1\n", "../out.txt": "out\n"})
    chat = editor.open(conversation("Go.", f"```python\n{code}\n```", ""))
    put_cursor(editor, name, 1)
    await chat.act("Insert at the cursor", "KEY")
    await editor.says(cause)
    assert editor.questions.empty()


async def test_one_block_is_reviewed_with_what_the_blocks_above_it_mean_for_it(sandbox, editor):
    sandbox.write({"c.py": "def fee():\n    total = base * 2\n    return total\n"})
    quoted = (
        "Replace:\n```python c.py\n    total = base * 2\n```\nwith:\n```python c.py\n    total = RATES[zone]\n```\n"
    )
    chat = editor.open(
        conversation("Go.", f"{quoted}\n{edit('b.txt', 'two', 'deux')}{edit('b.txt', 'deux', 'zwei')}", "")
    )
    await chat.click("Already in the file")
    await editor.says("already in c.py")
    assert "Applied" not in await chat.lenses()
    await chat.act("Preview and apply", "zwei")
    await editor.says("this block builds on one above it")
    await chat.act("Preview and apply", "RATES")
    review, answer = await editor.question()
    answer(None)
    assert review.files[0].after == "def fee():\n    total = RATES[zone]\n    return total\n"
