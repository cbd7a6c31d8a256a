import subprocess
import sys

import pytest

from tests.real.agents.loopback import has_namespaces, only_reaching

CONNECT = "import socket, sys; print(*(socket.socket().connect_ex(('127.0.0.1', int(p))) == 0 for p in sys.argv[1:]))"


def test_an_isolated_program_reaches_its_own_server_and_not_another_of_the_tests(scripted, model):
    if not has_namespaces():
        pytest.skip("NOT TESTED: this system has no network namespaces, so the real agents run without one")
    with only_reaching(scripted) as isolated:
        command = [*isolated, sys.executable, "-c", CONNECT, str(scripted.server_port), str(model.server_port)]
        assert subprocess.check_output(command, text=True) == "True False\n"
