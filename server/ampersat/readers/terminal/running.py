"""Running a draft's `!CMD` line, which only the user's Run action does."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator

from ampersat.errors import RefusedError
from ampersat.processes.watchdog import Watchdog
from ampersat.project.project import Project
from ampersat.readers.terminal.recording import OutputBuffer, Recording

MAX_SECONDS = 600
_TICK = 0.05
_LINGER_SECONDS = 2
_GRACE_SECONDS = 1


def run_line(project: Project, command: str, stop: threading.Event) -> str:
    """Runs it in the user's shell at the project's root, with no input, and records it. Returns how it ended."""
    recording, note = Recording(project, command, project.root), None
    give_up = time.monotonic() + MAX_SECONDS
    with _started(command, project) as child:
        copying = threading.Thread(target=_copy, args=(child, recording.output), daemon=True)
        copying.start()
        recording.follow()
        while child.poll() is None and note is None:
            if stop.wait(_TICK):
                note = "stopped by the user"
            elif time.monotonic() > give_up:
                note = f"stopped at the limit of {MAX_SECONDS} s; `ampersat run` has none"
    status = child.wait()
    copying.join(_LINGER_SECONDS)
    exit_code = 128 - status if status < 0 else status
    recording.end(exit_code, note)
    return note or f"exit code {exit_code}"


@contextlib.contextmanager
def _started(command: str, project: Project) -> Iterator["subprocess.Popen[bytes]"]:
    """Whatever the command started ends with this block."""
    try:
        child = subprocess.Popen(
            command,
            shell=True,
            executable=None if sys.platform == "win32" else os.environ.get("SHELL") or None,
            cwd=project.root,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise RefusedError(f"the command cannot start ({error}); check the line, and SHELL") from None
    watchdog = Watchdog(child, grace_seconds=_GRACE_SECONDS)
    try:
        yield child
    finally:
        watchdog.end_group()


def _copy(child: "subprocess.Popen[bytes]", buffer: OutputBuffer) -> None:
    if output := child.stdout:
        with output:
            while data := os.read(output.fileno(), 65_536):
                buffer.add(data)
