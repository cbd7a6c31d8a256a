"""A pseudo-terminal that stands in for the user's: same modes, same size, same keys. POSIX only."""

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

_OUTPUT_MODES, _LOCAL_MODES, _KEYS = 1, 3, 6
# Without a shell that controls jobs, the stop never comes.
_STOP_SECONDS = 2


def in_foreground() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def open_terminal(like: int) -> tuple[int, int]:
    """Our end and the command's. Line ends are left for the real terminal to translate."""
    near, far = os.openpty()
    modes = termios.tcgetattr(like)
    modes[_OUTPUT_MODES] &= ~termios.OPOST
    termios.tcsetattr(far, termios.TCSANOW, modes)

    def resize(*_: object) -> None:
        with contextlib.suppress(termios.error):
            termios.tcsetwinsize(near, termios.tcgetwinsize(like))

    resize()
    signal.signal(signal.SIGWINCH, resize)
    return near, far


def start_with_keyboard(
    words: Sequence[str], near: int, far: int, errors: int, cleanup: contextlib.ExitStack
) -> "subprocess.Popen[bytes]":
    """The command controls its terminal, so pagers and password prompts work, and ours passes every key on."""
    modes = termios.tcgetattr(0)
    termios.tcsetattr(far, termios.TCSANOW, modes)
    child = subprocess.Popen(
        words,
        stdin=far,
        stdout=far,
        stderr=errors,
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
        # The system ignores Ctrl-Z for the leader of a session, so it is stopped by hand, and then we are.
        os.killpg(child.pid, signal.SIGSTOP)
        restore()
        resumed.clear()
        os.killpg(0, signal.SIGTSTP)
        resumed.wait(_STOP_SECONDS)
        tty.setraw(0, termios.TCSANOW)
        os.killpg(child.pid, signal.SIGCONT)

    def pass_keys() -> None:
        with contextlib.suppress(OSError, termios.error):
            while select.select([0], [], []) and child.returncode is None and (keys := os.read(0, 1024)):
                inner = termios.tcgetattr(near)
                own_job = os.tcgetpgrp(near) == child.pid
                if keys == inner[_KEYS][termios.VSUSP] and inner[_LOCAL_MODES] & termios.ISIG and own_job:
                    suspend()
                else:
                    os.write(near, keys)

    cleanup.callback(restore)
    tty.setraw(0, termios.TCSANOW)
    threading.Thread(target=pass_keys, daemon=True).start()
    return child
