"""Keeping a command's output for `@>last`: bounded while it runs, then cleaned, gated and stored."""

import contextlib
import re
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path

from ampersat.decoding import decode_unchecked, is_binary, without_partial_character
from ampersat.errors import AmpersatError
from ampersat.project.project import Project
from ampersat.readers.terminal.printed_diffs import without_denied
from ampersat.readers.terminal.screen import clean
from ampersat.store import terminal_logs
from ampersat.store.terminal_logs import RecordedRun

HEAD_BYTES = 200_000
TAIL_BYTES = 600_000
FOLLOW_SECONDS = 3
_UTF8_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_KEY_END = re.compile(rb"-----(BEGIN|END) [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----")


@dataclass(frozen=True)
class Output:
    """A command's output as plain text. `cut` and `guessed` mean what they do in `RecordedRun`."""

    text: str
    cut: bool = False
    guessed: str | None = None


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

    def read(self) -> Output:
        with self._adding:
            self._drop()
            data = bytes(self._data)
        if not self._dropped:
            return _as_text(data)
        # A secret that is cut in two would escape the masks, so no word is, and no key loses its first line.
        head = data[:HEAD_BYTES]
        head = head[: max(head.rfind(b"\n") + 1, head.rfind(b" ", -1000) + 1)] or head[:-1000]
        start = re.search(rb"[\r\n]", data[HEAD_BYTES : HEAD_BYTES + 1000])
        tail = data[HEAD_BYTES + (start.end() if start else 1000) :].lstrip(_UTF8_CONTINUATION_BYTES)
        if (key := _KEY_END.search(tail)) and key[1] == b"END":
            tail = tail[key.end() :]
        gap = self._dropped + len(data) - len(head) - len(tail)
        first, last = _as_text(head), _as_text(tail)
        text = f"{first.text.rstrip()}\n[... {gap} bytes of output omitted ...]\n{last.text}"
        return Output(text, cut=True, guessed=first.guessed or last.guessed)

    def _drop(self) -> None:
        if (excess := len(self._data) - HEAD_BYTES - TAIL_BYTES) > 0:
            del self._data[HEAD_BYTES : HEAD_BYTES + excess]
            self._dropped += excess


def _as_text(data: bytes) -> Output:
    data = without_partial_character(data)
    whole = decode_unchecked(data)
    # Valid UTF-8 with some control characters is text, such as the output of `find -print0`. With this many NULs it
    # may be UTF-16 that lacks a byte order mark, in which the masks would not find a secret.
    if (whole.guessed and is_binary(whole.text)) or whole.text.count("\0") * 3 > len(whole.text):
        return Output(f"[{len(data)} bytes of binary output]\n")
    # Several programs may write to one terminal, and tools such as `cut` split characters. Decoding each line by
    # itself keeps a line that is not UTF-8 from spoiling the others.
    pieces = [decode_unchecked(line) for line in data.splitlines(keepends=True)] if whole.guessed else [whole]
    text = clean(re.sub("\0+", "\n", "".join(piece.text for piece in pieces)))
    return Output(text, guessed=next((piece.encoding for piece in pieces if piece.guessed), None))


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
        run = self._run(self.output.read(), exit_code, time.time(), note)
        with self._storing:
            try:
                run = self._gated(run)
            except AmpersatError:
                note = "the privacy settings or the redaction hook failed, so it was not recorded"
                blank = RecordedRun("(not recorded)", None, exit_code, run.ended_at, self._folder, note)
                terminal_logs.save(self._project.store, blank, replacing=self._log)
                raise
            terminal_logs.save(self._project.store, run, replacing=self._log)

    def _follow(self) -> None:
        """It is dated by its start, or a talkative server would be the last command for ever."""
        stored = 0
        while not self._ended.wait(FOLLOW_SECONDS):
            if (size := self.output.size) == stored:
                continue
            stored, output = size, self.output.read()
            whole_lines = replace(output, text=output.text.rpartition("\n")[0])
            run = self._run(whole_lines, None, self._started_at, "it had not ended yet")
            with self._storing, contextlib.suppress(AmpersatError):
                if not self._ended.is_set():
                    self._log = terminal_logs.save(self._project.store, self._gated(run), replacing=self._log)

    def _run(self, output: Output, exit_code: int | None, at: float, note: str | None) -> RecordedRun:
        return RecordedRun(
            self._command, output.text, exit_code, at, self._folder, note, output.cut, guessed=output.guessed
        )

    def _gated(self, run: RecordedRun) -> RecordedRun:
        self._project.configure()
        gate = self._project.workspace.gate
        output, withheld = without_denied(run.output or "", self._project.store.root, gate)
        return replace(run, command=gate.clean(run.command), output=gate.clean(output), withheld=withheld)
