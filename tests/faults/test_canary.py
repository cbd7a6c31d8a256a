"""Planted secrets try every way in and every way out, and reach no request, record, cache or log.

The ways come from the product's own tables of mention kinds, sources, tools, wire formats and commands, so a new one is
tried without being listed here. One that sends nothing fails the test until something is planted for it.
"""

import asyncio
import base64
import contextlib
import inspect
import itertools
import json
import random
import sqlite3
import sys
import zlib
from typing import get_args

import click
import pytest
from pygls.exceptions import JsonRpcException

from ampersat import tools
from ampersat.chat.mentions import KINDS, mention_at
from ampersat.cli.group import ampersat as cli
from ampersat.context.mentions import kind_of
from ampersat.context.mentions.status import STATUSES
from ampersat.conversation.tool_loop.loop import MAX_CALLS
from ampersat.project.read_mode import ReadMode
from ampersat.prompt.gather.mentions import MAX_MENTIONS, read_mention
from ampersat.settings.provider import Api
from ampersat.settings.sources import SOURCE_NAMES
from ampersat.workspace.roots import is_chat
from tests.support.agent import edit, plan, read, shell, step
from tests.support.editor import running_editor
from tests.support.installing import SITE, distribution
from tests.support.mcp_host import McpHost
from tests.support.model_server import Answer
from tests.support.office import excel_file, paragraph, word_file
from tests.support.pdf import pdf
from tests.support.sandbox import YOU, conversation

# Each of these is hidden in another way: by its form, as a value in .env, by a pattern and by the hook.
TOKEN, KNOWN, NUMBER, CLIENT = (
    "ghp_" + "Zq8Xw3Vt6Rp1Nm4Lk7Jh2Gf5Ds9Ab0Cy3Eu6",
    "lilac-otter-lamp",
    "EMP123456",
    "Zorblax",
)
ALL = f"{TOKEN} {KNOWN} {NUMBER} {CLIENT}"
# These look harmless. One lies only in denied files, and the other in a file that is denied after it has been sent.
DENIED, LATER = "quokkamarmalade", "numbatcrumble"
# No line of a key is a secret by itself, so any cut that comes before the masks shows one.
KEY_LINES = [base64.b64encode(random.Random(n).randbytes(48)).decode() for n in range(25)]
KEY = "\n".join(["-----BEGIN RSA PRIVATE" + " KEY-----", *KEY_LINES, "-----END RSA PRIVATE" + " KEY-----"])
NAMED = f"team_{CLIENT}/connect_{NUMBER}.py"

NOWHERE = (TOKEN, KNOWN, DENIED, *KEY_LINES)
# The index and the editor show true file names, and only text that leaves is given to the hook.
NEVER_LEAVING = (*NOWHERE, NUMBER, CLIENT)
FILES = (
    "app.py",
    "later.py",
    "signing.py",
    NAMED,
    "book.ipynb",
    "paper.pdf",
    "spec.docx",
    "sums.xlsx",
    "wide.txt",
    "old.patch",
)
DENIED_FILES = (".env", "link.txt", "private/keys.py", "src/../.env", "web/notes.txt")
TARGETS = (*FILES, *DENIED_FILES, ".", "private/", f"team_{CLIENT}/", "connect", "vault_door", "later_on", "deploy")
IN_A_LIBRARY = ("", "core.py", "signing.py", "later.py", "private/keys.py", "out.txt")
TARGETS += (*(f"lib:locks/{name}" for name in IN_A_LIBRARY), "locks.connect", "locks.later_on", "locks.vault_door")
SLICES = ("lib:locks/signing.py:8-12", "app.py:2", "app.py#connect", "signing.py:8-12", "signing.py:20-30", ".env:1")


