"""Splits names into words, ignoring case, accents and punctuation: `HTTPServer_v2` is http, server, v, 2."""

import re
import unicodedata

# These are a to z and all beyond ASCII. Written as ranges, they take 5 ms to compile.
_SMALL = r"[^\x00-`{-\x7f]"
_WORD = re.compile(rf"[A-Z]?{_SMALL}+|[A-Z]+(?!{_SMALL})|[0-9]+")
_ACCENT = re.compile("[\u0300-\u036f]")


def fold(text: str) -> str:
    """Returns the text in lower case and without accents."""
    return text.lower() if text.isascii() else _unaccented(text).casefold()


def words(text: str) -> list[str]:
    if text.isascii():
        return " ".join(_WORD.findall(text)).lower().split()
    return " ".join(_WORD.findall(_unaccented(text))).casefold().split()


def letters(text: str) -> str:
    """Returns the words of a text, run together: `My_File.py` gives `myfilepy`."""
    return "".join(words(text))


def stem_and_extension(name: str) -> tuple[str, str]:
    stem, _, extension = name.rpartition(".")
    return (stem, extension) if stem else (name, "")


def _unaccented(text: str) -> str:
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
