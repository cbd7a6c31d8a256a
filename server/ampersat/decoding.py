"""Converts bytes to text, and normalises text so that it can be sent."""

import codecs
import functools
import logging
import re
from dataclasses import dataclass

from ampersat.errors import BinaryError

# The detector knows about a hundred encodings, and takes short Western text for a rare one half of the time. Only these
# answers are accepted from it. Without one, the library reads the text as cp1252.
_DETECTABLE = (
    *("cp1251", "koi8_r", "cp1253", "iso8859_7"),
    *("cp932", "shift_jis", "euc_jp", "euc_jis_2004", "gb18030", "big5", "cp950", "cp949"),
)
_WIDE_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_CONTROL = bytes([*range(0x07), *range(0x0E, 0x1A), *range(0x1C, 0x20)])
_SURROGATE = re.compile("[\ud800-\udfff]")
_PARTIAL_UTF8 = re.compile(rb"(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})\Z")
_SAMPLE_BYTES = 65_536

# The library warns on standard error when it replaces characters, and for empty input. Callers report `damaged`.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


@dataclass(frozen=True)
class Decoded:
    """Text with its original line ends, and how it was encoded: the bytes were `bom + text.encode(encoding)`.

    `guessed` means that the bytes were not UTF-8 and nothing named their encoding. `damaged` means that they fit no
    encoding, or not the one that their byte order mark names.
    """

    text: str
    encoding: str
    bom: bytes = b""
    guessed: bool = False
    damaged: bool = False

    @property
    def uncertain_encoding(self) -> str | None:
        """The encoding if the text may have been misread, because it was guessed or damaged. Otherwise None."""
        return self.encoding if self.guessed or self.damaged else None


def decode(data: bytes, name: str, declared: str | None = None) -> Decoded:
    """Decodes text as `decode_unchecked` does. Raises BinaryError, with `name` in its message, for binary data."""
    if is_binary(data) and not (declared or "").startswith("utf-16"):
        raise BinaryError(f"{name} is a binary file; only text can be sent")
    return decode_unchecked(data, declared)


def decode_unchecked(data: bytes, declared: str | None = None) -> Decoded:
    """Decodes any bytes, with the first encoding that fits: the byte order mark's, UTF-8, `declared`, or a guess.

    UTF-8 comes before `declared` because web servers often declare Latin-1 whatever they send. Bytes that are
    all ASCII are no sign of UTF-8, since ISO-2022-JP uses no others.
    """
    # Importing bs4 takes about 100 ms, which a process that reads no file should not pay.
    from bs4 import UnicodeDammit

    known = ["utf-8", declared.lower()] if declared else ["utf-8"]
    known = known[::-1] if declared and data.isascii() else known
    result = UnicodeDammit(data, user_encodings=known, exclude_encodings=_undetectable() - set(known))
    encoding, marked = result.original_encoding or "utf-8", result.detector.sniffed_encoding
    return Decoded(
        result.unicode_markup or "",
        codecs.lookup(encoding).name,
        bom=data[: len(data) - len(result.markup)],
        guessed=encoding not in (marked, *map(result.find_codec, known)),
        damaged=marked not in (None, encoding) or (result.contains_replacement_characters and bool(result.markup)),
    )


@functools.cache
def _undetectable() -> frozenset[str]:
    """Returns the detector's own names for its other answers."""
    from charset_normalizer.constant import CHARDET_CORRESPONDENCE, IANA_SUPPORTED

    others = set(IANA_SUPPORTED) - {*_DETECTABLE, "utf_8", "cp1252"}
    return frozenset(CHARDET_CORRESPONDENCE.get(name, name).lower() for name in others)


def decode_start(start: bytes) -> str:
    """Decodes the first bytes of a file, which may end in the middle of a character."""
    return decode_unchecked(without_partial_character(start)).text


def is_binary(data: bytes) -> bool:
    """Returns whether the start of the data has two NULs in a row, or over 1% control characters.

    UTF-16 and UTF-32 are full of NULs, so they count as text only with a byte order mark.
    """
    sample = b"" if data.startswith(_WIDE_BOMS) else data[:_SAMPLE_BYTES]
    return b"\0\0" in sample or (len(sample) - len(sample.translate(None, _CONTROL))) * 100 > len(sample)


def without_partial_character(start: bytes) -> bytes:
    """Prepares bytes that were cut at a size limit for decoding: an unfinished UTF-8 character becomes `?` marks.

    Otherwise that one character would make all of the bytes invalid UTF-8. The length stays the same, as UTF-16 needs.
    """
    partial = _PARTIAL_UTF8.search(start, max(0, len(start) - 3))
    return start[: partial.start()].ljust(len(start), b"?") if partial else start


def with_line_feeds(text: str) -> str:
    """Returns the text with each CRLF or CR line end changed to LF."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def same_lines(one: str, other: str) -> bool:
    """Returns whether two texts differ at most in their line ends, and in whether the last line has one."""
    return with_line_feeds(one).removesuffix("\n") == with_line_feeds(other).removesuffix("\n")


def well_formed(text: str) -> str:
    """Replaces lone surrogates with U+FFFD, so that the text can be encoded. Editors and file names produce them."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