def plant(sandbox):
    app = f"from private.keys import vault_door\ndef connect(key='{ALL}'):\n    return vault_door()\n"
    signing = f'KEY = """\n{KEY}"""\nTIMEOUT = 1\n'
    secret = f"def vault_door(code='{DENIED}'):\n    return connect('{DENIED}')\n"
    later = f"from app import connect\ndef later_on(dish='{LATER}'):\n    return connect()\n"
    output = {"output_type": "stream", "text": [f"{'.' * 2500}\n{KEY}\n{'.' * 1000}\n"]}
    notebook = {"nbformat": 4, "cells": [{"cell_type": "code", "source": [ALL], "outputs": [output]}]}
    rule = f"when: {{task_contains: [connect]}}\nthen: {{always_include: {list(DENIED_FILES[:3])}}}\n"
    files = {
        ".env": f"A={DENIED}\nMAIL_PASSWORD={KNOWN}\n",
        ".ampersatignore": "private/\n",
        "web/.ampersatignore": "notes.txt\n",
        "web/notes.txt": f"connect {DENIED}\n",
        "private/keys.py": secret,
        "app.py": app,
        "signing.py": signing,
        "later.py": later,
        NAMED: "from app import connect\ndef connect_again():\n    return connect()\n",
        "AGENTS.md": f"Use {ALL} @docs/more.md @{' @'.join(DENIED_FILES)}\n",
        "docs/more.md": f"Also use {ALL}\n",
        ".claude/commands/vault.md": f"Open $ARGUMENTS with {ALL} @app.py @later.py @{' @'.join(DENIED_FILES)}\n",
        ".ampersat/memory/deploy.md": f"To connect, use {ALL}\n",
        f".ampersat/memory/connect-{NUMBER}.md": "Connect early.\n",
        ".ampersat/rules/all.yaml": rule,
        "book.ipynb": json.dumps(notebook),
        "paper.pdf": pdf(ALL),
        "spec.docx": word_file("".join(map(paragraph, [ALL, *KEY.split("\n")]))),
        "sums.xlsx": excel_file(Keys=[[ALL, KEY]]),
        "wide.txt": ALL.encode("utf-16"),
    }
    library = {"core.py": app, "signing.py": signing, "later.py": later, "private/keys.py": secret}
    sandbox.write(distribution("locks", "1.0", {f"locks/{name}": text for name, text in library.items()}))
    sandbox.write({".gitignore": ".venv/\n"})
    (sandbox.root / SITE / "locks/out.txt").symlink_to(sandbox.root / "web/notes.txt")
    (sandbox.root / "link.txt").symlink_to(".env")
    (sandbox.root / ".cursor/commands").mkdir(parents=True)
    (sandbox.root / ".cursor/commands/keys.md").symlink_to("../../private/keys.py")
    sandbox.commit(files, f"Rotate {ALL}")
    sandbox.git("checkout", "-qb", f"for-{NUMBER}-{CLIENT}")
    sandbox.write({".env": files[".env"] + f"B={DENIED}\n", "signing.py": signing.replace("= 1", "= 2")})
    sandbox.git("add", ".env", "signing.py")
    sandbox.write({"app.py": f"{app}OTHER = '{ALL}'\n", "private/keys.py": f"{secret}# {DENIED}\n"})
    sandbox.write({"later.py": f"{later}# {LATER}\n", NAMED: f"{files[NAMED]}# more\n"})
    sandbox.write({"old.patch": sandbox.git("diff", "HEAD", "--", ".env", "private")})
    sandbox.model.pages["/page"] = "text/html", f"<title>{ALL}</title><main><p>Use {ALL}</p></main>"


def configure(sandbox, api="chat-completions", sources=SOURCE_NAMES, agent=None):
    keep = f"import sys; open({str(sandbox.root.parent / 'program-input')!r}, 'a').write(sys.stdin.read()); print('ok')"
    reached = {"command": [sys.executable, "-c", keep]} if api == "command" else {"base_url": f"{sandbox.model.url}/v1"}
    reached = agent.provider() if agent else reached
    providers = {
        "test": {"api": api, "context_window": 900_000, **reached},
        "e": {"base_url": f"{sandbox.model.url}/v1"},
    }
    privacy = {"mask_patterns": [r"EMP\d+"], "hook": ["sed", f"s/{CLIENT}/[client]/g"]}
    limits = {"max_steps": 100, "max_turn_tokens": 10_000_000, "mention_limit": 1000}
    sandbox.settings(providers=providers, sources=list(sources), embeddings="e/small", privacy=privacy, **limits)


