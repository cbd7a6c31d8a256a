"""Scripts the coding agent in `agent_program.py`, and reads what it was sent.

agent.turn(plan("Raise it"), edit("a.py", "A = 2\\n", asks=True), "Done.")
sandbox.send("go")
assert "go" in agent.last
"""

import json
import os
import shlex
import sys
from pathlib import Path

import psutil

from ampersat.atomic import write_atomically

PROGRAM = Path(__file__).with_name("agent_program.py")


def step(name, **arguments):
    """Any method of `Turn` in the program. A plain string is a step too, and is said."""
    return [name, arguments]


def edit(path, text, asks=False, through_client=False):
    """Writes a file, or deletes it if `text` is None."""
    return step("edit", path=path, text=text, asks=asks, through_client=through_client)


def shell(line, asks=True, fails=False):
    return step("tool", title=line, kind="execute", asks=asks, fails=fails, rawInput={"command": line})


def read(path):
    return step("tool", title=path, kind="read", locations=[{"path": path}])


def plan(*steps, done=0):
    statuses = ["completed"] * done + ["pending"] * (len(steps) - done)
    entries = [{"content": s, "priority": "high", "status": status} for s, status in zip(steps, statuses, strict=True)]
    return {"sessionUpdate": "plan", "entries": entries}


def pause(deaf=False):
    """Waits for `go_on`, or for a cancel unless `deaf`."""
    return step("pause", deaf=deaf)


def _steps(steps):
    return [
        step("say", text=s) if isinstance(s, str) else step("update", **s) if isinstance(s, dict) else s for s in steps
    ]


class ScriptedAgent:
    """A turn that has no script says "Done.". It has the `modes` below, and the models `small` and `large`."""

    def __init__(self, folder):
        self.folder = folder
        self.command = [sys.executable, "-I", "-S", str(PROGRAM), str(folder)]
        self._script = {"turns": {}, "before": {}, "variables": [], "modes": ["auto", "default", "read-only"]}
        folder.mkdir()
        (folder / "log").touch()
        self.set(capabilities={"loadSession": True, "promptCapabilities": {"image": True}})

    def provider(self, **more):
        return {"api": "acp", "command": self.command, **more}

    def install(self, name, monkeypatch):
        """Puts it on PATH as a known agent's program."""
        program = self.folder / "bin" / name
        program.parent.mkdir(exist_ok=True)
        program.write_text(f"#!/bin/sh\nexec {shlex.join(self.command)}\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)

    def set(self, **values):
        """Sets its `capabilities`, its `modes`, or the `variables` that it logs when it starts."""
        self._script.update(values)
        write_atomically(self.folder / "script.json", json.dumps(self._script).encode())

    def turn(self, *steps):
        """Scripts the next turn that has no script yet. A dict is a session update."""
        turns = self._script["turns"]
        self.set(turns={**turns, max([len(self.prompts), *turns]) + 1: _steps(steps)})

    def before(self, method, *steps):
        self.set(before={**self._script["before"], method: _steps(steps)})

    def go_on(self):
        (self.folder / "go").touch()

    def logged(self, event):
        """The entries for a method, or for "started", "paused", "daemon" or an "answer" to one of its requests."""
        lines = (self.folder / "log").read_text().split("\n")[:-1]
        return [entry for entry in map(json.loads, lines) if entry["event"] == event]

    @property
    def prompts(self):
        return ["".join(block.get("text", "") for block in entry["prompt"]) for entry in self.logged("session/prompt")]

    @property
    def last(self):
        return self.prompts[-1]

    @property
    def sessions(self):
        """The number of each prompt's session."""
        return [int(entry["sessionId"].rpartition("-")[2]) for entry in self.logged("session/prompt")]

    def running(self):
        """Its processes and daemons that are still there."""
        ids = {entry["pid"] for entry in self.logged("started")} | {entry["daemon"] for entry in self.logged("daemon")}
        found = (each for each in psutil.process_iter(["status"]) if each.pid in ids)
        return [each for each in found if each.info["status"] != psutil.STATUS_ZOMBIE]
