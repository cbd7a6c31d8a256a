import asyncio

from lsprotocol import types

from tests.support.editor import soon


async def test_only_what_another_tool_would_misread_is_flagged_and_expanded(editor, sandbox):
    sandbox.commit({"a.py": "def parse():\n    pass\n", ".env": "KEY=1\n"}, "Parse things")
    prompt = editor.open("😀 @a.py @#parse @$log @.env\r\n", "prompt.md", "ampersat-prompt")
    await soon(lambda: [prompt.under(d.range) for d in prompt.diagnostics("unexpanded")] == ["@#parse", "@$log"])
    assert any("the other tool reads it itself" in found.message for found in prompt.diagnostics("denied"))
    assert "Send" not in await prompt.actions()
    await prompt.act("Expand")
    await soon(lambda: prompt.text.startswith("😀 @a.py @a.py:1-2 [$log] @.env\r\n\r\n[$log]\r\n```\r\n"))
    assert "Parse things" in prompt.text
    await soon(lambda: not prompt.diagnostics("unexpanded"))


async def test_a_chat_gets_no_such_warning_and_is_never_rewritten(editor, sandbox):
    chat = editor.open("@$env @nonesuch.py")
    await chat.diagnostic("unresolved")
    await chat.command("expand")
    await soon(lambda: any("/copy" in message for message in editor.messages))
    assert chat.text == "@$env @nonesuch.py" and not chat.diagnostics("unexpanded")


async def save(buffer, reason=types.TextDocumentSaveReason.Manual):
    """Applies the edits that the server asks for before a save."""
    params = types.WillSaveTextDocumentParams(buffer.id, reason)
    edits = await buffer.client.text_document_will_save_wait_until_async(params) or []
    for span in reversed([(buffer.offset(e.range.start), buffer.offset(e.range.end), e.new_text) for e in edits]):
        buffer.replace(*span)


async def test_an_agents_prompt_is_expanded_once_however_often_it_is_saved(editor, sandbox, tmp_path):
    sandbox.commit({"a.py": "def parse():\n    pass\n"}, "Parse @a.py as in @$log")
    typed = "😀 @#parse @$log"
    prompt = editor.open(typed, (tmp_path / "gemini-edit-x" / "buffer.txt").as_uri(), "plaintext")
    await save(prompt, types.TextDocumentSaveReason.AfterDelay)
    assert prompt.text == typed
    await asyncio.gather(save(prompt), save(prompt))
    once = prompt.text
    assert once.startswith("😀 @a.py:1-2 [$log]\n\n[$log]\n```\n") and once.count("Parse @a.py") == 1
    await save(prompt)
    assert prompt.text == once and editor.messages == []


async def test_a_prompt_that_cannot_be_expanded_is_saved_as_typed_with_the_reason(editor, sandbox):
    prompt = editor.open("@#nonesuch", "prompt.md", "ampersat-prompt")
    await save(prompt)
    await editor.says("nonesuch")
    sandbox.settings(mention_limit="many")
    prompt.type(" @$env")
    await save(prompt)
    assert "mention_limit" in await editor.says("saved as you typed it")
    assert prompt.text == "@#nonesuch @$env"


async def test_saving_a_chat_changes_nothing(editor):
    chat = editor.open("@$env")
    await save(chat)
    assert chat.text == "@$env"
