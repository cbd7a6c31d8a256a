"""Makes sure that a program, and every process that it starts, does not outlive Ampersat."""

import contextlib
import subprocess
import sys

from ampersat.processes.programs import child_environment, find_program

# The shell waits for its input to close, which the system does even if Ampersat is killed. $0 is the process group.
_KILL = 'read _; kill -s KILL -- "-$0"'
_TERMINATE_THEN_KILL = 'read _; kill -s TERM -- "-$0" && sleep "$1" && kill -s KILL -- "-$0"'


class Watchdog:
    """A shell that ends a program's process group when asked to, or when Ampersat dies.

    The program must have been started with `start_new_session=True`, so that it leads a group of its own. With
    `grace_seconds`, the group gets SIGTERM that long before SIGKILL. Call either `end_group` or `dismiss`, once.

    Windows has no such groups. There `end_group` ends a running program and its descendants, and nothing ends them if
    Ampersat dies.
    """

    def __init__(self, program: "subprocess.Popen[bytes]", *, grace_seconds: int = 0) -> None:
        self._program = program
        self._shell: subprocess.Popen[bytes] | None = None
        if sys.platform != "win32":
            script = _TERMINATE_THEN_KILL if grace_seconds else _KILL
            self._shell = subprocess.Popen(
                ["/bin/sh", "-c", script, str(program.pid), str(grace_seconds)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=child_environment(),
                start_new_session=True,
            )

    def end_group(self) -> None:
        """Ends the program and whatever it left running. If anything is left, it blocks for the grace period."""
        if self._shell:
            self._shell.communicate()
        elif self._program.poll() is None:
            with contextlib.suppress(OSError):
                subprocess.run(
                    [find_program("taskkill"), "/T", "/F", "/PID", str(self._program.pid)], capture_output=True
                )

    def dismiss(self) -> None:
        """Stops watching, and leaves the group's processes running."""
        if self._shell:
            self._shell.kill()
            self._shell.communicate()
