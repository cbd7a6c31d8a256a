"""Running a command between the user and a tape. Where it would have had a terminal, it gets one of its own."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence

from ampersat.readers.terminal.recording import OutputBuffer, Recording

_TICK = 0.02
_LINGER_TICKS = 25
_LONGEST_LINE = 200_000


class _Channel(threading.Thread):
    """Copies what the command writes to one of our own outputs, and to the tape."""

    def __init__(self, source: int, sink: int, output: OutputBuffer) -> None:
        super().__init__(daemon=True)
        self._source, self._sink, self._output = source, sink, output
        self._writing = False
        self._unended = b""

    def run(self) -> None:
        try:
            while data := os.read(self._source, 65_536):
                self._writing = True
                self._record(data)
                _write_all(self._sink, data)
                self._writing = False
        except BrokenPipeError:
            # Our reader has left, as `head` does, and the command must learn it too.
            os.close(self._source)
        except OSError:
            pass

    def finish(self) -> None:
        """Waits for a slow reader, but not for a daemon that the command left holding its output."""
        ticks = 0
        while self.is_alive() and ticks < _LINGER_TICKS:
            self.join(_TICK)
            ticks += not self._writing
        self._output.add(self._unended)

    def _record(self, data: bytes) -> None:
        """By whole lines, so that the other output cannot land in the middle of one."""
        data = self._unended + data
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1 if len(data) < _LONGEST_LINE else len(data)
        self._unended = data[end:]
        self._output.add(data[:end])


def _write_all(sink: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(sink, data) :]
        except BlockingIOError:
            threading.Event().wait(_TICK)


def relay(words: Sequence[str], recording: Recording) -> int:
    """The command's exit code, or minus the signal that ended it. Raises OSError if it cannot start."""
    if sys.platform == "win32":
        words = [shutil.which(words[0]) or words[0], *words[1:]]
    # Two outputs that lead to one place share a channel, which keeps their order.
    sinks = [1] if os.path.samestat(os.fstat(1), os.fstat(2)) and sys.platform != "win32" else [1, 2]
    with contextlib.ExitStack() as cleanup:
        ends = [_ends(sink) for sink in sinks]
        child, told = _start(words, ends, cleanup)
        for _, far in ends:
            os.close(far)
        _pass_signals(child, interrupt=not told)
        channels = [_Channel(near, sink, recording.output) for (near, _), sink in zip(ends, sinks, strict=True)]
        for channel in channels:
            channel.start()
        recording.follow()
        status = child.wait()
        for channel in channels:
            channel.finish()
    return status


def _ends(sink: int) -> tuple[int, int]:
    """Our end and the command's end of a channel."""
    if sys.platform != "win32" and os.isatty(sink):
        from ampersat.cli.pseudo_terminal import open_terminal

        return open_terminal(sink)
    return os.pipe()


def _start(
    words: Sequence[str], ends: list[tuple[int, int]], cleanup: contextlib.ExitStack
) -> tuple["subprocess.Popen[bytes]", bool]:
    """The child, and whether the user's Ctrl-C reaches it as well as us."""
    out, errors = ends[0][1], ends[-1][1]
    if sys.platform == "win32":
        return subprocess.Popen(words, stdout=out, stderr=errors), True
    from ampersat.cli import pseudo_terminal

    if os.isatty(0) and os.isatty(1) and pseudo_terminal.in_foreground():
        return pseudo_terminal.start_with_keyboard(words, *ends[0], errors, cleanup), False
    return subprocess.Popen(words, stdout=out, stderr=errors, close_fds=False), pseudo_terminal.in_foreground()


def _pass_signals(child: "subprocess.Popen[bytes]", *, interrupt: bool) -> None:
    """We outlive the command, to record how it ended."""
    for name in ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            passed = interrupt or name in ("SIGTERM", "SIGHUP")
            signal.signal(number, (lambda got, _: child.send_signal(got)) if passed else lambda *_: None)
