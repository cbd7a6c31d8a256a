"""Lists the ways in which a query may abbreviate a candidate: as a prefix, as initials, with a typo, and so on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

from rapidfuzz.distance import LCSseq

from ampersat.index.fuzzy import costs
from ampersat.index.fuzzy.costs import Name, split_name
from ampersat.index.fuzzy.prefilter import ANY, Prefilter
from ampersat.index.fuzzy.words import fold, letters, stem_and_extension

EXACT = -100.0
_EXACT_STEM = -10.0
_UNMARKED_FOLDER = 0.9
_FOLDER_ALONE = 3.2
_LOOSE_FOLDER = 1.0
_SHORTEST_WITH_TYPO = 4

CostFunction = Callable[[str, Name], float | None]
Narrow = Callable[[Prefilter, int], int]
"""Takes a prefilter and a selection of its candidates, and returns a smaller selection."""


@dataclass(frozen=True)
class Guess:
    """One way to read a query.

    `narrow` selects the candidates that may match, and `cost` scores one from its folder and its name. No cost is below
    `floor`. A `last_resort` is tried only if hardly anything else matches.
    """

    floor: float
    narrow: Narrow
    cost: Callable[[str, str], float | None]
    last_resort: bool = False


def guesses(query: str, separator: str) -> list[Guess]:
    """Returns every way to read a query, with the lowest `floor` first."""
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
        candidate = fold(f"{separator}{folder}{separator}{other}")
        if not candidate.endswith(ending):
            return None
        return EXACT + (other != name) + (candidate.lstrip(separator) != ending[1:])

    parts = [letters(part) for part in query.split(separator)[:-1]]

    def narrow(prefilter: Prefilter, among: int) -> int:
        among = prefilter.parent_start.equal(parts[-1], prefilter.named(name)) if parts else prefilter.named(name)
        for part in parts:
            among = prefilter.folders.adjacent(part, among)
        return among

    return Guess(EXACT, narrow, cost)


def _anything() -> Guess:
    return Guess(0, lambda _, among: among, lambda _, __: 0)


def _of_names(name: str, typed: str) -> list[Guess]:
    """Returns the guesses about a candidate's last part. `name` is as it was typed, and `typed` is its letters."""
    folded = fold(name)
    known_costs: dict[CostFunction, dict[str, float | None]] = {}

    def guess(floor: float, narrow: Narrow, cost_of: CostFunction, last_resort: bool = False) -> Guess:
        needed = len(typed) - (cost_of in (costs.by_typo, costs.by_late_typo))
        known = known_costs.setdefault(cost_of, {})

        def cost(_: str, other: str) -> float | None:
            if other not in known:
                folded_other = fold(other)
                found = cost_of(typed, split_name(other)) if LCSseq.similarity(typed, folded_other) >= needed else None
                # Matching ignores punctuation, but a name that lacks the typed punctuation costs more.
                known[other] = found + 0.5 if found is not None and typed != folded not in folded_other else found
            return known[other]

        return Guess(floor, narrow, cost, last_resort)

    def stem(_: str, other: str) -> float | None:
        other_stem = stem_and_extension(other)[0]
        if fold(other_stem) == folded:
            return _EXACT_STEM + 0.5 * (other_stem != name)
        return -0.5 if letters(other_stem) == typed and name[0].isalnum() else None

    def chained(prefilter: Prefilter, among: int) -> int:
        return prefilter.name.chained(typed, among)

    def word_starts(prefilter: Prefilter, among: int) -> int:
        return chained(prefilter, among & prefilter.name.starts(typed[0]))

    found = [
        Guess(_EXACT_STEM, lambda prefilter, among: prefilter.with_stem(typed, among), stem),
        guess(
            0, lambda prefilter, among: chained(prefilter, prefilter.name_start.starting(typed, among)), costs.by_prefix
        ),
        guess(
            costs.LATE_START,
            lambda prefilter, among: prefilter.name.adjacent(typed, word_starts(prefilter, among)),
            costs.by_word_starts,
        ),
        guess(costs.INSIDE_A_WORD, chained, costs.by_substring),
    ]
    if len(typed) > 1:
        capitals = -1.0 if name.isupper() else 0.0

        def initials(typed: str, other: Name) -> float | None:
            cost = costs.by_initials(typed, other)
            return None if cost is None else cost + capitals

        def same_start(narrow: Narrow) -> Narrow:
            return lambda prefilter, among: narrow(prefilter, prefilter.name_start.starting(typed[0], among))

        def having(prefilter: Prefilter, among: int) -> int:
            return prefilter.name.having(typed, among)

        found += [
            guess(capitals, lambda prefilter, among: prefilter.initials.equal(typed, among), initials),
            guess(capitals + 1.25, lambda prefilter, among: prefilter.initials.starting(typed, among), initials),
            guess(0.45, same_start(chained), costs.by_word_starts),
            guess(costs.LATE_START, word_starts, costs.by_word_starts),
            guess(costs.ABBREVIATED, same_start(having), costs.by_subsequence),
            guess(costs.SCATTERED, having, costs.by_subsequence, last_resort=True),
        ]
    if len(typed) >= _SHORTEST_WITH_TYPO:
        nearly = lambda prefilter, among: prefilter.name.nearly_chained(typed, among)  # noqa: E731
        found += [
            guess(costs.TYPO, partial(_starting_nearly, typed), costs.by_typo),
            guess(costs.TYPO + costs.LATE_START, nearly, costs.by_late_typo, last_resort=True),
        ]
    return found


