"""Rules out nearly all candidates for a query without looking at them one by one.

Each property, such as "a word starts with s", is a bitset: one integer with a bit for every candidate. A few ANDs give
a selection, which is a bitset of all candidates that match and a few that do not. Most methods narrow the selection
`among`.

Bitsets are plain integers because each numpy operation releases the GIL, and then waits for any busy thread.
"""

import functools
import itertools
import operator
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ampersat.index.fuzzy.costs import is_rarely_wanted
from ampersat.index.fuzzy.words import fold, letters, stem_and_extension, words

ANY = "?"
_END = " "

# A letter at a fixed position is coded as three bits out of seven, so that ANDs alone can test for it.
_TRIPLES = list(itertools.combinations(range(7), 3))
_PLACED = [
    _TRIPLES[byte - 97 if 97 <= byte <= 122 else 34 if byte == ord(_END) else 26 + byte % 8] for byte in range(256)
]
_PLACED_DIGITS = [bytes(48 + (bit in triple) for triple in _PLACED) for bit in range(7)]
_BIT_DIGITS = [bytes(48 + (byte >> bit & 1) for byte in range(256)) for bit in range(8)]

_NAME_PLACES, _INITIAL_PLACES, _FOLDER_PLACES = 8, 6, 5
_HAS, _STARTS, _PAIRS, _LETTER_SET_BITS = 0, 32, 64, 192
_CHECKSUM_BITS = 16


def _slot(letter: str) -> int:
    return ord(letter) - 97 if "a" <= letter <= "z" else 26 + ord(letter) % 6 if letter < "a" else ord(letter) % 32


def _pair(first: str, second: str) -> int:
    return _PAIRS + (ord(first) * 37 + ord(second) * 11) % 127


def _word_bits(word: str) -> int:
    bitsets = {_STARTS + _slot(word[0]), *(_HAS + _slot(letter) for letter in word), *map(_pair, word, word[1:])}
    return sum(1 << bitset for bitset in bitsets)


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace")) & ((1 << _CHECKSUM_BITS) - 1)


def _bytes(text: str) -> bytes:
    return text.encode("ascii", "replace").replace(b"?", b"~")


class Prefixes:
    """Bitsets for the first few letters of one string of each candidate, such as its name or its initials."""

    def __init__(self, columns: Iterable[bytes]) -> None:
        self._bitsets = [[int(column.translate(digits), 2) for digits in _PLACED_DIGITS] for column in columns]

    def starting(self, pattern: str, among: int) -> int:
        """Selects those that may start with `pattern`, in which `ANY` stands for any letter."""
        for bitsets, letter in zip(self._bitsets, pattern, strict=False):
            if among and letter != ANY:
                first, second, third = _PLACED[min(ord(letter), ord("~"))]
                among = among & bitsets[first] & bitsets[second] & bitsets[third]
        return among

    def equal(self, text: str, among: int) -> int:
        return self.starting(text + _END, among)


class LetterSets:
    """Bitsets for the letters that each candidate has, those that start its words, and the adjacent pairs."""

    def __init__(self, columns: Iterable[bytes]) -> None:
        self._bitsets = _to_bitsets(columns)

    def has(self, letter: str) -> int:
        return self._bitsets[_HAS + _slot(letter)]

    def starts(self, letter: str) -> int:
        return self._bitsets[_STARTS + _slot(letter)]

    def having(self, text: str, among: int) -> int:
        """Selects those that may have every letter of `text`."""
        for letter in set(text):
            among &= self.has(letter)
        return among

    def adjacent(self, text: str, among: int) -> int:
        """Selects those that may hold `text` in one piece."""
        for pair in map(_pair, text, text[1:]):
            among &= self._bitsets[pair]
        return self.having(text, among)

    def chained(self, text: str, among: int) -> int:
        """Selects those in which each letter after the first may follow the one before it, or start a word."""
        for first, second in itertools.pairwise(text):
            among = among and among & self._link(first, second)
        return self.having(text, among)

    def nearly_chained(self, text: str, among: int) -> int:
        """Is like `chained`, but allows one typo, which breaks at most three links in a row."""
        links = [self.has(text[0]), *map(self._link, text, text[1:])]
        after = [*reversed([*itertools.accumulate(reversed(links), operator.and_)]), among, among, among]
        found = 0
        for at, link in enumerate(links):
            found |= self.having(text[at + 1 : at + 3], among & after[at + 3])
            among &= link
        return found

    def _link(self, first: str, second: str) -> int:
        return self._bitsets[_pair(first, second)] | self.starts(second)


def _to_bitsets(columns: Iterable[bytes]) -> list[int]:
    """Turns each column, which has a byte for every candidate, into eight bitsets."""
    return [
        int(column.translate(digits), 2) if used else 0
        for column in columns
        for used in [bool(column.strip(b"\0"))]
        for digits in _BIT_DIGITS
    ]


