"""A scratch project with its own Ampersat home, driven from the command line or in process."""

import asyncio
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import tomlkit

from ampersat.app import App
from ampersat.backends.interface import Model, WindowSource
from ampersat.chat.file import parse
from ampersat.project.read_mode import ReadMode
from ampersat.project.scope import Scope
from tests.support.forked import run_forked

AMPERSAT = str(Path(sys.executable).with_name("ampersat"))
YOU = "## You <!-- chat:user -->"


def conversation(*texts):
    """A chat in which the user and a model take turns."""
    markers = (YOU, "## Model <!-- chat:assistant -->")
    return "".join(f"{markers[n % 2]}\n\n{text}\n\n" for n, text in enumerate(texts))


def eventually(probe, seconds=60):
    """The first true result of `probe`."""
    give_up = time.monotonic() + seconds
    while time.monotonic() < give_up:
        if result := probe():
            return result
        time.sleep(0.03)
    raise AssertionError(f"still {probe()!r} after {seconds} s")


def fail_if_crashed(crash_file):
    """Every crash, in any of Ampersat's processes, is written to this file."""
    if crash_file.exists():
        report = crash_file.read_text("utf-8")
        crash_file.unlink()
        pytest.fail(f"Ampersat crashed during this test:\n{report}", pytrace=False)


class Sandbox:
    def __init__(self, root, home, model, launch=run_forked):
        self._launch = launch
        self.root, self.home, self.model = root, home, model
        self.apps = []
        root.mkdir(parents=True, exist_ok=True)
        self.settings()

    def settings(self, window=64_000, provider=None, **values):
        """Writes the user's settings: the scripted model, with no sources unless given. None leaves a key out."""
        scripted = {"api": "chat-completions", "base_url": f"{self.model.url}/v1", "context_window": window}
        values = {"model": "test/scripted", "sources": [], "providers": {"test": provider or scripted}, **values}
        self.home.mkdir(parents=True, exist_ok=True)
        (self.home / "config.toml").write_text(tomlkit.dumps({k: v for k, v in values.items() if v is not None}))

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, name="a.chat.md"):
        return (self.root / name).read_bytes().decode()

    def git(self, *arguments):
        identity = ("-c", "user.name=Tests", "-c", "user.email=tests@example.org")
        return subprocess.check_output(["git", *identity, *arguments], cwd=self.root, text=True)

    def commit(self, files, message="Add files"):
        self.write(files)
        if not (self.root / ".git").exists():
            self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-q", "-m", message)

    def run(self, *arguments, fails=False, feed=None):
        """Runs a command. It must fail exactly if `fails`, unless that is None, and never show a traceback."""
        done = self._launch([AMPERSAT, *arguments], self.root, feed)
        assert "Traceback (most" not in done.stderr, done.stderr
        assert fails in (None, bool(done.returncode)), done.stderr
        return done

    def ask(self, question):
        """What the model read."""
        self.run("ask", "--", question)
        return self.model.last

    def send(self, words, fails=False):
        """Types at the end of a.chat.md, and sends it."""
        with (self.root / "a.chat.md").open("ab") as chat:
            chat.write(f"{words}\n".encode())
        return self.run("send", "a.chat.md", fails=fails)

    def explain(self, text):
        self.write({"explained.chat.md": text})
        return json.loads(self.run("explain", "explained.chat.md", "--json").stdout)

    def app(self):
        """A new App, which is closed with the sandbox."""
        self.apps.append(App())
        return self.apps[-1]

    def project(self, folder="."):
        return self.app().project_at(self.root / folder)

    def scope(self, chat="", model=None, mode=ReadMode.EXPLAIN):
        """For calling a mention kind, a source or a tool in process."""
        project = self.project()
        model = model or Model("test", "scripted", 64_000, WindowSource.SETTINGS, 4096, tools=True)
        return Scope(project, project.configure().settings, project.workspace.gate, mode, model, parse(chat))

    def close(self):
        # An asynchronous test's own loop may still be set as the current one.
        with ThreadPoolExecutor(1) as thread:
            for app in self.apps:
                thread.submit(asyncio.run, app.close()).result()
