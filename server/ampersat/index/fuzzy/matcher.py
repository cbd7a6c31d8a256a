"""Finds candidates from a few typed characters, in a time that hardly depends on how many there are."""

import copy
import heapq
import itertools
import operator
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from ampersat.index.fuzzy.costs import is_rarely_wanted
from ampersat.index.fuzzy.guesses import Guess, Narrow, guesses
from ampersat.index.fuzzy.prefilter import Prefilter

MAX_QUERY = 300
_BATCH = 65_536
_SMALL_BATCH = 2048
# Bounds on one guess's work. Candidates come shortest first, so what is left out is the least likely.
_MAX_TRIED = 600
_FEWEST_WANTED = 30
_ENOUGH_MATCHES = 5
_REPEATED_NAME = 0.3


class Matcher:
    """A searchable set of candidates, such as paths or qualified names.

    It never changes, so any thread may search it. `separator` stands between the parts of a candidate. The last part is
    its name.
    """

    def __init__(self, candidates: Iterable[str] = (), separator: str = "/") -> None:
        self._separator = separator
        self._prefilters = self._batched(candidates)
        self._removed: frozenset[str] = frozenset()

    def changed(self, added: Collection[str], removed: Collection[str]) -> "Matcher":
        """Returns a matcher with the `added` candidates, which must be new, and without the `removed` ones."""
        new = [candidate for candidate in added if candidate not in self._removed]
        other = copy.copy(self)
        other._removed = self._removed.difference(added).union(removed)
        if new:
            small = bool(self._prefilters) and len(self._prefilters[-1].candidates) < _SMALL_BATCH
            kept, merged = (self._prefilters[:-1], self._prefilters[-1].candidates) if small else (self._prefilters, ())
            other._prefilters = kept + self._batched([*merged, *new])
        return other

    def tidied(self) -> "Matcher":
        """Returns a matcher of the same candidates, built afresh if many changes have made searching slower."""
        size = sum(len(prefilter.candidates) for prefilter in self._prefilters)
        if len(self._removed) <= size // 4 and len(self._prefilters) <= 12 + size // _BATCH:
            return self
        every = (candidate for prefilter in self._prefilters for candidate in prefilter.candidates)
        return Matcher(itertools.filterfalse(self._removed.__contains__, every), self._separator)

    def named(self, name: str) -> Iterator[str]:
        """Yields every candidate with that last part, whatever its case and accents, and perhaps a few others."""
        return self._candidates(lambda prefilter, _: prefilter.named(name))

    def search(self, query: str, limit: int) -> list[str]:
        """Returns the best matches, best first. An exact name always comes before any other."""
        if not query.strip(self._separator):
            return list(itertools.islice(self._candidates(lambda _, among: among), limit))
        wanted = max(limit, _FEWEST_WANTED)
        found: dict[str, float] = {}
        ranked: list[tuple[float, str]] = []
        for guess in guesses(query, self._separator) if len(query) <= MAX_QUERY else ():
            if len(ranked) >= wanted and ranked[wanted - 1][0] <= guess.floor:
                break
            if guess.last_resort and len(found) >= _ENOUGH_MATCHES:
                continue
            if better := {
                candidate: cost for candidate, cost in self._matches(guess, wanted) if cost < found.get(candidate, 99)
            }:
                found |= better
                ranked = self._ranked(found)
        return [candidate for _, candidate in ranked[:limit]]

    def _matches(self, guess: Guess, wanted: int) -> Iterator[tuple[str, float]]:
        names = set()
        for candidate in itertools.islice(self._candidates(guess.narrow), _MAX_TRIED + wanted):
            folder, _, name = candidate.rpartition(self._separator)
            if (cost := guess.cost(folder, name)) is not None:
                yield candidate, cost + _tie_breaker(candidate, name, self._separator)
                names.add(name)
                wanted -= 1
                if (wanted <= 0 and len(names) >= _FEWEST_WANTED // 2) or wanted < -3 * _FEWEST_WANTED:
                    return

    def _ranked(self, found: dict[str, float]) -> list[tuple[float, str]]:
        """Sorts by cost. A name that is in many folders gives way to other names, unless it was typed exactly."""
        seen: Counter[str] = Counter()
        ranked = []
        for candidate in sorted(found, key=found.__getitem__):
            name = candidate.rpartition(self._separator)[2]
            ranked.append((found[candidate] + _REPEATED_NAME * min(seen[name], 5), candidate))
            seen[name] += 1
        return sorted(ranked)

    def _candidates(self, narrow: Narrow) -> Iterator[str]:
        selections = [
            prefilter.selected(selection)
            for prefilter in self._prefilters
            if (selection := narrow(prefilter, prefilter.all))
        ]
        return itertools.filterfalse(self._removed.__contains__, map(operator.itemgetter(1), heapq.merge(*selections)))

    def _batched(self, candidates: Iterable[str]) -> tuple[Prefilter, ...]:
        rest = iter(candidates)
        batches = iter(lambda: list(itertools.islice(rest, _BATCH)), [])
        return tuple(Prefilter(batch, self._separator) for batch in batches)


def _tie_breaker(candidate: str, name: str, separator: str) -> float:
    """Returns a small cost, so that among equal matches a short name near the top wins."""
    return (
        0.01 * min(len(name), 60)
        + 0.03 * min(candidate.count(separator), 15)
        + 0.0001 * len(candidate)
        + is_rarely_wanted(name)
    )
