"""An agent's turn in an editor: its requests, the open files, and the review and undo of what it changed."""

import pytest

from tests.support.agent import edit, pause, shell
from tests.support.editor import running_editor, soon
from tests.support.sandbox import YOU

LINES = "".join(f"line {n}\n" for n in range(1, 13))


def changed(*numbers, **others):
    """LINES with the agent's edits to those lines, and with others given as `l9="mine"`."""
    lines = {n: f"agent {n}" for n in numbers} | {int(name[1:]): text for name, text in others.items()}
    return "".join(f"{lines.get(n, f'line {n}')}\n" for n in range(1, 13))


@pytest.fixture(autouse=True)
def project(sandbox, agent):
    sandbox.write({"a.py": LINES, "b.py": LINES})


async def start(editor, chat=None):
    chat = chat or editor.open(f"{YOU}\n\n")
    chat.type("Go.\n")
    await chat.command("send")
    return chat


async def paused(agent, times=1):
    await soon(lambda: len(agent.logged("paused")) >= times)


def outcomes(agent):
    return [entry["result"]["outcome"].get("optionId") for entry in agent.logged("answer")]


async def test_an_editor_that_cannot_ask_answers_by_code_actions_and_stop_closes_the_request(sandbox, agent, editor):
    agent.turn(edit("a.py", changed(3), asks=True), shell("rm -r \x1b[2Kbuild"), shell("make"))
    chat = await start(editor)
    assert (
        "--- a.py\n+++ a.py\n" in (message := (await chat.diagnostic("permission")).message) and "+agent 3" in message
    )
    assert list(await chat.actions())[:4] == ["Show the whole request", "Allow", "Always allow", "Reject"]
    first = (await chat.actions("Go."))["Allow"].command
    await chat.act("Show")
    shown = (await soon(lambda: editor.client.shown_documents))[0].uri
    assert "+agent 3" in editor.load(shown).text
    await chat.act("Allow")
    await soon(lambda: any("rm -r <U+001B>[2Kbuild" in found.message for found in chat.diagnostics("permission")))
    await chat.command("answer", *first.arguments[1:])
    await editor.says("no longer open")
    await chat.act("Reject")
    await soon(lambda: any("make" in found.message for found in chat.diagnostics("permission")))
    await chat.command("stop")
    await soon(lambda: len(agent.logged("answer")) == 3 and not chat.diagnostics("permission"))
    assert outcomes(agent) == ["yes", "no", None] and not list(sandbox.home.rglob("request-*"))
    await chat.act("Review the change to a.py (+1 -1)")
    assert "+agent 3" in editor.load((await soon(lambda: editor.client.shown_documents[1:]))[0].uri).text
    await chat.act("Undo the change to a.py")
    await editor.says("undid the change to a.py")
    assert sandbox.read("a.py") == LINES


async def test_an_editor_that_can_ask_gets_the_command_with_buttons(sandbox, agent):
    agent.turn(shell("pytest -q"), "Done.")
    async with running_editor(sandbox.root, asks=True) as editor:
        chat = await start(editor)
        for title in ("Show the whole request", "Allow"):
            question, answer = await editor.question()
            assert "pytest -q" in question.message and question.actions[0].title == "Show the whole request"
            answer({"title": title})
        await chat.idle()
    assert outcomes(agent) == ["yes"]


async def test_unsaved_text_is_saved_first_and_edits_during_the_turn_survive_it_and_its_undo(sandbox, agent, editor):
    sandbox.write({"stale.py": "OLD = 1\n"})
    a, b, stale = (editor.load((sandbox.root / name).as_uri()) for name in ("a.py", "b.py", "stale.py"))
    agent.turn("Hello.")
    chat = await start(editor)
    await chat.idle()
    sandbox.write({"stale.py": "NEW = 1\n"})
    a.swap("line 1\n", "before\n")
    agent.turn(pause(), edit("a.py", changed(5, l1="before")), edit("b.py", changed(5), through_client=True), "Done.")
    await start(editor, chat)
    await paused(agent)
    assert (sandbox.read("a.py"), sandbox.read("stale.py")) == (changed(l1="before"), "NEW = 1\n")
    a.swap("line 9", "unsaved")
    b.swap("line 9", "saved")
    b.save()
    await chat.lenses()
    agent.go_on()
    await soon(lambda: (a.text, b.text) == (changed(5, l1="before", l9="unsaved"), changed(5, l9="saved")))
    assert (sandbox.read("b.py"), stale.text) == (b.text, "NEW = 1\n")
    await chat.click("Undo")
    await editor.says("undid the change to a.py, b.py (+2 -2)")
    assert (a.text, sandbox.read("a.py")) == (changed(l1="before", l9="unsaved"), changed(l1="before"))
    assert b.text == sandbox.read("b.py") == changed(l9="saved")


