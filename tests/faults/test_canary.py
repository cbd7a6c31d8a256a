"""Planted secrets try every route to the model, and reach no request, record, cache or log."""

import contextlib
import sqlite3
import zlib

import pytest

from tests.support.editor import running_editor
from tests.support.model_server import Answer
from tests.support.pdf import pdf

# One looks like a secret and lies in ordinary files. The other looks harmless and lies only in denied files.
TOKEN = "ghp_" + "Zq8Xw3Vt6Rp1Nm4Lk7Jh2Gf5Ds9Ab0Cy3Eu6"
DENIED = "quokkamarmalade"
SOURCES = ["rules", "memory", "search", "graph", "codemap", "environment", "open_files", "recent_edits"]
CALLS = (
    *(("read_file", {"path": path}) for path in (".env", "link.txt", "private/keys.py", "app.py", "src/../.env")),
    *(("grep", {"pattern": pattern}) for pattern in ("ghp_.*", "quokka.*", ".")),
    ("grep", {"pattern": ".", "path": ".env"}),
    *(("find_symbol", {"name": name}) for name in ("connect", "vault_door")),
    ("search", {"query": "connect vault door"}),
    ("list_dir", {"path": "private"}),
)
MENTIONS = (
    "@app.py @app.py:2 @app.py#connect @#connect @#vault_door @.env @.env:1 @link.txt @private/keys.py @:private/ "
    "@book.ipynb @paper.pdf @wide.txt @~deploy @$git @$log @$diff @$staged @$commit:HEAD @$diff:HEAD @$env @>last"
)


@pytest.fixture
def planted(sandbox, monkeypatch):
    monkeypatch.setenv("AMPERSAT_TEST_VALUE", DENIED)
    sandbox.settings(sources=SOURCES)
    secret = f"def vault_door(code='{DENIED}'):\n    return connect('{DENIED}')\n"
    app = f"from private.keys import vault_door\ndef connect(key='{TOKEN}'):\n    return vault_door()\n"
    rule = "when: {task_contains: [connect]}\nthen: {always_include: [.env, link.txt, private/keys.py, app.py]}\n"
    notebook = f'{{"nbformat": 4, "cells": [{{"cell_type": "code", "source": ["{TOKEN}"], "outputs": []}}]}}'
    files = {".env": f"A={DENIED}\n", ".ampersatignore": "private/\n", "private/keys.py": secret, "app.py": app}
    files |= {"AGENTS.md": f"Use {TOKEN}\n", ".ampersat/memory/deploy.md": f"To connect, use {TOKEN}\n"}
    files |= {".ampersat/rules/all.yaml": rule, "book.ipynb": notebook, "paper.pdf": pdf(TOKEN)}
    (sandbox.root / "link.txt").symlink_to(".env")
    sandbox.commit({**files, "wide.txt": TOKEN.encode("utf-16")}, f"Rotate {TOKEN}")
    sandbox.write({".env": f"A={DENIED}2\n", "app.py": f"{app}OTHER = '{TOKEN}'\n"})
    sandbox.git("add", ".env")
    sandbox.write({"private/keys.py": f"{secret}# {DENIED}\n"})
    sandbox.run("run", "--", "sh", "-c", f"echo {TOKEN}; git diff HEAD")
    sandbox.model.pages["/page"] = "text/html", f"<main><p>Use {TOKEN}</p></main>"
    sandbox.model.answers.append(Answer((), CALLS, "tool_calls"))
    return sandbox


def stored(home):
    """Every byte that Ampersat keeps, with the compressed texts spelled out."""
    found = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    for path in home.rglob("records.sqlite3"):
        with contextlib.closing(sqlite3.connect(path)) as db:
            found[path] += b"".join(zlib.decompress(data) for (data,) in db.execute("SELECT data FROM texts"))
    return found


def check(sandbox, *printed):
    requests = str(sandbox.model.requests)
    assert requests.count("[masked: GitHub token]") > 20 and "def connect" in requests
    places = {"requests": requests.encode(), "output": "".join(printed).encode(), **stored(sandbox.home)}
    assert [(place, s) for place, data in places.items() for s in (TOKEN, DENIED) if s.encode() in data] == []


def test_no_route_from_the_terminal_leaks(planted, monkeypatch):
    monkeypatch.setenv("AMPERSAT_DEBUG", "1")
    runs = [planted.send(f"How do I connect to the vault door with {TOKEN}? {MENTIONS} @!{planted.model.url}/page")]
    planted.write({"app.py": f"changed = '{TOKEN}'\n"})
    runs += [planted.send(words) for words in ("And why? @?1", "More", "/compact", "Go on", "/copy\nDraft")]
    runs += [planted.run(*command, "a.chat.md") for command in (["export"], ["explain"], ["explain", "--turn=1"])]
    runs += [planted.run("ask", "What is this?", feed=f"token {TOKEN}"), planted.run("search", "connect")]
    check(planted, *(run.stdout + run.stderr for run in runs))


async def test_no_route_from_the_editor_leaks(planted):
    root = planted.root
    async with running_editor(root, ours=True) as editor:
        for name in (".env", "link.txt", "private/keys.py"):
            editor.open(f"A={DENIED}\n", name, "text").type(f"B={DENIED}\n")
        editor.open("x = 1\n", "app.py", "python").type(f"def connect(): return '{TOKEN}'\n")
        editor.open(DENIED, f"git:{root}/.env?HEAD", "text")
        editor.open(TOKEN, "untitled:Untitled-1", "text")
        uris = [(root / name).as_uri() for name in (".env", "app.py")]
        problems = [
            {"uri": uri, "line": 1, "severity": "error", "source": "lint", "message": f"bad value {value}"}
            for uri, value in zip(uris, (DENIED, TOKEN), strict=True)
        ]
        selection = {"uri": uris[0], "first": 1, "last": 1, "text": DENIED}
        editor.notify("ampersat/editorState", tabs=uris, active=uris[0], selection=selection, problems=problems)
        editor.notify("ampersat/terminal", command=f"deploy {TOKEN}", output=TOKEN, exitCode=1, cwd=str(root))
        chat = editor.open(f"How do I connect? {MENTIONS} @$problems @$selection @$open")
        await chat.send()
        assert "bad value [masked" in planted.model.last
        check(planted, *editor.messages, str(editor.client.log_messages), str(chat.diagnostics()))
