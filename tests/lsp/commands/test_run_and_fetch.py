import os
import signal
import subprocess
import sys

import psutil

from tests.support.editor import soon
from tests.support.sandbox import conversation, eventually

WAITING = "sleep 600 & echo $! > pid; echo waiting; wait"


def sleeper(sandbox):
    file = sandbox.root / "pid"
    return file.exists() and file.read_text().strip() and psutil.Process(int(file.read_text()))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def shows(chat, needle, text):
    async def probe():
        return text in await chat.hover(needle)

    await soon(probe)


async def test_run_makes_a_line_the_last_command(sandbox, editor):
    chat = editor.open("!echo a b | tr a-z A-Z; cat; exit 3\nwhy? @>last")
    assert not any(title.startswith("Run") for title in await chat.actions("why"))
    await chat.act("Run echo", "!echo")
    await shows(chat, "@>last", "A B")
    assert "exit code 3" in await chat.hover("@>last")
    await chat.send()
    assert "A B" in sandbox.model.last and 'exit_code="3"' in sandbox.model.last


async def test_only_the_action_on_a_draft_line_runs_anything(sandbox, editor):
    chat = editor.open(conversation("!touch old", "!touch replied", "```\n!touch fenced\n```\n!touch sent"))
    for name in ("old", "replied", "fenced"):
        assert not any(title.startswith("Run") for title in await chat.actions(f"!touch {name}"))
        await chat.command("run", f"touch {name}")
    await chat.send()
    assert "!touch sent" in sandbox.model.last
    assert not {"old", "replied", "fenced", "sent"} & set(os.listdir(sandbox.root))


async def test_a_run_can_be_ended_with_all_that_it_started(sandbox, editor):
    chat = editor.open(f"!{WAITING}\n@>last")
    await chat.act("Run", "!sleep")
    process = await soon(lambda: sleeper(sandbox))
    await chat.act("End", "@>last")
    await shows(chat, "@>last", "stopped by the user")
    await soon(lambda: has_ended(process))


def test_a_run_ends_when_the_server_is_killed(sandbox):
    script = (
        "import sys, threading; from ampersat.app import App; from ampersat.readers.terminal.running import run_line;"
        "run_line(App().current_project(), sys.argv[1], threading.Event())"
    )
    with subprocess.Popen([sys.executable, "-c", script, WAITING], cwd=sandbox.root) as server:
        process = eventually(lambda: sleeper(sandbox))
        eventually(lambda: len(psutil.Process(server.pid).children()) == 2)
        server.send_signal(signal.SIGKILL)
    eventually(lambda: has_ended(process))


async def test_fetch_now_shows_the_page_that_the_send_uses(sandbox, editor):
    pages = sandbox.model.pages
    pages["/docs"] = "text/html", "<p>As first seen.</p>"
    chat = editor.open(f"read @!{sandbox.model.url}/docs.")
    assert "not read yet" in await chat.hover("@!") and "/docs" not in sandbox.model.fetched
    await chat.act("Fetch now", "@!")
    await shows(chat, "@!", "As first seen.")
    pages["/docs"] = "text/html", "<p>Changed since.</p>"
    await chat.send()
    assert "As first seen." in sandbox.model.last and sandbox.model.fetched.count("/docs") == 1


async def test_a_dead_address_costs_one_diagnostic_and_the_rest_is_sent(sandbox, editor):
    sandbox.write({"a.py": "THE_REST\n"})
    chat = editor.open(f"@!{sandbox.model.url}/gone @a.py")
    await chat.send()
    assert "404" in (await chat.diagnostic("unresolved")).message and len(chat.diagnostics("unresolved")) == 1
    assert "THE_REST" in sandbox.model.last


async def test_a_broken_rule_is_marked_in_its_own_file(sandbox, editor):
    sandbox.settings(sources=["rules"])
    sandbox.write({".ampersat/rules/a.yaml": "then:\n  exclude: a\n  bost: b\n"})
    editor.open("hello")
    (found,) = await soon(lambda: editor.client.diagnostics.get((sandbox.root / ".ampersat/rules/a.yaml").as_uri()))
    assert found.range.start.line == 2 and "did you mean boost?" in found.message
