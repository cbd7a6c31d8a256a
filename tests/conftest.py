import os
import re
import signal

import pytest
from hypothesis import HealthCheck, settings

from ampersat.crashes import crash_file
from tests.support.editor import running_editor
from tests.support.model_server import ModelServer
from tests.support.sandbox import Sandbox, fail_if_crashed
from tests.support.wire import client

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")

# A run that was started in the background ignores Ctrl-C, and so would every program that it tests.
signal.signal(signal.SIGINT, signal.default_int_handler)

_AMBIENT = re.compile(r"_API_KEY$|^(ANTHROPIC|OPENAI|OLLAMA)_|^AMPERSAT_(HOME|DEBUG)$|^GIT_(DIR|WORK_TREE|INDEX_FILE)$")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the user's settings, state or keys. A test fails if Ampersat crashed in any process."""
    for name in list(filter(_AMBIENT.search, os.environ)):
        monkeypatch.delenv(name)
    monkeypatch.setenv("AMPERSAT_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, f"127.0.0.1,localhost,{os.environ.get(name, '')}")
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
async def editor(sandbox):
    """A plain LSP client on the sandbox. For other set-ups use `running_editor`."""
    async with running_editor(sandbox.root) as running:
        yield running
