"""A small program that runs a command, and ends all of its descendants when it ends or on SIGTERM.

A Watchdog reaches only one process group, and an agent gives each of its shells a group of its own. On Linux the keeper
adopts every orphan, so none escapes. Elsewhere a process whose parent has already ended is missed.

It is run as a script, and imports only the standard library so that it starts quickly.
"""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time

GRACE_SECONDS = 1
_PR_SET_CHILD_SUBREAPER = 36


def kept(command: list[str]) -> list[str]:
    """Returns the command line that runs `command` under a keeper. Windows has none."""
    return command if sys.platform == "win32" else [sys.executable, "-I", "-S", __file__, *command]


def _parents() -> dict[int, int]:
    """Returns the parent of every process."""
    if sys.platform != "linux":
        with subprocess.Popen(["/bin/ps", "-A", "-o", "pid=", "-o", "ppid="], stdout=subprocess.PIPE) as listing:
            rows = map(bytes.split, listing.communicate()[0].splitlines())
        return {int(pid): int(parent) for pid, parent in rows if int(pid) != listing.pid}
    parents = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            parents[int(name)] = int(file.read().rpartition(b")")[2].split()[1])
    return parents


def _descendants(known: set[int]) -> set[int]:
    """Returns the keeper's descendants, and those of the `known` ones that it has lost but that still run."""
    parents = _parents()
    found = {os.getpid(), *(known & parents.keys())}
    while more := {pid for pid, parent in parents.items() if parent in found} - found:
        found |= more
    return found - {os.getpid()}


def _end_descendants() -> None:
    left: set[int] = set()
    for number in (signal.SIGTERM, signal.SIGKILL):
        give_up, told = time.monotonic() + GRACE_SECONDS, set[int]()
        while (left := _descendants(left)) and time.monotonic() < give_up:
            for pid in left - told:
                with contextlib.suppress(OSError):
                    os.kill(pid, number)
            told |= left
            time.sleep(0.02)
            with contextlib.suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass


def _run(command: list[str]) -> int:
    """Returns the command's exit code, in a shell's manner."""
    try:
        child = subprocess.Popen(command)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        return 126
    # The pipes must close when the command closes them.
    os.close(0)
    os.close(1)
    while (ended := os.wait())[0] != child.pid:
        pass
    child.returncode = code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


def _main() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(_run(sys.argv[1:]))
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _end_descendants()


if __name__ == "__main__":
    _main()
