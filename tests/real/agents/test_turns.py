"""Real agents as a chat's model. Starting one takes seconds, so each test follows a whole session."""

import shlex
import subprocess

import pytest

from ampersat.lsp.client import path_of
from tests.real.agents.agents import Gemini
from tests.real.agents.scripted_model import Call, Unfinished
from tests.support.editor import running_editor, soon

TOKEN = "ghp_" + "Zq8Xw3Vt6Rp1Nm4Lk7Jh2Gf5Ds9Ab0Cy3Eu6"
RATES = "PER_KILO = 3\n\n\n\nBASE = 10\n"


async def answer(editor, verb):
    """Answers the next request for permission, and returns what it showed."""
    request, choose = await editor.question()
    choose(next(action for action in request.actions if action.title.startswith(verb)))
    return request.message


async def test_an_agent_reads_asks_and_edits_and_its_change_is_reviewed_and_undone(agent, sandbox, scripted):
    sandbox.commit({"rates.py": RATES, "notes.txt": "Rates rise in May.\n", "key.txt": f"key: {TOKEN}\n"})
    rates = sandbox.root / "rates.py"
    async with running_editor(sandbox.root, asks=True) as editor:
        code = editor.load(rates.as_uri())
        code.type("UNSAVED = 1\n")
        edit = agent.edit(rates, "PER_KILO = 3", "PER_KILO = 4")
        scripted.steps += [agent.read(sandbox.root / "notes.txt"), edit, "It is 4 now."]
        chat = editor.open("Raise the rate, and mind @key.txt")
        await chat.command("send")
        shown = await answer(editor, "Allow")
        await chat.idle()
        assert "-PER_KILO = 3" in shown and "+PER_KILO = 4" in shown
        assert "Rates rise in May." in scripted.last and "[masked: GitHub token]" in scripted.last
        assert TOKEN not in str(scripted.requests)
        for line in ("> - Read: notes.txt", "> - Edit: rates.py", "It is 4 now.", "> - Changed: rates.py"):
            assert line in chat.text
        await soon(lambda: code.text == RATES.replace("3", "4") + "UNSAVED = 1\n")
        assert "PER_KILO = 4" in rates.read_text()

        await chat.click("Review")
        await editor.says("the agent changed rates.py")
        diff = path_of(editor.client.shown_documents[-1].uri).read_text()
        assert "+PER_KILO = 4" in diff and "+UNSAVED" not in diff

        await chat.click("Undo")
        await soon(lambda: code.text == RATES + "UNSAVED = 1\n")
        assert "PER_KILO = 3" in rates.read_text()

        scripted.steps += [agent.edit(rates, "BASE = 10", "BASE = 0")]
        chat.type("Drop the base.")
        await chat.command("send")
        await answer(editor, "Reject")
        await chat.idle()
        assert "> - Refused: rates.py" in chat.text and "BASE = 10" in rates.read_text()


async def test_stop_ends_the_agents_request_and_its_session_goes_on_after_a_restart(agent, sandbox, scripted):
    sandbox.commit({"notes.txt": "Rates rise in May.\n"})
    scripted.steps += [agent.read(sandbox.root / "notes.txt"), "I have read it.", Unfinished("To begin with\n\n")]
    async with running_editor(sandbox.root) as editor:
        chat = editor.open("Read the notes.")
        await chat.send()
        chat.type("Tell me everything.")
        await chat.command("send")
        await soon(lambda: "To begin with" in chat.text)
        await chat.command("stop")
        await chat.idle()
        await soon(scripted.hung_up.is_set)
        chat.save()

    scripted.steps += ["In May."]
    sandbox.send("When do they rise?")
    # Ampersat never saw the file's text, so only the agent's own session can have kept it.
    assert "Rates rise in May." in scripted.last and scripted.last.count("Read the notes.") == 1
    assert "In May." in sandbox.read() and sandbox.read().count("I have read it.") == 1


# Codex starts its first turn without waiting for its MCP servers, which a script cannot allow for.
@pytest.mark.parametrize("agent", [Gemini], ids=["gemini"], indirect=True)
async def test_an_agent_that_is_set_up_with_the_printed_line_calls_ampersat_over_mcp(agent, sandbox, scripted):
    sandbox.commit({"fees.py": f"def late_fee(days, key='{TOKEN}'):\n    return days * 3\n"})
    line = sandbox.run("setup", "mcp", agent.name).stdout
    subprocess.run(shlex.split(line, comments=True), cwd=sandbox.root, stdin=subprocess.DEVNULL, check=True)
    scripted.steps += [Call("mcp_ampersat_context", {"question": "What does @#late_fee charge?"}), "Three a day."]
    async with running_editor(sandbox.root, asks=True) as editor:
        chat = editor.open("Look it up.")
        await chat.command("send")
        assert "@#late_fee" in await answer(editor, "Allow")
        await chat.idle()
    assert "return days * 3" in scripted.last and TOKEN not in scripted.last and "Three a day." in chat.text
