import pytest
from lsprotocol import types

from ampersat.lsp.client import path_of
from tests.lsp.blocks import edit
from tests.support.editor import running_editor, soon
from tests.support.model_server import Answer
from tests.support.sandbox import conversation

SOURCE = "# 😀\r\ndef fee():\r\n    return '😀', 1\r\n\r\n\r\ndef tax():\r\n    return '😀', 2"
BLOCK = "```python\ndef tax():\n    return '😀', 3\n```"
PREVIEW, APPLY = "Preview and apply", "Apply the previewed change"


async def previewed(editor, chat, needle="```"):
    shown = len(editor.client.shown_documents)
    await chat.act(PREVIEW, needle)
    await soon(lambda: editor.client.shown_documents[shown:])
    return path_of(editor.client.shown_documents[shown].uri).read_text("utf-8")


async def answered(sandbox, editor, reply=BLOCK):
    sandbox.write({"a.py": SOURCE})
    sandbox.model.answers = [Answer((reply,))]
    code, chat = editor.open(SOURCE, "a.py", "python"), editor.open("Raise the tax in @a.py\n")
    await chat.send()
    return code, chat


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
async def test_a_block_is_previewed_and_then_applied_by_the_editor(sandbox, encoding):
    async with running_editor(sandbox.root, encoding=encoding) as editor:
        code, chat = await answered(sandbox, editor)
        assert not any(title.startswith(APPLY) for title in await chat.actions("```"))
        assert "\n+    return '😀', 3\n" in await previewed(editor, chat)
        assert code.text == SOURCE
        chat.replace(0, 0, "Typed above.\n")
        await chat.act(f"{APPLY} to a.py (+1 -1)", "```")
        await editor.says("applied to a.py")
        assert code.text == SOURCE.replace("', 2", "', 3") and sandbox.read("a.py") == SOURCE


async def test_an_edit_after_the_preview_is_kept_or_else_stops_the_change(sandbox, editor):
    code, chat = await answered(sandbox, editor)
    await previewed(editor, chat)
    code.swap("', 2", "', 9")
    await chat.act(APPLY, "```")
    await editor.says("not applied: a.py:7 has been edited since")
    code.swap("', 9", "', 2")
    code.swap("', 1", "', 5")
    editor.before_edit = lambda: code.replace(0, 0, "\r\n")
    await chat.act(APPLY, "```")
    await editor.says("the editor refused the edit")
    assert code.text == "\r\n" + SOURCE.replace("', 1", "', 5")
    editor.before_edit = lambda: None
    await chat.act(APPLY, "```")
    await editor.says("applied to a.py")
    assert code.text == "\r\n" + SOURCE.replace("', 1", "', 5").replace("', 2", "', 3")


async def test_the_same_function_is_changed_twice_in_one_chat(sandbox, editor):
    code, chat = await answered(sandbox, editor)
    code.swap("', 2", "', 3")
    sandbox.model.answers = [Answer((BLOCK.replace("3", "4"),))]
    chat.type("More.\n")
    await chat.send()
    assert (await previewed(editor, chat, "', 4")).startswith("--- a/a.py")


async def test_a_new_file_is_made_for_a_client_that_cannot_create_one(sandbox, editor):
    chat = editor.open(conversation("Go.", "```python lib/new.py\nx = 1\n```", ""))
    assert "+++ b/lib/new.py" in await previewed(editor, chat) and not (sandbox.root / "lib").exists()
    await chat.act(APPLY, "```")
    await editor.says("applied to new lib/new.py")
    assert sandbox.read("lib/new.py") == "x = 1\n"


async def test_each_of_three_open_previews_applies_and_a_second_press_says_why_not(sandbox):
    sandbox.write({"a.txt": "one\ntwo\nthree\nfour\n", "b.txt": "five\n"})
    reply = edit("a.txt", "one", "1") + edit("a.txt", "four", "4") + edit("b.txt", "five", "5")
    async with running_editor(sandbox.root, asks=True) as editor:
        chat, questions = editor.open(conversation("Go.", reply, "")), []
        for needle in ("one", "four", "five", "five"):
            await chat.act(PREVIEW, needle)
            questions.append(await editor.question())
        assert questions[0][0].message.startswith("Apply this change to a.txt (+1 -1)? Note: No record shows")
        for _, answer in questions:
            answer(types.MessageActionItem("Apply"))
        await editor.says("not applied: this change is already in b.txt")
        texts = [editor.buffers[(sandbox.root / name).as_uri()].text for name in ("a.txt", "b.txt")]
        assert texts == ["1\ntwo\nthree\n4\n", "5\n"] and len(editor.file_edits) == 3


