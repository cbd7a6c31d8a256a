"""Gives a child process a pseudo-terminal with the modes, size and keyboard of the user's terminal. POSIX only."""

import contextlib
import fcntl
import os
import select
import signal
import subprocess
import termios
import threading
import tty
from collections.abc import Sequence

# Indexes into the list that `termios.tcgetattr` returns.
_OUTPUT_MODES, _LOCAL_MODES, _CONTROL_CHARACTERS = 1, 3, 6
# How long to wait to be suspended and resumed. Without a shell that does job control, that never happens.
_SUSPEND_TIMEOUT_SECONDS = 2


def in_foreground() -> bool:
    """Returns whether this process is in the foreground of its controlling terminal."""
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def open_terminal(like: int) -> tuple[int, int]:
    """Opens a pseudo-terminal that copies the modes and follows the size of the terminal `like`.

    Returns the descriptors of our end and the child's end. Translating line ends is left to the real terminal.
    """
    our_end, child_end = os.openpty()
    modes = termios.tcgetattr(like)
    modes[_OUTPUT_MODES] &= ~termios.OPOST
    termios.tcsetattr(child_end, termios.TCSANOW, modes)

    def resize(*_: object) -> None:
        with contextlib.suppress(termios.error):
            termios.tcsetwinsize(our_end, termios.tcgetwinsize(like))

    resize()
    signal.signal(signal.SIGWINCH, resize)
    return our_end, child_end


def start_with_keyboard(
    words: Sequence[str], our_end: int, child_end: int, stderr: int, cleanup: contextlib.ExitStack
) -> "subprocess.Popen[bytes]":
    """Starts a command with the pseudo-terminal as its controlling terminal, and forwards every key to it.

    That makes pagers and password prompts work. The user's terminal is in raw mode until `cleanup` closes.
    """
    modes = termios.tcgetattr(0)
    termios.tcsetattr(child_end, termios.TCSANOW, modes)
    child = subprocess.Popen(
        words,
        stdin=child_end,
        stdout=child_end,
        stderr=stderr,
        close_fds=False,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )

    resumed = threading.Event()
    signal.signal(signal.SIGCONT, lambda *_: resumed.set())

    def restore() -> None:
        with contextlib.suppress(termios.error):
            termios.tcsetattr(0, termios.TCSADRAIN, modes)

    def suspend() -> None:
        # The system ignores Ctrl-Z for a session leader, so we stop the child explicitly, and then ourselves.
        os.killpg(child.pid, signal.SIGSTOP)
        restore()
        resumed.clear()
        os.killpg(0, signal.SIGTSTP)
        resumed.wait(_SUSPEND_TIMEOUT_SECONDS)
        tty.setraw(0, termios.TCSANOW)
        os.killpg(child.pid, signal.SIGCONT)

    def forward_keys() -> None:
        with contextlib.suppress(OSError, termios.error):
            while select.select([0], [], []) and child.returncode is None and (keys := os.read(0, 1024)):
                child_modes = termios.tcgetattr(our_end)
                child_in_foreground = os.tcgetpgrp(our_end) == child.pid
                if (
                    keys == child_modes[_CONTROL_CHARACTERS][termios.VSUSP]
                    and child_modes[_LOCAL_MODES] & termios.ISIG
                    and child_in_foreground
                ):
                    suspend()
                else:
                    os.write(our_end, keys)

    cleanup.callback(restore)
    tty.setraw(0, termios.TCSANOW)
    threading.Thread(target=forward_keys, daemon=True).start()
    return child