class Prefilter:
    """The bitsets of a fixed batch of candidates. A candidate is a name, after its folders if it has any."""

    def __init__(self, candidates: Iterable[str], separator: str) -> None:
        by_order = defaultdict(list)
        for candidate in candidates:
            by_order[_order(candidate, separator)].append(candidate)
        self.candidates = tuple(candidate for order in sorted(by_order) for candidate in by_order[order])
        self._orders = array("H", (order for order in sorted(by_order) for _ in by_order[order]))
        self.all = (1 << len(self.candidates)) - 1

        columns = _columns(list(_rows(self.candidates, separator)))
        self.name_start = Prefixes(itertools.islice(columns, _NAME_PLACES))
        self.initials = Prefixes(itertools.islice(columns, _INITIAL_PLACES))
        self._checksum = _to_bitsets(itertools.islice(columns, _CHECKSUM_BITS // 8))
        self._stem_checksum = _to_bitsets(itertools.islice(columns, 1))
        self.name = LetterSets(itertools.islice(columns, _LETTER_SET_BITS // 8))
        self.parent_start = Prefixes(itertools.islice(columns, _FOLDER_PLACES))
        self.folders = LetterSets(columns)

    def named(self, name: str) -> int:
        """Selects those that may have this name, whatever its case and accents."""
        return _with_checksum(self._checksum, fold(name), self.all)

    def with_stem(self, stem_letters: str, among: int) -> int:
        """Selects those whose name, without its extension, may consist of these letters."""
        return _with_checksum(self._stem_checksum, stem_letters, self.name_start.starting(stem_letters, among))

    def selected(self, selection: int) -> Iterator[tuple[int, str]]:
        """Yields the candidates of a selection, likeliest first, each after a key for merging several batches."""
        for start in itertools.count(0, 4096):
            if not selection:
                return
            digits = f"{selection & ((1 << 4096) - 1):b}"
            at, last = len(digits), start + len(digits) - 1
            while (at := digits.rfind("1", 0, at)) >= 0:
                yield self._orders[last - at], self.candidates[last - at]
            selection >>= 4096


def _order(candidate: str, separator: str) -> int:
    """Returns a sort key. Short names come first, because a few letters say most about them; then short paths."""
    name = len(candidate) - candidate.rfind(separator)
    return (min(name, 60) + 20 * is_rarely_wanted(candidate)) << 6 | min((len(candidate) - name + 3) >> 2, 63)


def _with_checksum(bitsets: list[int], text: str, among: int) -> int:
    checksum = _checksum(text)
    for bit, bitset in enumerate(bitsets):
        among = among & bitset if checksum >> bit & 1 else among ^ (among & bitset)
    return among


def _columns(rows: list[bytes]) -> Iterator[bytes]:
    """Transposes the rows. The first row comes last in each column, where `int` makes it the lowest bit."""
    table, width = b"".join(reversed(rows)), len(rows[0])
    return (table[at::width] for at in range(width))


def _rows(candidates: Iterable[str], separator: str) -> Iterator[bytes]:
    """Yields the properties of each candidate as bytes, in the order in which `Prefilter` reads them."""
    word_bits = functools.cache(_word_bits)

    def letter_bits(parts: Iterable[str]) -> int:
        return functools.reduce(operator.or_, map(word_bits, parts), 0)

    @functools.cache
    def name_row(name: str) -> bytes:
        stem, extension = stem_and_extension(name)
        stem_words = words(stem)
        every = stem_words + words(extension) if extension else stem_words
        initials = "".join([word[0] for word in stem_words])
        places = f"{''.join(every):{_NAME_PLACES}.{_NAME_PLACES}}{initials:{_INITIAL_PLACES}.{_INITIAL_PLACES}}"
        checksums = _checksum(fold(name)) | (_checksum("".join(stem_words)) & 255) << _CHECKSUM_BITS
        return _bytes(places) + (checksums | letter_bits(every) << 24).to_bytes(3 + _LETTER_SET_BITS // 8, "little")

    @functools.cache
    def part_bits(part: str) -> int:
        parts = words(part)
        return letter_bits([*parts, "".join(parts)]) if parts else 0

    @functools.cache
    def folder_row(folder: str) -> bytes:
        parts = folder.split(separator)
        every = functools.reduce(operator.or_, map(part_bits, parts))
        return _bytes(f"{letters(parts[-1]):{_FOLDER_PLACES}.{_FOLDER_PLACES}}") + every.to_bytes(
            _LETTER_SET_BITS // 8, "little"
        )

    for candidate in candidates:
        folder, _, name = candidate.rpartition(separator)
        yield name_row(name) + folder_row(folder)
