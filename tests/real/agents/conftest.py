import os
import shlex
import shutil

import psutil
import pytest

from scripts.programs import UnavailableError, npm_prefix
from tests.real.agents.agents import Codex, Gemini
from tests.real.agents.loopback import only_reaching
from tests.real.agents.scripted_model import ScriptedModel
from tests.support.sandbox import eventually


@pytest.fixture
def scripted():
    with ScriptedModel() as server:
        yield server


@pytest.fixture(params=[Codex, Gemini], ids=lambda agent: agent.name)
def agent(request, sandbox, scripted, tmp_path, monkeypatch):
    """A real agent that is the sandbox's model, with `scripted` as its own.

    It is on PATH under its usual name. Ampersat starts it, so the environment of both is built from nothing.
    The test fails if a process of theirs is left at its end.
    """
    agent, home, programs = request.param, tmp_path / "agent-home", tmp_path / "bin"
    if os.name == "nt" or not (node := shutil.which("node")):
        raise UnavailableError("real agents need Node.js, and a system other than Windows")
    script = npm_prefix(agent.name, *agent.packages) / "node_modules" / ".bin" / agent.program
    for folder in (home / "tmp", programs):
        folder.mkdir(parents=True)
    for name in ("node", "git"):
        (programs / name).symlink_to(shutil.which(name))
    variables = {"HOME": home, "TMPDIR": home / "tmp", "PATH": f"{programs}:{os.defpath}", "LANG": "C.UTF-8"}
    variables |= {"AMPERSAT_HOME": sandbox.home, **agent.configure(home, scripted.url)}
    sandbox.settings(model=f"acp/{agent.name}", providers=None)
    with only_reaching(scripted) as isolated:
        (programs / agent.program).write_text(f'#!/bin/sh\nexec {shlex.join([*isolated, node, str(script)])} "$@"\n')
        (programs / agent.program).chmod(0o755)
        for name in list(os.environ):
            monkeypatch.delenv(name)
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        yield agent
    try:
        eventually(lambda: not _working_in(sandbox.root), 20)
    finally:
        for process in _working_in(sandbox.root):
            process.kill()


def _working_in(folder):
    return [process for process in psutil.process_iter(["cwd"]) if process.info["cwd"] == str(folder)]
