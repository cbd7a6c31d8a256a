"""Converts bytes to text, and normalises text so that it can be sent."""

import logging
import re
from dataclasses import dataclass

from ampersat.errors import BinaryError

# Latin-1 accepts every byte, so the library never reaches its statistical detector. That detector is whichever
# optional package is installed, and each of them misreads short Western text.
_GUESSES = ("cp1252", "latin-1")
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19\x1c-\x1f]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_PARTIAL_UTF8 = re.compile(rb"(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})\Z")
_SAMPLE_CHARACTERS = 65_536

# For empty input, the library wrongly warns on standard error that it replaced characters.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


@dataclass(frozen=True)
class Decoded:
    """Text with its original line ends, and how it was encoded: the bytes were `bom + text.encode(encoding)`.

    `guessed` means that the bytes were not UTF-8 and nothing named their encoding. `bom_encoding` is the encoding that
    the byte order mark names.
    """

    text: str
    encoding: str
    bom: bytes = b""
    guessed: bool = False
    bom_encoding: str | None = None

    @property
    def damaged(self) -> bool:
        """Whether the bytes are not valid in the encoding that their byte order mark names."""
        return self.bom_encoding not in (None, self.encoding)


def decode(data: bytes, name: str, declared: str | None = None) -> Decoded:
    """Decodes text as `decode_unchecked` does. Raises BinaryError, with `name` in its message, for binary data."""
    decoded = decode_unchecked(data, declared)
    if is_binary(decoded.text):
        raise BinaryError(f"{name} is a binary file; only text can be sent")
    return decoded


def decode_unchecked(data: bytes, declared: str | None = None) -> Decoded:
    """Decodes any bytes, with the first encoding that fits: the byte order mark's, UTF-8, `declared`, or a guess.

    UTF-8 comes before `declared` because web servers often declare Latin-1 whatever they send.
    """
    # Importing bs4 takes about 100 ms, which a process that reads no file should not pay.
    from bs4 import UnicodeDammit

    known = ["utf-8", declared.lower()] if declared else ["utf-8"]
    result = UnicodeDammit(data, user_encodings=[*known, *_GUESSES])
    encoding, marked = result.original_encoding or "utf-8", result.detector.sniffed_encoding
    guessed = encoding not in (marked, *map(result.find_codec, known))
    bom = data[: len(data) - len(result.markup)]
    return Decoded(result.unicode_markup or "", encoding, bom, guessed, marked)


def decode_start(start: bytes) -> str:
    """Decodes the first bytes of a file, which may end in the middle of a character."""
    return decode_unchecked(without_partial_character(start)).text


def is_binary(text: str) -> bool:
    """Returns whether decoded data is binary: its start has two NULs in a row, or over 1% control characters."""
    sample = text[:_SAMPLE_CHARACTERS]
    return "\0\0" in sample or len(_CONTROL.findall(sample)) * 100 > len(sample)


def without_partial_character(start: bytes) -> bytes:
    """Prepares bytes that were cut at a size limit for decoding: an unfinished UTF-8 character becomes `?` marks.

    Otherwise that one character would make all of the bytes invalid UTF-8. The length stays the same, as UTF-16 needs.
    """
    partial = _PARTIAL_UTF8.search(start, max(0, len(start) - 3))
    return start[: partial.start()].ljust(len(start), b"?") if partial else start


def with_line_feeds(text: str) -> str:
    """Returns the text with each CRLF or CR line end changed to LF."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def well_formed(text: str) -> str:
    """Replaces lone surrogates with U+FFFD, so that the text can be encoded. Editors and file names produce them."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
