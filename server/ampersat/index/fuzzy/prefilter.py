"""Ruling out nearly all names without looking at them.

Each fact about a name, such as "a word starts with s", is one integer with a bit for every name. A question is a few
ANDs of those integers, and its answer holds every name that matches, with a few that do not. Plain integers rather
than numpy, because each array operation gives up the interpreter's lock and then waits for any busy thread.
"""

import functools
import itertools
import operator
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ampersat.index.fuzzy.costs import is_opaque
from ampersat.index.fuzzy.words import fold, letters, stem_and_extension, words

ANY = "?"
_END = " "

# A letter at a fixed place sets three facts of seven, so it is tested by ANDs alone.
_TRIPLES = list(itertools.combinations(range(7), 3))
_PLACED = [
    _TRIPLES[byte - 97 if 97 <= byte <= 122 else 34 if byte == ord(_END) else 26 + byte % 8] for byte in range(256)
]
_PLACED_DIGITS = [bytes(48 + (bit in triple) for triple in _PLACED) for bit in range(7)]
_BIT_DIGITS = [bytes(48 + (byte >> bit & 1) for byte in range(256)) for bit in range(8)]

_NAME_PLACES, _INITIAL_PLACES, _FOLDER_PLACES = 8, 6, 5
_HAS, _STARTS, _PAIRS, _TRAITS = 0, 32, 64, 192
_CHECKSUM_BITS = 16


def _slot(letter: str) -> int:
    return ord(letter) - 97 if "a" <= letter <= "z" else 26 + ord(letter) % 6 if letter < "a" else ord(letter) % 32


def _pair(first: str, second: str) -> int:
    return _PAIRS + (ord(first) * 37 + ord(second) * 11) % 127


def _word_traits(word: str) -> int:
    facts = {_STARTS + _slot(word[0]), *(_HAS + _slot(letter) for letter in word), *map(_pair, word, word[1:])}
    return sum(1 << fact for fact in facts)


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace")) & ((1 << _CHECKSUM_BITS) - 1)


def _bytes(text: str) -> bytes:
    return text.encode("ascii", "replace").replace(b"?", b"~")


class Places:
    """The first few letters of every name."""

    def __init__(self, columns: Iterable[bytes]) -> None:
        self._facts = [[int(column.translate(digits), 2) for digits in _PLACED_DIGITS] for column in columns]

    def starting(self, pattern: str, among: int) -> int:
        for facts, letter in zip(self._facts, pattern, strict=False):
            if among and letter != ANY:
                first, second, third = _PLACED[min(ord(letter), ord("~"))]
                among = among & facts[first] & facts[second] & facts[third]
        return among

    def equal(self, text: str, among: int) -> int:
        return self.starting(text + _END, among)


class Traits:
    """Which letters every name has, which start its words, and which stand side by side."""

    def __init__(self, columns: Iterable[bytes]) -> None:
        self._facts = _bit_facts(columns)

    def has(self, letter: str) -> int:
        return self._facts[_HAS + _slot(letter)]

    def starts(self, letter: str) -> int:
        return self._facts[_STARTS + _slot(letter)]

    def having(self, text: str, among: int) -> int:
        for letter in set(text):
            among &= self.has(letter)
        return among

    def adjacent(self, text: str, among: int) -> int:
        """Those that may hold `text` in one piece."""
        for pair in map(_pair, text, text[1:]):
            among &= self._facts[pair]
        return self.having(text, among)

    def chained(self, text: str, among: int) -> int:
        """Those in which each letter after the first may follow the one before it, or start a word."""
        for first, second in itertools.pairwise(text):
            among = among and among & self._link(first, second)
        return self.having(text, among)

    def nearly_chained(self, text: str, among: int) -> int:
        """`chained`, but for one typo, which breaks at most three links in a row."""
        links = [self.has(text[0]), *map(self._link, text, text[1:])]
        after = [*reversed([*itertools.accumulate(reversed(links), operator.and_)]), among, among, among]
        found = 0
        for at, link in enumerate(links):
            found |= self.having(text[at + 1 : at + 3], among & after[at + 3])
            among &= link
        return found

    def _link(self, first: str, second: str) -> int:
        return self._facts[_pair(first, second)] | self.starts(second)