def _starting_nearly(typed: str, prefilter: Prefilter, among: int) -> int:
    """Selects the names that may start with `typed`, apart from one typo."""
    among, found = prefilter.name.nearly_chained(typed, among), 0
    for at in range(min(len(typed), 5)):
        before, rest = ANY * at, typed[at : at + 5]
        for repaired in (rest[1:], ANY + rest[1:], ANY + rest, rest[1:2] + rest[0] + rest[2:]):
            found |= prefilter.name_start.starting(before + repaired, among)
        among = prefilter.name_start.starting(before + typed[at], among)
    return found | among


def _within(
    parts: tuple[str, ...], names: list[Guess], separator: str, *, loosely: bool = False, extra: float = 0
) -> Iterator[Guess]:
    """Yields the guesses in `names`, restricted to candidates whose folders match `parts`."""
    extra += _LOOSE_FOLDER * loosely

    @cache
    def folder_cost(folder: str) -> float | None:
        return costs.of_folders(parts, folder.split(separator), loosely=loosely)

    @cache
    def anywhere(prefilter: Prefilter) -> int:
        among = prefilter.all
        for part in parts:
            among = prefilter.folders.having(part, among) if loosely else prefilter.folders.adjacent(part, among)
        return among

    @cache
    def innermost(prefilter: Prefilter) -> int:
        return prefilter.parent_start.starting(parts[-1], anywhere(prefilter))

    def restricted(name: Guess, folders: Callable[[Prefilter], int], floor: float) -> Guess:
        def cost(folder: str, other: str) -> float | None:
            if (own := name.cost(folder, other)) is None or (outer := folder_cost(folder)) is None:
                return None
            return max(own, -1) + outer + extra

        def narrow(prefilter: Prefilter, _: int) -> int:
            return folders(prefilter) and name.narrow(prefilter, folders(prefilter))

        return Guess(max(name.floor, -1) + extra + floor, narrow, cost, loosely or name.last_resort)

    for name in names:
        if not loosely and name.floor <= 0:
            yield restricted(name, innermost, 0)
        if not loosely or name.floor <= costs.LATE_START:
            yield restricted(name, anywhere, 0.01)


def _folder_then_name(typed: str, separator: str) -> Iterator[Guess]:
    """Reads `authsess` as auth/session.ts, with a guess for each position at which the name may start."""
    for at in range(1, min(len(typed) - 1, 20)):
        folder, name = typed[:at], typed[at:]

        def narrow(prefilter: Prefilter, among: int, name: str = name) -> int:
            return prefilter.name.chained(name[7:], prefilter.name_start.starting(name, among))

        def cost(_: str, other: str, name: str = name) -> float | None:
            return costs.by_prefix(name, split_name(other))

        # One or two letters on either side match by chance.
        penalty = 0.6 * (max(0, 3 - len(folder)) + max(0, 3 - len(name)))
        near, anywhere = _within((folder,), [Guess(0, narrow, cost)], separator, extra=_UNMARKED_FOLDER + penalty)
        yield from (near, anywhere) if at > 2 else (near,)


def _scattered(typed: str, separator: str) -> Guess:
    def narrow(prefilter: Prefilter, among: int) -> int:
        for letter in set(typed):
            among &= prefilter.name.has(letter) | prefilter.folders.has(letter)
        return among & prefilter.name.has(typed[-1])

    def cost(folder: str, name: str) -> float | None:
        candidate = fold(f"{folder}{separator}{name}")
        return costs.scattered(typed, candidate) if LCSseq.similarity(typed, candidate) == len(typed) else None

    return Guess(costs.SCATTERED + 3, narrow, cost, last_resort=True)
