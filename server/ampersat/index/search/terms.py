"""Turns text into search terms: identifiers are split, words are stemmed, and each term becomes a 32-bit hash."""

import functools
import re
import struct
import threading
import unicodedata
import zlib

import Stemmer

LONGEST_WORD = 80
_MAX_REMEMBERED = 400_000

_SEPARATORS = bytes(c if c > 127 or c == ord("_") or chr(c).isalnum() else 32 for c in range(256))
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_SCRIPT_RUN = re.compile(rf"([{_UNSPACED}]+)|([^\W{_UNSPACED}]+)")
_ACCENT = re.compile("[\u0300-\u036f]")

# A term of another field is the same hash with these bits flipped, which leaves it in the same bucket.
NAME, PATH = 0x5BD10000, 0x27D40000

_stemming = threading.Lock()
_stemmer = Stemmer.Stemmer("english", 0)


def words(text: str) -> list[bytes]:
    return text.encode(errors="replace").translate(_SEPARATORS).split()


@functools.lru_cache(maxsize=32_768)
def stem(word: str) -> str:
    with _stemming:
        stemmed: str = _stemmer.stemWord(word)
    return stemmed


def terms_of(word: str) -> list[str]:
    """Returns the terms of one word, unhashed. A compound also counts whole, so that `get_user` matches `getUser`."""
    if not word.isascii():
        return _non_ascii_terms(word)
    if len(word) > LONGEST_WORD:
        return []
    if word.isalpha() and word[1:].islower():
        return [stem(word.lower())]
    parts = [part.lower() for part in _PART.findall(word)]
    found = [stem(part) for part in parts if len(part) > 1]
    return [*found, stem("".join(parts))] if len(parts) > 1 else found


def _non_ascii_terms(word: str) -> list[str]:
    """Returns a word's terms without accents. A script that has no spaces is split into overlapping pairs."""
    found: list[str] = []
    plain = unicodedata.normalize("NFKD", word)
    if plain != word or not word.isalpha():
        plain = unicodedata.normalize("NFC", _ACCENT.sub("", plain))
    if plain.isascii():
        return [term for part in words(plain) for term in terms_of(part.decode())]
    if plain.isalpha() and max(plain) < _UNSPACED[0]:
        return [plain.casefold()]
    for unspaced, other in _SCRIPT_RUN.findall(plain):
        if unspaced:
            found += (unspaced[at : at + 2] for at in range(max(1, len(unspaced) - 1)))
        else:
            found += terms_of(other) if other.isascii() else filter(None, other.casefold().split("_"))
    return found


def term(spelling: str) -> int:
    """Returns the hash under which a term is stored."""
    return zlib.crc32(spelling.encode(errors="replace"))


def exact(name: str) -> int:
    """Returns the hash under which a definition of exactly this name is stored."""
    return term(f"={name}")


class _Packed(dict[bytes, bytes]):
    def __missing__(self, word: bytes) -> bytes:
        if len(self) > _MAX_REMEMBERED:
            self.clear()
        found = terms_of(word.decode())
        self[word] = result = struct.pack(f"<{len(found)}I", *map(term, found))
        return result


_packed = _Packed()


def packed(text: str) -> bytes:
    """Returns every term of a text, as little-endian 32-bit numbers. No Python code runs for a word seen before."""
    return b"".join(map(_packed.__getitem__, words(text)))
