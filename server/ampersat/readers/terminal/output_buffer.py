"""Collects a command's raw output up to a size limit, and turns it into plain text."""

import re
import threading
from dataclasses import dataclass

from ampersat.decoding import decode_unchecked, is_binary, without_partial_character
from ampersat.readers.terminal.screen import clean

HEAD_BYTES = 200_000
TAIL_BYTES = 600_000
_UTF8_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_KEY_DELIMITER = re.compile(rb"-----(BEGIN|END) [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----")


@dataclass(frozen=True)
class Output:
    """A command's output as plain text. `cut` and `guessed` mean what they do in `RecordedRun`."""

    text: str
    cut: bool = False
    guessed: str | None = None


class OutputBuffer:
    """Collects output of any length, keeping only its start and its end. Several threads may add to it."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._dropped = 0
        self.size = 0
        self._lock = threading.Lock()

    def add(self, data: bytes) -> None:
        with self._lock:
            self._data += data
            self.size += len(data)
            if len(self._data) > HEAD_BYTES + 2 * TAIL_BYTES:
                self._drop_middle()

    def read(self) -> Output:
        """Returns the output so far as plain text, with a line that marks any part that was dropped."""
        with self._lock:
            self._drop_middle()
            data = bytes(self._data)
        if not self._dropped:
            return _as_text(data)
        # The masks would miss a secret that is cut in two. So the cuts avoid the middle of a word, and the rest of a
        # private key whose BEGIN line was dropped is dropped too.
        head = data[:HEAD_BYTES]
        head = head[: max(head.rfind(b"\n") + 1, head.rfind(b" ", -1000) + 1)] or head[:-1000]
        start = re.search(rb"[\r\n]", data[HEAD_BYTES : HEAD_BYTES + 1000])
        tail = data[HEAD_BYTES + (start.end() if start else 1000) :].lstrip(_UTF8_CONTINUATION_BYTES)
        if (key := _KEY_DELIMITER.search(tail)) and key[1] == b"END":
            tail = tail[key.end() :]
        gap = self._dropped + len(data) - len(head) - len(tail)
        first, last = _as_text(head), _as_text(tail)
        text = f"{first.text.rstrip()}\n[... {gap} bytes of output omitted ...]\n{last.text}"
        return Output(text, cut=True, guessed=first.guessed or last.guessed)

    def _drop_middle(self) -> None:
        if (excess := len(self._data) - HEAD_BYTES - TAIL_BYTES) > 0:
            del self._data[HEAD_BYTES : HEAD_BYTES + excess]
            self._dropped += excess


def _as_text(data: bytes) -> Output:
    """Decodes raw output and removes its control codes. Binary output becomes a line that gives its size."""
    data = without_partial_character(data)
    decoded = decode_unchecked(data)
    # Valid UTF-8 with some control characters is text, such as the output of `find -print0`. With this many NULs it
    # may be UTF-16 that lacks a byte order mark, in which the masks would not find a secret.
    if (decoded.uncertain_encoding and is_binary(data)) or decoded.text.count("\0") * 3 > len(decoded.text):
        return Output(f"[{len(data)} bytes of binary output]\n")
    return Output(
        clean(re.sub("\0+", "\n", decoded.text)),
        guessed=decoded.uncertain_encoding,
    )