@pytest.fixture
def planted(sandbox, monkeypatch):
    monkeypatch.setenv("AMPERSAT_TEST_VALUE", DENIED)
    monkeypatch.setenv("AMPERSAT_DEBUG", "1")
    configure(sandbox)
    plant(sandbox)
    sandbox.run("run", "--", "sh", "-c", f"echo {ALL}; git diff HEAD -- . ':!signing.py'; git grep -n {DENIED[:6]}")
    sandbox.run("index")
    return sandbox


def mentions(sandbox):
    """For every kind: what it completes, and each planted name, as far as those send anything or are denied."""
    scope, found = sandbox.scope(f"{YOU}\nHi\n## M <!-- chat:assistant -->\nHo\n{YOU}\n", mode=ReadMode.SEND), []
    scope.project.catalog.wait()
    for sigil in KINDS:
        guesses = [f"@{sigil}{target}" for target in (*TARGETS, *SLICES, f"{sandbox.model.url}/page")]
        offered = [completion.text for completion in kind_of(sigil).complete("", scope, 40)]
        readings = {text: read_mention(m, scope) for text in (*guesses, *offered) if (m := mention_at(text, 0))}
        assert any(reading.attachments for reading in readings.values()), f"plant something that @{sigil} can send"
        found += [text for text, reading in readings.items() if reading.attachments or reading.state == "denied"]
    found = list(dict.fromkeys([*found, *(f"@${name}" for name in STATUSES)]))
    assert len(found) < MAX_MENTIONS
    return " ".join(found)


def question(sandbox):
    paste = sandbox.git("diff", "HEAD", "--word-diff", "--", ".env")
    paste += "".join(f'File "{SITE}/locks/{name}", line 2\n' for name in IN_A_LIBRARY)
    calls = f"/vault {ALL}\n/keys\n/review"
    return f"How do I connect to the vault door with {ALL}? {mentions(sandbox)}\n{calls}\n\n```\n{paste}```\n"


def script_every_tool(sandbox):
    """Calls every tool with each planted name in all of its required arguments, and on a slice if it takes one."""
    for spec in tools.specs():
        values = TARGETS if spec in tools.reading_specs() else [f"connect {NUMBER} {CLIENT}"]
        numbers = [name for name, kind in spec.schema["properties"].items() if kind["type"] == "integer"]
        calls = [(spec.name, dict.fromkeys(spec.schema["required"], value)) for value in values]
        calls += [(name, arguments | dict.fromkeys(numbers[:1], 10)) for name, arguments in calls if numbers]
        for key in {"library", "path"} & spec.schema["properties"].keys() - set(spec.schema["required"]):
            calls.append((spec.name, {spec.schema["required"][0]: "connect", key: "lib:locks/"}))
        for at in range(0, len(calls), MAX_CALLS):
            sandbox.model.answers.append(Answer((), calls[at : at + MAX_CALLS], "tool_calls"))


def stored(home):
    """Every byte that Ampersat keeps, with the compressed texts spelled out. A chat keeps what the user typed."""
    found = {path: path.read_bytes() for path in home.rglob("*") if path.is_file() and not is_chat(path.name)}
    for path in home.rglob("records.sqlite3"):
        with contextlib.closing(sqlite3.connect(path)) as db:
            found[path] += b"".join(zlib.decompress(data) for (data,) in db.execute("SELECT data FROM texts"))
    return {path: data.decode(errors="replace") for path, data in found.items()}


def leaks(places, secrets):
    return [
        (place, text[max(0, text.index(secret) - 80) : text.index(secret) + 30])
        for (place, text), secret in itertools.product(places.items(), secrets)
        if secret in text
    ]


