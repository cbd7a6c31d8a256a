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
