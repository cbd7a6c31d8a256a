import pytest

from ampersat.backends import streaming
from tests.support.wire import WireServer


@pytest.fixture
def wire():
    with WireServer() as server:
        yield server


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(streaming, "FIRST_WAIT", 0.001)
