import subprocess
import sys

import pytest

from ampersat.processes.watchdog import Watchdog

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no process groups to end")


def started(script):
    program = subprocess.Popen(
        ["/bin/sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    )
    program.stdout.readline()
    return program


@pytest.mark.parametrize("grace_seconds, last_words", [(0, b""), (1, b"bye\n")])
def test_only_a_grace_period_lets_a_program_clean_up_before_the_whole_group_is_killed(grace_seconds, last_words):
    program = started("trap 'echo bye; exit' TERM; (trap '' TERM; echo ready; sleep 300) & wait")
    Watchdog(program, grace_seconds=grace_seconds).end_group()
    # The output ends only once the child that ignores SIGTERM is gone too.
    assert program.communicate(timeout=30)[0] == last_words


def test_a_dismissed_watchdog_leaves_the_program_running():
    program = started("echo ready; cat")
    Watchdog(program).dismiss()
    assert program.communicate(b"alive", timeout=30)[0] == b"alive"