async def test_apply_all_shows_the_refused_blocks_and_waits_for_a_yes(sandbox):
    sandbox.write({"a.txt": "one\n", "b.txt": "two\n"})
    async with running_editor(sandbox.root, asks=True) as editor:
        chat = editor.open(conversation("Go.", edit("a.txt", "one", "1") + edit("b.txt", "absent", "2"), ""))
        await chat.act("Apply all", "chat:assistant")
        question, answer = await editor.question()
        assert "Left out: block 2, b.txt" in question.message
        assert path_of(editor.client.shown_documents[0].uri).read_text("utf-8").startswith("# Left out: block 2, b.txt")
        answer(types.MessageActionItem("Not now"))
        await editor.says("choose Apply the previewed change on the reply's heading")
        assert not editor.file_edits
        await chat.act(APPLY, "chat:assistant")
        await editor.says("applied to a.txt (+1 -1), without what was refused for b.txt")


async def test_a_file_that_the_editor_does_not_report_must_be_saved_between_two_changes(sandbox, editor):
    sandbox.write({"a.txt": "one\ntwo\nthree\n"})
    chat = editor.open(conversation("Go.", edit("a.txt", "one", "0\n1") + edit("a.txt", "three", "3"), ""))
    editor.apply = lambda edit: not editor.file_edits.append(edit)
    for needle, result in (("one", "applied to a.txt"), ("three", "has not reported the last change to a.txt")):
        await previewed(editor, chat, needle)
        await chat.act(APPLY, needle)
        await editor.says(result)
    sandbox.write({"a.txt": "0\n1\ntwo\nthree\n"})
    await chat.act(APPLY, "three")
    await soon(lambda: len(editor.file_edits) == 2)
    assert editor.file_edits[1].document_changes[0].edits[0].range.start.line == 3


async def test_an_edit_that_the_editor_claims_but_drops_is_reported(sandbox, editor):
    _, chat = await answered(sandbox, editor)
    await previewed(editor, chat)
    editor.apply = lambda edit: True
    await chat.act(APPLY, "```")
    await editor.says("the editor has not confirmed the edit to a.py")


async def test_an_edit_that_fails_halfway_can_be_undone(sandbox, editor):
    sandbox.write({"a.txt": "one\n", "b.txt": "two\n"})
    code = editor.open("one\n", "a.txt")
    chat = editor.open(conversation("Go.", edit("a.txt", "one", "1") + edit("b.txt", "two", "2"), ""))
    await chat.command("applyAll")
    editor.apply = lambda edit: bool(code.swap("one", "1"))
    await chat.act(APPLY, "chat:assistant")
    await editor.says("only a part of the edit")
    del editor.apply
    await chat.act("Undo the change")
    await editor.says("undid")
    assert code.text == "one\n"


async def test_only_a_replys_blocks_that_could_be_for_a_file_have_the_action(editor):
    chat = editor.open(conversation("```python\nmine\n```", "```sh\npip install\n```\nprose\n```c\ntheirs\n```", ""))
    offered = [any(t.startswith(PREVIEW) for t in await chat.actions(n)) for n in ("mine", "pip", "prose", "theirs")]
    assert offered == [False, False, False, True]
    await chat.command("apply", "anything")
    await editor.says("has not been previewed")


async def test_a_proposed_note_is_written_only_once_it_is_accepted(sandbox, model, editor):
    model.answers = [Answer((), (("remember", {"text": "Prices are in cents."}),))]
    chat = editor.open("Hello\n")
    await chat.send()
    proposal = await chat.diagnostic("remember")
    assert "Prices are in cents." in proposal.message and proposal.severity == types.DiagnosticSeverity.Information
    assert not (sandbox.root / ".ampersat").exists()
    await chat.act("Remember this note", "chat:assistant")
    await soon(lambda: not chat.diagnostics("remember"))
    assert sandbox.read(".ampersat/memory/prices-are-in-cents.md") == "Prices are in cents.\n"