def _bit_facts(columns: Iterable[bytes]) -> list[int]:
    return [
        int(column.translate(digits), 2) if used else 0
        for column in columns
        for used in [bool(column.strip(b"\0"))]
        for digits in _BIT_DIGITS
    ]


class Sieve:
    """A fixed batch of labels. A label is a name, after its folders if it has any."""

    def __init__(self, labels: Iterable[str], separator: str) -> None:
        by_order = defaultdict(list)
        for label in labels:
            by_order[_order(label, separator)].append(label)
        self.labels = tuple(label for order in sorted(by_order) for label in by_order[order])
        self._orders = array("H", (order for order in sorted(by_order) for _ in by_order[order]))
        self.all = (1 << len(self.labels)) - 1

        columns = _columns(list(_rows(self.labels, separator)))
        self.name_start = Places(itertools.islice(columns, _NAME_PLACES))
        self.initials = Places(itertools.islice(columns, _INITIAL_PLACES))
        self._checksum = _bit_facts(itertools.islice(columns, _CHECKSUM_BITS // 8))
        self._stem_checksum = _bit_facts(itertools.islice(columns, 1))
        self.name = Traits(itertools.islice(columns, _TRAITS // 8))
        self.parent_start = Places(itertools.islice(columns, _FOLDER_PLACES))
        self.folders = Traits(columns)

    def named(self, name: str) -> int:
        return _with_checksum(self._checksum, fold(name), self.all)

    def with_stem(self, stem_letters: str, among: int) -> int:
        return _with_checksum(self._stem_checksum, stem_letters, self.name_start.starting(stem_letters, among))

    def chosen(self, answer: int) -> Iterator[tuple[int, str]]:
        """The labels in an answer, likeliest first, each after a number that merges the answers of several sieves."""
        for start in itertools.count(0, 4096):
            if not answer:
                return
            digits = f"{answer & ((1 << 4096) - 1):b}"
            at, last = len(digits), start + len(digits) - 1
            while (at := digits.rfind("1", 0, at)) >= 0:
                yield self._orders[last - at], self.labels[last - at]
            answer >>= 4096


def _order(label: str, separator: str) -> int:
    """Short names come first, because a few letters say most about them; then short paths."""
    name = len(label) - label.rfind(separator)
    return (min(name, 60) + 20 * is_opaque(label)) << 6 | min((len(label) - name + 3) >> 2, 63)


def _with_checksum(facts: list[int], text: str, among: int) -> int:
    checksum = _checksum(text)
    for bit, fact in enumerate(facts):
        among = among & fact if checksum >> bit & 1 else among ^ (among & fact)
    return among


def _columns(rows: list[bytes]) -> Iterator[bytes]:
    """The first row comes last in each column, where `int` makes it the lowest bit."""
    table, width = b"".join(reversed(rows)), len(rows[0])
    return (table[at::width] for at in range(width))


def _rows(labels: Iterable[str], separator: str) -> Iterator[bytes]:
    word_traits = functools.cache(_word_traits)

    def traits(parts: Iterable[str]) -> int:
        return functools.reduce(operator.or_, map(word_traits, parts), 0)

    @functools.cache
    def name_row(name: str) -> bytes:
        stem, extension = stem_and_extension(name)
        stem_words = words(stem)
        every = stem_words + words(extension) if extension else stem_words
        initials = "".join([word[0] for word in stem_words])
        places = f"{''.join(every):{_NAME_PLACES}.{_NAME_PLACES}}{initials:{_INITIAL_PLACES}.{_INITIAL_PLACES}}"
        checksums = _checksum(fold(name)) | (_checksum("".join(stem_words)) & 255) << _CHECKSUM_BITS
        return _bytes(places) + (checksums | traits(every) << 24).to_bytes(3 + _TRAITS // 8, "little")

    @functools.cache
    def part_traits(part: str) -> int:
        parts = words(part)
        return traits([*parts, "".join(parts)]) if parts else 0

    @functools.cache
    def folder_row(folder: str) -> bytes:
        parts = folder.split(separator)
        every = functools.reduce(operator.or_, map(part_traits, parts))
        return _bytes(f"{letters(parts[-1]):{_FOLDER_PLACES}.{_FOLDER_PLACES}}") + every.to_bytes(
            _TRAITS // 8, "little"
        )

    for label in labels:
        folder, _, name = label.rpartition(separator)
        yield name_row(name) + folder_row(folder)
