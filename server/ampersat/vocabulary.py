"""Splits text into the tokens of the bundled o200k vocabulary.

tiktoken takes a fifth of a second to build its tables, and one question needs only a few thousand of their entries. So
a process first looks tokens up in the file, which is sorted for that, and turns to tiktoken once the look-ups would
cost as much as building it. Both ways give the same tokens.
"""

import bisect
import functools
import itertools
import math
import struct
import threading
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex
    import tiktoken

FILE = Path(__file__).parent / "data" / "o200k_base.bin"
"""A MessagePack map from a length to all tokens of that length, sorted and joined, and their ranks as `_RANK`."""
_RANK = struct.Struct("<I")
_PAGE = 64

# How o200k splits text before merging. It is part of the vocabulary's definition.
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_PIECES = (
    rf"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)

# Work is counted in bytes of new pieces. This much takes about as long as building tiktoken's tables.
_MAX_WORK = 40_000
_CHARACTERS_PER_WORK = 16
# Merging a piece takes time by the square of its length, which begins to tell from here on.
_SHORT_PIECE = 200


class Tokenizer:
    """Splits text into tokens, by look-ups until it has done `max_work` and by tiktoken from then on."""

    def __init__(self, max_work: float = _MAX_WORK) -> None:
        self._work_left = max_work
        self._pieces: dict[str, list[bytes]] = {}
        self._lock = threading.Lock()

    def expect_much_text(self) -> None:
        """Turns to tiktoken with the next text, so that a server does not pause for it in the middle of its work."""
        self._work_left = -math.inf

    def count(self, text: str) -> int:
        tokens = self._looked_up(text)
        return len(self._encoding().encode_ordinary(text) if tokens is None else tokens)

    def split(self, text: str) -> list[bytes]:
        """Returns the bytes of each token. One may hold only a part of a character."""
        if (tokens := self._looked_up(text)) is not None:
            return tokens
        return self._encoding().decode_tokens_bytes(self._encoding().encode_ordinary(text))

    def _encoding(self) -> "tiktoken.Encoding":
        with self._lock:
            return _encoding()

    def _looked_up(self, text: str) -> list[bytes] | None:
        """Returns the tokens, or None if the text is for tiktoken."""
        if self._work_left < 0 or not _is_settled(text):
            return None
        with self._lock:
            pieces = _splitter().findall(text, concurrent=False)
            new = {piece: piece.encode() for piece in set(pieces).difference(self._pieces)}
            self._work_left -= len(text) / _CHARACTERS_PER_WORK
            self._work_left -= sum(size * (1 + size // _SHORT_PIECE) for size in map(len, new.values()))
            if self._work_left < 0:
                self._pieces.clear()
                return None
            self._pieces.update((piece, _merged(data)) for piece, data in new.items())
            return list(itertools.chain.from_iterable(map(self._pieces.__getitem__, pieces)))


def _is_settled(text: str) -> bool:
    """Returns whether `regex` and tiktoken surely class the characters alike, whatever Unicode each was built for."""
    if text.isascii():
        return True
    import unicodedata

    # Unicode 17 made U+0295 a letter without case.
    return "\u0295" not in text and {"Cn", "Cs"}.isdisjoint(map(unicodedata.category, set(text)))


def _merged(piece: bytes) -> list[bytes]:
    """Applies byte pair encoding: it keeps joining the two neighbours that make the token of the lowest rank."""
    if _rank(piece) < math.inf:
        return [piece]
    parts = [piece[at : at + 1] for at in range(len(piece))]
    ranks = [_rank(left + right) for left, right in itertools.pairwise(parts)]
    while (lowest := min(ranks, default=math.inf)) < math.inf:
        at = ranks.index(lowest)
        parts[at] += parts.pop(at + 1)
        del ranks[at]
        for pair in range(max(at - 1, 0), min(at + 1, len(ranks))):
            ranks[pair] = _rank(parts[pair] + parts[pair + 1])
    return parts


def _rank(token: bytes) -> float:
    """Returns a token's rank, or infinity if the vocabulary has no such token."""
    length = len(token)
    if length not in _table():
        return math.inf
    tokens, ranks = _table()[length]
    start = max(bisect.bisect(_page_starts(length), token) - 1, 0) * _PAGE * length
    end = start + _PAGE * length
    at = tokens.find(token, start, end)
    # A match may lie across two tokens.
    while at > 0 and at % length:
        at = tokens.find(token, at + 1, end)
    return math.inf if at < 0 else _RANK.unpack_from(ranks, at // length * _RANK.size)[0]


@functools.cache
def _page_starts(length: int) -> list[bytes]:
    """Returns the first of every `_PAGE` tokens of this length."""
    tokens = _table()[length][0]
    return [tokens[at : at + length] for at in range(0, len(tokens), _PAGE * length)]


@functools.cache
def _table() -> dict[int, tuple[bytes, bytes]]:
    import msgspec

    return msgspec.msgpack.decode(FILE.read_bytes(), type=dict[int, tuple[bytes, bytes]])


def all_ranks() -> dict[bytes, int]:
    """Returns the rank of every token."""
    found: dict[bytes, int] = {}
    for length, (tokens, ranks) in _table().items():
        count = len(tokens) // length
        each = struct.Struct(f"{length}s" * count).unpack(tokens)
        found.update(zip(each, struct.unpack(f"<{count}I", ranks), strict=True))
    return found


@functools.cache
def _splitter() -> "regex.Pattern[str]":
    import regex

    return regex.compile(_PIECES)


@functools.cache
def _encoding() -> "tiktoken.Encoding":
    import tiktoken

    return tiktoken.Encoding("o200k_base", pat_str=_PIECES, mergeable_ranks=all_ranks(), special_tokens={})


TOKENIZER = Tokenizer()
"""The one that the whole process uses."""
