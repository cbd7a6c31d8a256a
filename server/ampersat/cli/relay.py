"""Runs a command, and copies its output both to the user and to a Recording.

Where our output is a terminal, the command gets a pseudo-terminal, so that it behaves as it does when run directly.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence

from ampersat.readers.terminal.output_buffer import OutputBuffer
from ampersat.readers.terminal.recording import Recording

_TICK_SECONDS = 0.02
_LINGER_TICKS = 25
_LONGEST_LINE = 200_000


class _Channel(threading.Thread):
    """A thread that copies one output of the command to one of our own outputs, and to the recording."""

    def __init__(self, source: int, sink: int, output: OutputBuffer) -> None:
        super().__init__(daemon=True)
        self._source, self._sink, self._output = source, sink, output
        self._writing = False
        self._partial_line = b""

    def run(self) -> None:
        try:
            while data := os.read(self._source, 65_536):
                self._writing = True
                self._record(data)
                _write_all(self._sink, data)
                self._writing = False
        except BrokenPipeError:
            # Our reader has closed the pipe, as `head` does. Closing our end gives the command a broken pipe too.
            os.close(self._source)
        except OSError:
            pass

    def finish(self) -> None:
        """Waits until the output is copied, and records any unfinished last line.

        It waits for a slow reader of our output, but only briefly for a daemon that holds the command's output open.
        """
        ticks = 0
        while self.is_alive() and ticks < _LINGER_TICKS:
            self.join(_TICK_SECONDS)
            ticks += not self._writing
        self._output.add(self._partial_line)

    def _record(self, data: bytes) -> None:
        """Records whole lines only, so that the command's other output cannot land in the middle of one."""
        data = self._partial_line + data
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1 if len(data) < _LONGEST_LINE else len(data)
        self._partial_line = data[end:]
        self._output.add(data[:end])


def _write_all(sink: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(sink, data) :]
        except BlockingIOError:
            threading.Event().wait(_TICK_SECONDS)


def relay(words: Sequence[str], recording: Recording) -> int:
    """Runs the command, and returns its exit code, or the negated number of the signal that ended it.

    Raises OSError if the command cannot start.
    """
    if sys.platform == "win32":
        words = [shutil.which(words[0]) or words[0], *words[1:]]
    # If standard output and standard error lead to the same place, they share a channel, which keeps their order.
    sinks = [1] if os.path.samestat(os.fstat(1), os.fstat(2)) and sys.platform != "win32" else [1, 2]
    with contextlib.ExitStack() as cleanup:
        ends = [_open_ends(sink) for sink in sinks]
        child, child_gets_ctrl_c = _start(words, ends, cleanup)
        for _, child_end in ends:
            os.close(child_end)
        _forward_signals(child, interrupt=not child_gets_ctrl_c)
        channels = [_Channel(our_end, sink, recording.output) for (our_end, _), sink in zip(ends, sinks, strict=True)]
        for channel in channels:
            channel.start()
        recording.follow()
        status = child.wait()
        for channel in channels:
            channel.finish()
    return status


def _open_ends(sink: int) -> tuple[int, int]:
    """Opens a pseudo-terminal if `sink` is a terminal, or else a pipe. Returns our end and the child's end."""
    if sys.platform != "win32" and os.isatty(sink):
        from ampersat.cli.pseudo_terminal import open_terminal

        return open_terminal(sink)
    return os.pipe()


def _start(
    words: Sequence[str], ends: list[tuple[int, int]], cleanup: contextlib.ExitStack
) -> tuple["subprocess.Popen[bytes]", bool]:
    """Starts the command.

    Returns the child, and whether the system delivers the user's Ctrl-C to it as well as to us.
    """
    out, errors = ends[0][1], ends[-1][1]
    if sys.platform == "win32":
        return subprocess.Popen(words, stdout=out, stderr=errors), True
    from ampersat.cli import pseudo_terminal

    if os.isatty(0) and os.isatty(1) and pseudo_terminal.in_foreground():
        return pseudo_terminal.start_with_keyboard(words, *ends[0], errors, cleanup), False
    return subprocess.Popen(words, stdout=out, stderr=errors, close_fds=False), pseudo_terminal.in_foreground()


def _forward_signals(child: "subprocess.Popen[bytes]", *, interrupt: bool) -> None:
    """Keeps signals from ending this process, which must outlive the command to record how it ended.

    SIGTERM and SIGHUP are forwarded to the child. SIGINT and SIGQUIT are forwarded only if `interrupt` is true.
    """
    for name in ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            forwarded = interrupt or name in ("SIGTERM", "SIGHUP")
            signal.signal(number, (lambda got, _: child.send_signal(got)) if forwarded else lambda *_: None)
