"""Agents that fail, and the processes that they leave. The `agent` fixture fails a test after which one is left."""

import asyncio
import signal
import subprocess
import sys

import pytest

from ampersat.backends.agents import pool
from ampersat.chat.file import parse
from ampersat.conversation.agents.choices import running_agent
from tests.support.agent import edit, pause, shell, step
from tests.support.editor import running_editor, soon
from tests.support.sandbox import AMPERSAT, eventually

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt orphans")
TOKEN = "ghp_" + "Zq8Xw3Vt6Rp1Nm4Lk7Jh2Gf5Ds8Aa1Bc4De7"
LOGIN = {"code": -32000, "message": "Authentication required"}
STARTS = {
    "not logged in": ("session/new", [step("end", error=LOGIN)], "is not logged in (Authentication required); to log"),
    "crashes": (
        "initialize",
        [step("print", text=f"\x1b[31mbad key\x1b[0m {TOKEN}", to="stderr"), step("exit", code=3)],
        "ended with code 3 (its last output: bad key [masked: GitHub token]); send again",
    ),
    "another version": ("initialize", [step("end", result={"protocolVersion": 2})], "speaks version 2 of ACP"),
    "a wrong answer": ("initialize", [step("end", result=[1])], "sent something that is not ACP; upgrade it"),
    "no session": ("session/new", [step("end", result={})], "sent something that is not ACP"),
    "endless text": ("initialize", [step("print", text="Usage: x\n", times=500)], "not ACP (its last output: "),
}
TURNS = {
    "dies": ([step("exit", code=9)], "ended with code 9"),
    "fails": ([step("end", error={"code": -32603, "message": "Overloaded"})], "failed: Overloaded; send again"),
    "ends wrongly": ([step("end", result={"stopReason": 7})], "not ACP"),
    "prints without end": ([step("print", text="x", times=65_000_000)], "not ACP"),
    "talks without end": (["word " * 450_000], "was stopped after 2,000,000 characters"),
}


@pytest.mark.parametrize(("method", "steps", "message"), STARTS.values(), ids=STARTS)
def test_an_agent_that_cannot_start_gives_the_cause_and_leaves_the_draft(agent, sandbox, method, steps, message):
    agent.before(method, *steps)
    assert message in sandbox.send("Hi", fails=True).stderr
    assert sandbox.read() == "Hi\n" and agent.running() == []


@pytest.mark.parametrize(("steps", "message"), TURNS.values(), ids=TURNS)
def test_what_an_agent_wrote_and_changed_before_it_failed_stays_and_can_be_undone(agent, sandbox, steps, message):
    sandbox.commit({"a.py": "A = 1\n"})
    agent.turn("So far.", edit("a.py", "A = 2\n"), *steps)
    assert message in sandbox.send("Raise it", fails=True).stderr
    reply = parse(sandbox.read()).turns[0].reply
    assert reply.body.text.startswith("So far.") and reply.body.text.endswith("> - Changed: a.py")
    assert "incomplete" in reply.attributes
    sandbox.run("apply", "a.chat.md", "--undo")
    assert sandbox.read("a.py") == "A = 1\n"


@pytest.mark.parametrize(
    ("method", "cause"), [("initialize", "was not ready after"), ("session/prompt", "was silent for")]
)
def test_an_agent_that_hangs_is_ended_after_its_timeout(agent, sandbox, method, cause):
    sandbox.settings(provider=agent.provider(agent_timeout=5))
    agent.before(method, step("print", text="Waiting for a lock", to="stderr"), pause(deaf=True))
    error = sandbox.send("Hi", fails=True).stderr
    assert f"{cause} 5 seconds" in error and "Waiting for a lock" in error and "raise agent_timeout under" in error


