"""Bytes to text, as people really save files."""

import codecs
import re
from dataclasses import dataclass

from ampersat.errors import BinaryError

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_LEGACY = ["cp1251", "cp1250", "cp1253", "cp1255", "cp1256", "koi8_r", "cp932", "euc_jp", "gb18030", "big5", "cp949"]
_DECLARED = re.compile(rb"""\A(?:.*\n)?.*?(?:coding[:=]|charset=)[ \t]*["']?([-\w.]+)""")
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19\x1c-\x1f]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_SAMPLE = 65_536


@dataclass(frozen=True)
class Decoded:
    """`text` keeps its line ends; `bom + text.encode(encoding)` gives the bytes back unless `damaged`."""

    text: str
    encoding: str
    bom: bytes = b""
    guessed: bool = False
    damaged: bool = False


def decode(data: bytes, name: str) -> Decoded:
    decoded = _decode(data)
    sample = decoded.text[:_SAMPLE]
    if len(_CONTROL.findall(sample)) * 100 > len(sample) or "\0\0" in sample:
        raise BinaryError(f"{name} is a binary file; only text can be sent")
    return decoded


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def well_formed(text: str) -> str:
    """Lone surrogates, from an editor or a file name, become U+FFFD so that the text can be encoded."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _decode(data: bytes) -> Decoded:
    for bom, encoding in _BOMS:
        if data.startswith(bom):
            return _as(data[len(bom) :], encoding, bom=bom)
    sample = data[:_SAMPLE]
    if b"\0" in sample:
        even, odd = sample[0::2].count(0), sample[1::2].count(0)
        if max(even, odd) * 16 > len(sample) and min(even, odd) * 10 < max(even, odd):
            return _as(data, "utf-16-le" if odd > even else "utf-16-be", guessed=True)
        return _as(data, "utf-8")
    unicode = _as(data, "utf-8")
    if not unicode.damaged:
        return unicode
    broken = unicode.text.count("\ufffd")
    sound = len(unicode.text) - len(unicode.text.encode("ascii", "ignore")) - broken
    if sound > broken * 3:
        return _as(data, "utf-8", guessed=True)
    return _as(data, _declared(data) or _likeliest(data), guessed=True)


def _as(data: bytes, encoding: str, *, bom: bytes = b"", guessed: bool = False) -> Decoded:
    try:
        return Decoded(data.decode(encoding), encoding, bom, guessed)
    except UnicodeDecodeError:
        return Decoded(data.decode(encoding, "replace"), encoding, bom, guessed, damaged=True)


def _declared(data: bytes) -> str | None:
    if not (found := _DECLARED.match(data[:400])):
        return None
    try:
        data.decode(encoding := found[1].decode())
    except (LookupError, ValueError):
        return None
    return encoding


def _likeliest(data: bytes) -> str:
    """Detectors misjudge short Western text, so accents that stand singly among ASCII letters settle it first."""
    sample = b"\n".join(line for line in data[: _SAMPLE * 16].split(b"\n") if not line.isascii())[:_SAMPLE]
    high = len(re.findall(rb"[\x80-\xff]", sample))
    in_runs = sum(map(len, re.findall(rb"[\x80-\xff]{3,}", sample)))
    # In cp1252 these are superscripts, currency and such, which do not stand inside words as letters do.
    eastern = re.search(rb"[\x81\x8d\x8f\x90\x9d]|[a-z][\xb3\xb9\xbe\xbf\x9f][a-z]", sample)
    if in_runs * 3 > high or eastern:
        from charset_normalizer import from_bytes

        if best := from_bytes(sample, cp_isolation=_LEGACY).best():
            return best.encoding
    return "latin-1" if _as(data, "cp1252").damaged else "cp1252"
