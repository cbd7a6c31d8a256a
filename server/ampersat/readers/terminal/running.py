"""Runs the command on a draft's `!CMD` line. Only the user's Run action does this."""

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
from ampersat.readers.terminal.output_buffer import OutputBuffer
from ampersat.readers.terminal.recording import Recording

MAX_SECONDS = 600
_POLL_SECONDS = 0.05
# A process that has left the group may keep the output open, so the wait for the last of it has a limit.
_LAST_OUTPUT_SECONDS = 2
_GRACE_SECONDS = 1


def run_line(project: Project, command: str, stop: threading.Event) -> str:
    """Runs a command in the user's shell, records its output, and returns a phrase that says how it ended.

    The command runs at the project's root, with no input. Setting `stop` ends it.
    """
    recording, note = Recording(project, command, project.root), None
    deadline = time.monotonic() + MAX_SECONDS
    with _start_shell(command, project) as child:
        copying = threading.Thread(target=_copy_output, args=(child, recording.output), daemon=True)
        copying.start()
        recording.follow()
        while child.poll() is None and note is None:
            if stop.wait(_POLL_SECONDS):
                note = "stopped by the user"
            elif time.monotonic() > deadline:
                note = f"stopped at the limit of {MAX_SECONDS} s; `ampersat run` has none"
    status = child.wait()
    copying.join(_LAST_OUTPUT_SECONDS)
    exit_code = 128 - status if status < 0 else status
    recording.end(exit_code, note)
    return note or f"exit code {exit_code}"


@contextlib.contextmanager
def _start_shell(command: str, project: Project) -> Iterator["subprocess.Popen[bytes]"]:
    """Starts the command. It and whatever it started are ended when the block is left."""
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


def _copy_output(child: "subprocess.Popen[bytes]", buffer: OutputBuffer) -> None:
    if output := child.stdout:
        with output:
            while data := os.read(output.fileno(), 65_536):
                buffer.add(data)
