"""Collects a command's raw output up to a size limit, and turns it into plain text."""

import re
import threading
from dataclasses import dataclass
from itertools import takewhile

from ampersat.decoding import decode_unchecked, is_binary, without_partial_character
from ampersat.privacy.git_output import Printed, printed_patches
from ampersat.readers.terminal.screen import clean

HEAD_BYTES = 200_000
TAIL_BYTES = 600_000
_UTF8_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_KEY_DELIMITER = re.compile(rb"-----(BEGIN|END) [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----")
_CONTROL_SEQUENCE = re.compile(r"\x1b\[[0-?]{0,100}[@-~]")
_LONG_LINE = re.compile(r"^(.{5000}).+(?=.{200})", re.MULTILINE)
_RECENT_BYTES = 100_000
_PATCH_START_BYTES = 10_000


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
        # This stands for all that precedes the tail, so that a patch which runs into the tail can be recognised.
        self._before_tail = ""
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
            data, dropped, before_tail = bytes(self._data), self._dropped, self._before_tail
        if not dropped:
            return _as_text(data)
        # The masks would miss a secret that is cut in two. So the cuts avoid the middle of a word, and the rest of a
        # private key whose BEGIN line was dropped is dropped too.
        head = data[:HEAD_BYTES]
        head = head[: max(head.rfind(b"\n") + 1, head.rfind(b" ", -1000) + 1)] or head[:-1000]
        start = re.search(rb"[\r\n]", data[HEAD_BYTES : HEAD_BYTES + 1000])
        tail = data[HEAD_BYTES + (start.end() if start else 1000) :].lstrip(_UTF8_CONTINUATION_BYTES)
        tail = _after_open_patch(before_tail + _for_parsing(data[HEAD_BYTES : len(data) - len(tail)]), tail)
        if (key := _KEY_DELIMITER.search(tail)) and key[1] == b"END":
            tail = tail[key.end() :]
        gap = dropped + len(data) - len(head) - len(tail)
        first, last = _as_text(head), _as_text(tail)
        text = f"{first.text.rstrip()}\n[... {gap} bytes of output omitted ...]\n{last.text}"
        return Output(text, cut=True, guessed=first.guessed or last.guessed)

    def _drop_middle(self) -> None:
        if (excess := len(self._data) - HEAD_BYTES - TAIL_BYTES) > 0:
            passed = self._data[HEAD_BYTES if self._dropped else 0 : HEAD_BYTES + excess]
            self._before_tail = _shortened(self._before_tail + _for_parsing(passed))
            del self._data[HEAD_BYTES : HEAD_BYTES + excess]
            self._dropped += excess


def _for_parsing(data: bytes | bytearray) -> str:
    """Decodes with one character for each byte, so that the output may be split anywhere."""
    return data.decode("latin-1")


def _shortened(text: str) -> str:
    """Returns the end of the text, preceded by the start of any patch that runs into that end."""
    if len(text) <= 2 * _RECENT_BYTES:
        return text
    cut = text.rfind("\n", 0, -_RECENT_BYTES) + 1
    # Of a very long line only the start matters, since that has its margin and its sign.
    recent = _LONG_LINE.sub(r"\1", text[cut:])
    earlier = _uncoloured(text[:cut])
    if not (patches := _open_patches(earlier, _uncoloured(recent))):
        return recent
    patch = earlier[patches[0].start :]
    if len(patch) > _PATCH_START_BYTES:
        start = patch[:_PATCH_START_BYTES].rpartition("\n")[0]
        patch = f"{start}\n[... lines omitted ...]\n"
    return patch + recent


def _after_open_patch(before: str, tail: bytes) -> bytes:
    """Drops the rest of a patch whose header was dropped, since the gate could not tell which file it is about."""
    before, rest = _uncoloured(before), _uncoloured(_for_parsing(tail))
    if not (patches := _open_patches(before, rest)):
        return tail
    lines = rest.count("\n", 0, max(patch.end for patch in patches) - len(before)) + 1
    return b"".join(tail.split(b"\n", lines)[lines:])


def _open_patches(before: str, after: str) -> list[Printed]:
    """Returns the patches that start in the first text and end in the second."""
    started = takewhile(lambda patch: patch.start < len(before), printed_patches(before + after))
    return [patch for patch in started if patch.end > len(before)]


def _uncoloured(text: str) -> str:
    return _CONTROL_SEQUENCE.sub("", text)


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