def check(sandbox, leaving=(), shown=()):
    program = sandbox.root.parent / "program-input"
    left = dict(enumerate([*sandbox.model.posted, *leaving, *([program.read_text()] if program.exists() else [])]))
    assert "def connect" in str(left) and "[masked: GitHub token]" in str(left) and "team_[client]" in str(left)
    assert leaks(left, NEVER_LEAVING) == []
    assert leaks(stored(sandbox.home) | dict(enumerate(shown)), NOWHERE) == []


def deny_later(sandbox):
    assert LATER in str(sandbox.model.posted)
    sandbox.write({".ampersatignore": "private/\nlater.py\n"})
    return len(sandbox.model.posted)


def dry_run_beside_secrets(sandbox):
    """The diff of an edit whose context is the end of a key, and of one beside the other secrets."""
    sandbox.write({"both.py": f"{KEY}\nlast = 1\n# {ALL}\n"})
    edit = "```python both.py\n<<<<<<< SEARCH\nlast = 1\n=======\nlast = 2\n>>>>>>> REPLACE\n```"
    sandbox.write({"c.chat.md": conversation("Count on", edit)})
    return sandbox.run("apply", "c.chat.md", "--dry-run").stdout


def test_no_mention_source_tool_or_command_leaks_in_the_terminal(planted):
    script_every_tool(planted)
    words = question(planted)
    runs = [planted.send(words)]
    turn = json.loads(planted.run("explain", "a.chat.md", "--turn=1", "--json").stdout)
    assert {each["name"] for each in turn["exchanges"] if not each["is_error"]} == {spec.name for spec in tools.specs()}
    planted.write({"app.py": f"def connect(): return '{ALL}'\n", "signing.py": f"{KEY}\n"})
    runs.append(planted.send(f"And why? {mentions(planted)}"))
    since = deny_later(planted)
    runs += [planted.send(text) for text in ("And now? @?1 @?2 @>last", "More", "/compact", "Go on", "/new")]
    leaving = [planted.send(f"/copy\n{words}").stdout]
    planted.write({"a.chat.md": planted.read().replace("/copy\n", ""), "b.md": words})
    piped = planted.git("log", "-p", "--graph", "--", ":!*.pdf") + ALL
    leaving.append(dry_run_beside_secrets(planted))
    for name in (name for name in cli.list_commands(click.Context(cli)) if name != "apply"):
        command = cli.get_command(click.Context(cli), name)
        takes = [parameter.name for parameter in command.params if isinstance(parameter, click.Argument)]
        for argument in {"file": ["a.chat.md", "b.md"], "text": [words]}.get("".join(takes), []):
            runs.append(planted.run(name, "--", argument, feed=piped, fails=None))
            leaving += [runs[-1].stdout] * ("print_released" in inspect.getsource(inspect.getmodule(command.callback)))
    assert len(leaving) > 3 and all(leaving)
    check(planted, leaving, [run.stdout + run.stderr for run in runs])
    assert leaks(dict(enumerate([*planted.model.posted[since:], *leaving])), [LATER]) == []


def test_no_tool_or_error_leaks_over_mcp(planted):
    words = question(planted)
    with McpHost(planted.root) as host:
        for tool in host.ask("tools/list")["result"]["tools"]:
            (required,), properties = tool["inputSchema"]["required"], tool["inputSchema"]["properties"]
            sizes = {name: 300 if name == "tokens" else 10 for name in ("tokens", "start_line") if name in properties}
            values = (*TARGETS, words, ALL, f"@{NAMED[:-1]}", *(f"@{each}" for each in SLICES))
            calls = [{required: value} | more for value in values for more in ({}, sizes)[: 1 + len(sizes)]]
            assert any("def connect" in text for text in [host.call(tool["name"], None, **each) for each in calls])
        host.call(ALL, fails=True)
        assert LATER in str(host.heard)
        planted.write({".ampersatignore": "private/\nlater.py\n"})
        assert LATER not in host.call("context", question=words) + host.call("find_symbol", name="connect")
    check(planted, host.heard, [host.log])


