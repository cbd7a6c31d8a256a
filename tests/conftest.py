import os
import re
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from ampersat.crashes import crash_file
from ampersat.settings.known_agents import KNOWN_AGENTS
from scripts.programs import UnavailableError, is_ci
from tests.support.agent import ScriptedAgent
from tests.support.editor import running_editor
from tests.support.model_server import ModelServer
from tests.support.sandbox import Sandbox, eventually, fail_if_crashed
from tests.support.wire import client

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")

# A run that was started in the background ignores Ctrl-C, and so would every program that it tests.
signal.signal(signal.SIGINT, signal.default_int_handler)

_AMBIENT = re.compile(
    r"_API_KEY$|^(ANTHROPIC|OPENAI|OLLAMA)_|^AMPERSAT_(HOME|DEBUG)$|^GIT_(DIR|WORK_TREE|INDEX_FILE)$"
    r"|^(VIRTUAL_ENV|UV_PROJECT_ENVIRONMENT|CONDA_PREFIX)$"
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).with_name("real")):
            item.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    """A test whose program cannot be installed is skipped, and listed at the end of the run. In CI it fails."""
    try:
        return (yield)
    except UnavailableError as error:
        if is_ci():
            raise
        pytest.skip(f"NOT TESTED: {error}")


pytest_runtest_call = pytest_runtest_setup


@pytest.fixture(scope="session", autouse=True)
def path_without_agents(tmp_path_factory):
    """No test can find a coding agent of this machine. A folder with one is replaced by links to its other files."""
    programs = {known.command[0] for known in KNOWN_AGENTS.values()}

    def without_agents(folder):
        files = list(Path(folder).glob("*")) if os.path.isabs(folder) else []
        if not any(file.stem in programs for file in files):
            return folder
        links = tmp_path_factory.mktemp("path")
        for file in (file for file in files if file.stem not in programs):
            (links / file.name).symlink_to(file)
        return str(links)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", os.pathsep.join(map(without_agents, os.get_exec_path())))
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, tmp_path_factory, monkeypatch, request):
    """No test sees the user's settings, state or keys, and only a slow one can get a real model.

    A test fails if Ampersat crashed in any process.
    """
    for name in list(filter(_AMBIENT.search, os.environ)):
        monkeypatch.delenv(name)
    monkeypatch.setenv("AMPERSAT_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, f"127.0.0.1,localhost,{os.environ.get(name, '')}")
    if not request.node.get_closest_marker("slow"):
        # Other tools keep prompt files in the home folder. A slow test keeps the real one for its installers' sake.
        user = tmp_path_factory.mktemp("user")
        for name in ("HOME", "USERPROFILE"):
            monkeypatch.setenv(name, str(user))
        monkeypatch.setenv("HF_HOME", str(tmp_path / "no-models"))
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    client.cache_clear()
    crashes = crash_file()
    yield tmp_path / "home"
    fail_if_crashed(crashes)


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def sandbox(tmp_path, home, model):
    sandbox = Sandbox(tmp_path.resolve() / "project", home, model)
    yield sandbox
    sandbox.close()


@pytest.fixture
def agent(sandbox, tmp_path):
    """A scripted coding agent, which is the sandbox's model. The test fails if a process of its is left."""
    scripted = ScriptedAgent(tmp_path / "agent")
    sandbox.settings(provider=scripted.provider())
    yield scripted
    try:
        eventually(lambda: not scripted.running(), 20)
    finally:
        for process in scripted.running():
            process.kill()


@pytest.fixture
async def editor(sandbox):
    """A plain LSP client on the sandbox. For other set-ups use `running_editor`."""
    async with running_editor(sandbox.root) as running:
        yield running