@pytest.mark.parametrize(("text", "cause"), [(None, "is missing or not executable"), ("\0\0", "Exec format error")])
def test_a_program_that_cannot_run_is_named(sandbox, tmp_path, text, cause):
    if text:
        (tmp_path / "program").write_text(text)
        (tmp_path / "program").chmod(0o755)
    sandbox.settings(provider={"api": "acp", "command": [str(tmp_path / "program")]})
    assert cause in sandbox.send("Hi", fails=True).stderr


def test_stray_output_unknown_updates_and_a_flood_of_errors_do_no_harm(agent, sandbox):
    odd = ['{"jsonrpc": "2.0", "id": 99, "error": "text"}', '{"jsonrpc": "2.0", "method": [], "id": {}}', "[1]", "Hi"]
    agent.turn(
        *(step("print", text=line) for line in odd),
        *({"sessionUpdate": "from_the_future"}, {"sessionUpdate": "agent_message_chunk", "content": 5}),
        *(step("print", text="noise\n", times=500_000, to="stderr"), "Fine \ud800."),
    )
    sandbox.send("Hi")
    assert parse(sandbox.read()).turns[0].reply.body.text.startswith("Fine ")


def test_a_write_that_fails_and_a_read_are_answered_with_errors(agent, sandbox):
    sandbox.write({"a.py": "A = 1\n"})
    agent.turn(edit("a.py/b.py", "B", through_client=True), step("request", method="fs/read_text_file", path="a.py"))
    sandbox.send("Go")
    assert [answer["error"]["code"] for answer in agent.logged("answer")] == [-32603, -32601]


def test_an_empty_or_cut_off_turn_is_said_to_be_so(agent, sandbox):
    agent.turn()
    assert "sent an empty reply" in sandbox.send("Hi", fails=True).stderr
    agent.turn("So far", step("end", result={"stopReason": "max_tokens"}))
    assert "reached its limit of tokens); use Continue" in sandbox.send("").stderr and "incomplete" in sandbox.read()


@linux_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGKILL", None)])
def test_no_descendant_outlives_a_command_that_is_ended(agent, sandbox, number):
    sandbox.commit({"a.py": "A = 1\n", "a.chat.md": "Raise it\n"})
    agent.turn(step("leave_daemon"), edit("a.py", "A = 2\n"), pause())
    with subprocess.Popen([AMPERSAT, "send", "a.chat.md"], cwd=sandbox.root) as command:
        eventually(lambda: agent.logged("paused"))
        assert len(agent.running()) == 2
        command.send_signal(number)
    eventually(lambda: not agent.running())
    assert number == signal.SIGKILL or "> - Changed: a.py" in sandbox.read()


@linux_only
async def test_an_agent_that_ignores_stop_is_ended_and_so_is_the_next_with_the_editor(agent, sandbox):
    agent.turn(step("leave_daemon"), shell("sleep", asks=False), pause(deaf=True))
    agent.turn(step("leave_daemon"), "Done.")
    async with running_editor(sandbox.root) as editor:
        chat = editor.open("First")
        await chat.command("send")
        await soon(lambda: agent.logged("paused") and "Run: sleep" in chat.text)
        await chat.command("stop")
        await chat.idle()
        assert agent.running() == []
        chat.type("Second")
        await chat.send()
        assert len(agent.running()) == 2 and agent.sessions == [1, 2] and "First" in agent.last
    await soon(lambda: not agent.running())


async def test_an_agent_is_reused_replaced_if_it_died_and_ended_when_idle(agent, sandbox, monkeypatch):
    project = sandbox.project()
    model = project.models.describe(project.configure().settings, online=False)
    async with running_agent(project, model) as first, running_agent(project, model) as beside:
        assert beside is not first
    await soon(lambda: len(agent.running()) == 1)
    async with running_agent(project, model) as again:
        assert again is first
    agent.running()[0].kill()
    await soon(lambda: not first.is_running)
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.1)
    async with running_agent(project, model) as new:
        await asyncio.sleep(0.2)
        assert new.is_running
    await soon(lambda: not agent.running())
    await project.models.close()
