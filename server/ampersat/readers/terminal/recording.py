"""Keeping a command's output for `@>last`: bounded while it runs, then cleaned, gated and stored."""

import contextlib
import re
import threading
import time
from dataclasses import replace
from pathlib import Path

from ampersat.decoding import decode
from ampersat.errors import AmpersatError, BinaryError
from ampersat.project.project import Project
from ampersat.readers.terminal.printed_diffs import without_denied
from ampersat.readers.terminal.screen import clean
from ampersat.store import terminal_logs
from ampersat.workspace.buffers import CommandRun

HEAD_BYTES = 200_000
TAIL_BYTES = 600_000
FOLLOW_SECONDS = 3
GAP = re.compile(r"^\[\.\.\. \d+ bytes of output omitted \.\.\.\]$", re.MULTILINE)
_KEY_END = re.compile(rb"-----(BEGIN|END) [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----")


class OutputBuffer:
    """The head and tail of output of any length. Several threads may add to it."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._dropped = 0
        self.size = 0
        self._adding = threading.Lock()

    def add(self, data: bytes) -> None:
        with self._adding:
            self._data += data
            self.size += len(data)
            if len(self._data) > HEAD_BYTES + 2 * TAIL_BYTES:
                self._drop()

    def text(self) -> str:
        with self._adding:
            self._drop()
            data = bytes(self._data)
        if not self._dropped:
            return _readable(data)
        # A secret that is cut in two would escape the masks, so no word is, and no key loses its first line.
        head = data[:HEAD_BYTES]
        head = head[: max(head.rfind(b"\n") + 1, head.rfind(b" ", -1000) + 1)] or head[:-1000]
        start = re.search(rb"[\r\n]", data[HEAD_BYTES : HEAD_BYTES + 1000])
        tail = data[HEAD_BYTES + (start.end() if start else 1000) :]
        if (key := _KEY_END.search(tail)) and key[1] == b"END":
            tail = tail[key.end() :]
        gap = self._dropped + len(data) - len(head) - len(tail)
        return f"{_readable(head).rstrip()}\n[... {gap} bytes of output omitted ...]\n{_readable(tail)}"

    def _drop(self) -> None:
        if (excess := len(self._data) - HEAD_BYTES - TAIL_BYTES) > 0:
            del self._data[HEAD_BYTES : HEAD_BYTES + excess]
            self._dropped += excess


def _readable(data: bytes) -> str:
    try:
        return clean(decode(data, "output").text)
    except BinaryError:
        text = data.decode(errors="replace")
        # Bells, backspaces and `find -print0` look binary too, but they are sound UTF-8.
        if text.count("\ufffd") * 20 > len(text):
            return f"[{len(data)} bytes of binary output]\n"
        return clean(re.sub("\0+", "\n", text))


class Recording:
    """One run of a command. While it lasts it is stored now and then, so that a server's output can be mentioned."""

    def __init__(self, project: Project, command: str, folder: Path) -> None:
        self.output = OutputBuffer()
        self._project, self._command, self._folder = project, command, folder
        self._started_at = time.time()
        self._ended = threading.Event()
        self._storing = threading.Lock()
        self._log: Path | None = None

    def follow(self) -> None:
        threading.Thread(target=self._follow, daemon=True).start()

    def end(self, exit_code: int, note: str | None = None) -> None:
        """If the gate fails, the run is stored without its text, so that `@>last` never means an earlier command."""
        self._ended.set()
        run = CommandRun(self._command, self.output.text(), exit_code, time.time(), self._folder, note)
        with self._storing:
            try:
                run = self._gated(run)
            except AmpersatError:
                note = "the privacy settings or the redaction hook failed, so it was not recorded"
                blank = replace(run, command="(not recorded)", output=None, note=note)
                terminal_logs.save(self._project.store, blank, replacing=self._log)
                raise
            terminal_logs.save(self._project.store, run, replacing=self._log)

    def _follow(self) -> None:
        """It is dated by its start, or a talkative server would be the last command for ever."""
        stored = 0
        while not self._ended.wait(FOLLOW_SECONDS):
            if (size := self.output.size) == stored:
                continue
            stored, whole_lines = size, self.output.text().rpartition("\n")[0]
            run = CommandRun(self._command, whole_lines, None, self._started_at, self._folder, "it had not ended yet")
            with self._storing, contextlib.suppress(AmpersatError):
                if not self._ended.is_set():
                    self._log = terminal_logs.save(self._project.store, self._gated(run), replacing=self._log)

    def _gated(self, run: CommandRun) -> CommandRun:
        self._project.configure()
        gate = self._project.workspace.gate
        output = without_denied(run.output or "", self._project.store.root, gate)
        return replace(run, command=gate.clean(run.command), output=gate.clean(output))