async def test_a_save_that_the_editor_has_yet_to_report_is_still_the_users(sandbox, agent, editor):
    a = editor.load((sandbox.root / "a.py").as_uri())
    agent.turn(pause(), edit("a.py", changed(2, l9="sav")), "Done.")
    chat = await start(editor)
    await paused(agent)
    a.swap("line 9", "sav")
    await chat.lenses()
    sandbox.write({"a.py": a.text})
    a.swap("sav", "saved and more")
    await chat.lenses()
    agent.go_on()
    await chat.click("Review 1 file (+1 -1)")
    await soon(lambda: a.text == changed(2, l9="saved and more"))


async def test_an_edit_to_the_same_unsaved_line_never_reaches_the_buffer(sandbox, agent, editor):
    a, b = (editor.load((sandbox.root / name).as_uri()) for name in ("a.py", "b.py"))
    agent.turn(pause(), edit("a.py", changed(5), through_client=True), edit("b.py", changed(5)), "Done.")
    chat = await start(editor)
    await paused(agent)
    for buffer in (a, b):
        buffer.swap("line 5", "mine")
    await chat.lenses()
    agent.go_on()
    await editor.says("b.py:5 changed on disk where you have unsaved edits")
    assert "unsaved edits at a.py:5" in str(agent.logged("answer")[0]["error"])
    assert (a.text, b.text, sandbox.read("a.py")) == (changed(l5="mine"), changed(l5="mine"), LINES)


async def test_the_review_undoes_what_is_skipped_and_an_earlier_reply_can_be_undone(sandbox, agent):
    agent.turn(edit("a.py", changed(2, 10)), edit("new/c.py", "C = 1\n"), "Done.")
    agent.turn(edit("b.py", None), "Done.")
    async with running_editor(sandbox.root, review=True) as editor:
        chat = await start(editor)
        await chat.click("Review 2 files (+3 -2)")
        review, answer = await editor.question()
        assert review.made and (review.files[0].before, review.files[0].after) == (LINES, changed(2, 10))
        answer({"files": [{"uri": review.files[0].uri, "hunks": [1]}]})
        await editor.says("and kept the rest")
        assert sandbox.read("a.py") == changed(10) and not (sandbox.root / "new/c.py").exists()
        await chat.command("applyAll")
        review, answer = await editor.question()
        assert review.title == "a.py (+1 -1)"
        answer(None)
        await start(editor, chat)
        await chat.act("Undo this reply's change to a.py", "Done.")
        await editor.says("undid the change to a.py (+1 -1)")
        assert sandbox.read("a.py") == LINES and not (sandbox.root / "b.py").exists()


async def test_a_mode_is_picked_from_a_list_and_a_model_from_code_actions(sandbox, agent):
    async with running_editor(sandbox.root, dialogs=True) as editor:
        chat = editor.open(f"{YOU}\n\n")
        await chat.act("Pick the agent's mode")
        assert len([label for label in await editor.pick("Read-Only") if "(in use)" in label]) == 1
        await editor.says("uses the mode read-only")
    async with running_editor(sandbox.root) as editor:
        chat = editor.open(f"{YOU}\n\n")
        await chat.act("Pick the agent's model")
        await chat.act("Use the model Large")
        await editor.says("uses the model large")
        await (await start(editor, chat)).idle()
    assert agent.logged("session/set_mode")[-1]["modeId"] == "read-only"
    assert agent.logged("session/set_config_option")[-1]["value"] == "large"
