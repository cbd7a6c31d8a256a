import pytest

from ampersat.backends import keys, retry
from tests.support.wire import WireServer


@pytest.fixture
def wire():
    with WireServer() as server:
        yield server


@pytest.fixture(autouse=True)
def _short_waits_and_no_keys(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_WAIT", 0.001)
    yield
    keys.set_keys({})