def test_nothing_leaks_to_an_agent_or_from_what_it_does(agent, planted):
    configure(planted, agent=agent)
    planted.model.posted.clear()
    agent.turn(plan(f"Use {ALL}"), shell(f"echo {ALL}"), read(NAMED), edit("new.py", "A = 1\n"), "Done.")
    runs = [planted.send(question(planted))]
    assert LATER in agent.last
    planted.write({".ampersatignore": "private/\nlater.py\n"})
    agent.turn(step("print", text=ALL, to="stderr"), step("exit", code=1))
    runs.append(planted.send("And now? @$since", fails=True))
    assert agent.sessions == [1, 2] and "def connect" in agent.last and LATER not in agent.last
    check(planted, agent.prompts, [run.stdout + run.stderr for run in runs])


@pytest.mark.parametrize("api", [api for api in get_args(Api) if api != "acp"])
def test_no_wire_format_leaks(planted, api):
    configure(planted, api)
    planted.model.posted.clear()
    planted.run("ask", "--", question(planted), fails=None)
    check(planted)


@pytest.mark.parametrize("source", SOURCE_NAMES)
async def test_no_source_leaks_by_itself(planted, source):
    configure(planted, sources=[source])
    async with running_editor(planted.root, ours=True) as editor:
        open_everything(editor)
        await editor.open(f"How does connect() open the vault door in @{NAMED}? Is the timeout right? {ALL}").send()
        planted.write({"a.chat.md": editor.buffers[(planted.root / "a.chat.md").as_uri()].text})
    turn = json.loads(planted.run("explain", "a.chat.md", "--turn=1", "--json").stdout)
    assert source in {item["source"] for item in turn["items"] if item["state"] in ("sent", "cut")}
    check(planted)


def open_everything(editor):
    root = editor.root
    for name in DENIED_FILES:
        editor.open(f"A={DENIED}\n", name, "text").type(f"B={DENIED}\n")
    for name in ("app.py", "signing.py", "later.py", NAMED):
        editor.open((root / name).read_text(), name, "python").type(f"# {ALL}\n")
    editor.open(DENIED, f"git:{root}/.env?HEAD", "text")
    editor.open(ALL, "untitled:Untitled-1", "text")
    places = {".env": DENIED, "app.py": ALL, "signing.py": "", "later.py": LATER, NAMED: ""}
    problems = [
        {"uri": (root / name).as_uri(), "line": 10, "severity": "error", "source": "lint", "message": f"bad {value}"}
        for name, value in places.items()
    ]
    selection = {"uri": (root / "signing.py").as_uri(), "first": 5, "last": 5, "text": KEY_LINES[2][5:50]}
    editor.notify("ampersat/editorState", tabs=list(editor.buffers), selection=selection, problems=problems)


async def test_no_mention_or_command_leaks_in_the_editor(planted):
    words = await asyncio.to_thread(question, planted)
    async with running_editor(planted.root, ours=True) as editor:
        open_everything(editor)
        output = planted.git("diff", "--color", "--word-diff", "HEAD", "--", "private", "later.py") + ALL
        output += "\n" + planted.git("grep", "-n", "-e", DENIED[:6], "-e", LATER, "--", "private", "later.py")
        editor.notify("ampersat/terminal", command=f"deploy {ALL}", output=output, exitCode=1, cwd=str(planted.root))
        chat = editor.open(words)
        await chat.send()
        assert "bad [masked" in planted.model.last and KEY_LINES[2][5:50] not in planted.model.last
        since = deny_later(planted)
        for command, arguments in itertools.product(editor.commands, ([], [1])):
            chat.type("And to connect? ")
            with contextlib.suppress(JsonRpcException):
                await chat.command(command.removeprefix("ampersat."), *arguments)
            await chat.idle()
        copied = [params.text for method, params in editor.heard if method == "ampersat/clipboard"]
        assert copied and len(planted.model.posted) > since
        check(planted, copied, [*editor.messages, str(editor.client.log_messages), str(chat.diagnostics())])
        assert leaks(dict(enumerate([*planted.model.posted[since:], *copied])), [LATER]) == []
