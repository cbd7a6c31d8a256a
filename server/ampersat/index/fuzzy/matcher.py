"""Finding names from a few typed characters, in a time that hardly depends on how many names there are."""

import copy
import heapq
import itertools
import operator
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from ampersat.index.fuzzy.costs import is_opaque
from ampersat.index.fuzzy.guesses import Guess, Sift, guesses
from ampersat.index.fuzzy.prefilter import Sieve

MAX_QUERY = 300
_BATCH = 65_536
_SMALL_BATCH = 2048
# Bounds on one guess's work. Candidates come shortest first, so what is left out is the least likely.
_MAX_TRIED = 600
_FEWEST_WANTED = 30
_HARDLY_ANY = 5
_REPEATED_NAME = 0.3


class Matcher:
    """It never changes, so any thread may search it. `separator` parts a name from what holds it."""

    def __init__(self, names: Iterable[str] = (), separator: str = "/") -> None:
        self._separator = separator
        self._sieves = self._batched(names)
        self._removed: frozenset[str] = frozenset()

    def changed(self, added: Collection[str], removed: Collection[str]) -> "Matcher":
        """A matcher with names that were not there before, and without some that were."""
        new = [name for name in added if name not in self._removed]
        other = copy.copy(self)
        other._removed = self._removed.difference(added).union(removed)
        if new:
            small = bool(self._sieves) and len(self._sieves[-1].labels) < _SMALL_BATCH
            kept, merged = (self._sieves[:-1], self._sieves[-1].labels) if small else (self._sieves, ())
            other._sieves = kept + self._batched([*merged, *new])
        return other

    def tidied(self) -> "Matcher":
        """The same names, built afresh if many changes have made searching slower."""
        size = sum(len(sieve.labels) for sieve in self._sieves)
        if len(self._removed) <= size // 4 and len(self._sieves) <= 12 + size // _BATCH:
            return self
        names = (name for sieve in self._sieves for name in sieve.labels if name not in self._removed)
        return Matcher(names, self._separator)

    def named(self, name: str) -> Iterator[str]:
        """Every label with that last part, whatever its case and accents, and perhaps a few others."""
        return self._candidates(lambda sieve, _: sieve.named(name))

    def search(self, query: str, limit: int) -> list[str]:
        """Best first. An exact name always comes before any other."""
        if not query.strip(self._separator):
            return list(itertools.islice(self._candidates(lambda _, among: among), limit))
        wanted = max(limit, _FEWEST_WANTED)
        found: dict[str, float] = {}
        ranked: list[tuple[float, str]] = []
        for guess in guesses(query, self._separator) if len(query) <= MAX_QUERY else ():
            if len(ranked) >= wanted and ranked[wanted - 1][0] <= guess.floor:
                break
            if guess.last_resort and len(found) >= _HARDLY_ANY:
                continue
            if better := {label: cost for label, cost in self._matches(guess, wanted) if cost < found.get(label, 99)}:
                found |= better
                ranked = self._ranked(found)
        return [label for _, label in ranked[:limit]]

    def _matches(self, guess: Guess, wanted: int) -> Iterator[tuple[str, float]]:
        names = set()
        for label in itertools.islice(self._candidates(guess.sift), _MAX_TRIED + wanted):
            folder, _, name = label.rpartition(self._separator)
            if (cost := guess.cost(folder, name)) is not None:
                yield label, cost + _obscurity(label, name, self._separator)
                names.add(name)
                wanted -= 1
                if (wanted <= 0 and len(names) >= _FEWEST_WANTED // 2) or wanted < -3 * _FEWEST_WANTED:
                    return

    def _ranked(self, found: dict[str, float]) -> list[tuple[float, str]]:
        """A name that is in many folders gives way to other names, unless it is the very name that was typed."""
        seen: Counter[str] = Counter()
        ranked = []
        for label in sorted(found, key=found.__getitem__):
            name = label.rpartition(self._separator)[2]
            ranked.append((found[label] + _REPEATED_NAME * min(seen[name], 5), label))
            seen[name] += 1
        return sorted(ranked)

    def _candidates(self, sift: Sift) -> Iterator[str]:
        answers = [sieve.chosen(answer) for sieve in self._sieves if (answer := sift(sieve, sieve.all))]
        return itertools.filterfalse(self._removed.__contains__, map(operator.itemgetter(1), heapq.merge(*answers)))

    def _batched(self, names: Iterable[str]) -> tuple[Sieve, ...]:
        rest = iter(names)
        batches = iter(lambda: list(itertools.islice(rest, _BATCH)), [])
        return tuple(Sieve(batch, self._separator) for batch in batches)


def _obscurity(label: str, name: str, separator: str) -> float:
    """Among equal matches, a short name near the top wins."""
    return 0.01 * min(len(name), 60) + 0.03 * min(label.count(separator), 15) + 0.0001 * len(label) + is_opaque(name)
