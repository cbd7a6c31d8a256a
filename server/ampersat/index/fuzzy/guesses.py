"""The ways in which typed text may stand for a label, likeliest first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

from rapidfuzz.distance import LCSseq

from ampersat.index.fuzzy import costs
from ampersat.index.fuzzy.costs import Name, spelled
from ampersat.index.fuzzy.prefilter import ANY, Sieve
from ampersat.index.fuzzy.words import fold, letters, stem_and_extension

EXACT = -100.0
_EXACT_STEM = -10.0
_UNMARKED_FOLDER = 0.9
_FOLDER_ALONE = 3.2
_LOOSE_FOLDER = 1.0
_SHORTEST_WITH_TYPO = 4

Judge = Callable[[str, Name], float | None]
Sift = Callable[[Sieve, int], int]
"""Narrows an answer of a sieve."""


@dataclass(frozen=True)
class Guess:
    """`sift` finds candidates, and `cost` judges one by its folder and name. No cost is below `floor`.

    A `last_resort` is tried only if hardly anything else matches.
    """

    floor: float
    sift: Sift
    cost: Callable[[str, str], float | None]
    last_resort: bool = False


def guesses(query: str, separator: str) -> list[Guess]:
    *folders, name = query.split(separator)
    parts, typed = tuple(filter(None, map(letters, folders))), letters(name)
    found = [_exact(query, name, separator)] if name else []
    if parts:
        for loosely in (False, True):
            found += _within(parts, _of_names(name, typed) if typed else [_anything()], separator, loosely=loosely)
    elif typed:
        found += _of_names(name, typed)
        found += _folder_then_name(typed, separator)
    if typed and len(typed) > 1:
        found += _within((*parts, typed), [_anything()], separator, extra=_FOLDER_ALONE)
    if everything := "".join(parts) + typed:
        found.append(_scattered(everything, separator))
    elif name:
        found.append(Guess(0, lambda _, among: among, lambda _, other: 0 if name in other else None))
    return sorted(found, key=lambda guess: guess.floor)


def _exact(query: str, name: str, separator: str) -> Guess:
    ending = separator + fold(query).lstrip(separator)

    def cost(folder: str, other: str) -> float | None:
        label = fold(f"{separator}{folder}{separator}{other}")
        if not label.endswith(ending):
            return None
        return EXACT + (other != name) + (label.lstrip(separator) != ending[1:])

    parts = [letters(part) for part in query.split(separator)[:-1]]

    def sift(sieve: Sieve, among: int) -> int:
        among = sieve.parent_start.equal(parts[-1], sieve.named(name)) if parts else sieve.named(name)
        for part in parts:
            among = sieve.folders.adjacent(part, among)
        return among

    return Guess(EXACT, sift, cost)


def _anything() -> Guess:
    return Guess(0, lambda _, among: among, lambda _, __: 0)


def _of_names(name: str, typed: str) -> list[Guess]:
    folded = fold(name)
    judged: dict[Judge, dict[str, float | None]] = {}

    def guess(floor: float, sift: Sift, judge: Judge, last_resort: bool = False) -> Guess:
        needed = len(typed) - (judge in (costs.by_typo, costs.by_late_typo))
        known = judged.setdefault(judge, {})

        def cost(_: str, other: str) -> float | None:
            if other not in known:
                folded_other = fold(other)
                found = judge(typed, spelled(other)) if LCSseq.similarity(typed, folded_other) >= needed else None
                # Punctuation is not matched, but typing it says something.
                known[other] = found + 0.5 if found is not None and typed != folded not in folded_other else found
            return known[other]

        return Guess(floor, sift, cost, last_resort)

    def stem(_: str, other: str) -> float | None:
        other_stem = stem_and_extension(other)[0]
        if fold(other_stem) == folded:
            return _EXACT_STEM + 0.5 * (other_stem != name)
        return -0.5 if letters(other_stem) == typed and name[0].isalnum() else None

    def chained(sieve: Sieve, among: int) -> int:
        return sieve.name.chained(typed, among)

    def word_starts(sieve: Sieve, among: int) -> int:
        return chained(sieve, among & sieve.name.starts(typed[0]))

    found = [
        Guess(_EXACT_STEM, lambda sieve, among: sieve.with_stem(typed, among), stem),
        guess(0, lambda sieve, among: chained(sieve, sieve.name_start.starting(typed, among)), costs.by_prefix),
        guess(
            costs.LATE_START,
            lambda sieve, among: sieve.name.adjacent(typed, word_starts(sieve, among)),
            costs.by_word_starts,
        ),
        guess(costs.INSIDE_A_WORD, chained, costs.by_substring),
    ]
    if len(typed) > 1:
        capitals = -1.0 if name.isupper() else 0.0

        def initials(typed: str, other: Name) -> float | None:
            cost = costs.by_initials(typed, other)
            return None if cost is None else cost + capitals

        def same_start(sift: Sift) -> Sift:
            return lambda sieve, among: sift(sieve, sieve.name_start.starting(typed[0], among))

        def having(sieve: Sieve, among: int) -> int:
            return sieve.name.having(typed, among)

        found += [
            guess(capitals, lambda sieve, among: sieve.initials.equal(typed, among), initials),
            guess(capitals + 1.25, lambda sieve, among: sieve.initials.starting(typed, among), initials),
            guess(0.45, same_start(chained), costs.by_word_starts),
            guess(costs.LATE_START, word_starts, costs.by_word_starts),
            guess(costs.ABBREVIATED, same_start(having), costs.by_subsequence),
            guess(costs.SCATTERED, having, costs.by_subsequence, last_resort=True),
        ]
    if len(typed) >= _SHORTEST_WITH_TYPO:
        nearly = lambda sieve, among: sieve.name.nearly_chained(typed, among)  # noqa: E731
        found += [
            guess(costs.TYPO, partial(_starting_nearly, typed), costs.by_typo),
            guess(costs.TYPO + costs.LATE_START, nearly, costs.by_late_typo, last_resort=True),
        ]
    return found


def _starting_nearly(typed: str, sieve: Sieve, among: int) -> int:
    among, found = sieve.name.nearly_chained(typed, among), 0
    for at in range(min(len(typed), 5)):
        before, rest = ANY * at, typed[at : at + 5]
        for repaired in (rest[1:], ANY + rest[1:], ANY + rest, rest[1:2] + rest[0] + rest[2:]):
            found |= sieve.name_start.starting(before + repaired, among)
        among = sieve.name_start.starting(before + typed[at], among)
    return found | among


def _within(
    parts: tuple[str, ...], names: list[Guess], separator: str, *, loosely: bool = False, extra: float = 0
) -> Iterator[Guess]:
    """Guesses about the name, held to folders that match `parts`."""
    extra += _LOOSE_FOLDER * loosely

    @cache
    def folder_cost(folder: str) -> float | None:
        return costs.of_folders(parts, folder.split(separator), loosely=loosely)

    @cache
    def anywhere(sieve: Sieve) -> int:
        among = sieve.all
        for part in parts:
            among = sieve.folders.having(part, among) if loosely else sieve.folders.adjacent(part, among)
        return among

    @cache
    def innermost(sieve: Sieve) -> int:
        return sieve.parent_start.starting(parts[-1], anywhere(sieve))

    def held(name: Guess, folders: Callable[[Sieve], int], floor: float) -> Guess:
        def cost(folder: str, other: str) -> float | None:
            if (own := name.cost(folder, other)) is None or (outer := folder_cost(folder)) is None:
                return None
            return max(own, -1) + outer + extra

        def sift(sieve: Sieve, _: int) -> int:
            return folders(sieve) and name.sift(sieve, folders(sieve))

        return Guess(max(name.floor, -1) + extra + floor, sift, cost, loosely or name.last_resort)

    for name in names:
        if not loosely and name.floor <= 0:
            yield held(name, innermost, 0)
        if not loosely or name.floor <= costs.LATE_START:
            yield held(name, anywhere, 0.01)


def _folder_then_name(typed: str, separator: str) -> Iterator[Guess]:
    """`authsess` for auth/session.ts, with each place at which the name may start."""
    for at in range(1, min(len(typed) - 1, 20)):
        folder, name = typed[:at], typed[at:]

        def sift(sieve: Sieve, among: int, name: str = name) -> int:
            return sieve.name.chained(name[7:], sieve.name_start.starting(name, among))

        def cost(_: str, other: str, name: str = name) -> float | None:
            return costs.by_prefix(name, spelled(other))

        # One or two letters on either side match by chance.
        doubt = 0.6 * (max(0, 3 - len(folder)) + max(0, 3 - len(name)))
        near, anywhere = _within((folder,), [Guess(0, sift, cost)], separator, extra=_UNMARKED_FOLDER + doubt)
        yield from (near, anywhere) if at > 2 else (near,)


def _scattered(typed: str, separator: str) -> Guess:
    def sift(sieve: Sieve, among: int) -> int:
        for letter in set(typed):
            among &= sieve.name.has(letter) | sieve.folders.has(letter)
        return among & sieve.name.has(typed[-1])

    def cost(folder: str, name: str) -> float | None:
        label = fold(f"{folder}{separator}{name}")
        return costs.scattered(typed, label) if LCSseq.similarity(typed, label) == len(typed) else None

    return Guess(costs.SCATTERED + 3, sift, cost, last_resort=True)
