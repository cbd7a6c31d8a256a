"""Cuts a file into passages for search: along its definitions where it has them, and otherwise at blank lines."""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ampersat.index.symbols.parsed import FUNCTIONS, Definition, Parsed

# In characters, of which about four make a token. A longer line is a passage by itself.
LONGEST = 1600
_SHORTEST = 240
_GIST = 320
_VALUES = frozenset({"variable", "field"})


@dataclass(frozen=True, slots=True)
class Passage:
    """A run of lines that is indexed and ranked as a unit.

    `name` is that of the definition that it starts or continues. `defines` are the definitions whose names stand in it.
    """

    first: int
    last: int
    name: str
    defines: tuple[Definition, ...]
    text: str

    @property
    def gist(self) -> str:
        """The opening of the passage, which is the part that is embedded."""
        return " ".join(self.text[: 2 * _GIST].split())[:_GIST]


def cut(lines: Sequence[str], parsed: Parsed) -> list[Passage]:
    """Returns a file's passages. Every line that is not blank is in exactly one of them."""
    ends = [0, *itertools.accumulate(len(line) + 1 for line in lines)]
    definitions = sorted(parsed.definitions, key=lambda definition: definition.line)
    name_lines = [definition.line for definition in definitions]
    passages = []
    for start, stop, name in _joined(_owned_runs(parsed, ends), ends):
        for first, last in _split(lines, ends, start, stop):
            while first <= last and not lines[first - 1].strip():
                first += 1
            while first <= last and not lines[last - 1].strip():
                last -= 1
            if first <= last:
                defines = definitions[bisect.bisect_left(name_lines, first) : bisect.bisect_right(name_lines, last)]
                passages.append(Passage(first, last, name, tuple(defines), "\n".join(lines[first - 1 : last])))
    return passages


def _owned_runs(parsed: Parsed, ends: list[int]) -> Iterator[tuple[int, int, str]]:
    """Yields the runs of lines that lie in the same innermost definition, with its name.

    A short function is not split at what is nested in it. `ends[n]` is the number of characters up to the end of line
    n.
    """
    total = len(ends) - 1
    owners = [""] * total
    whole_until = 0
    for definition in parsed.definitions:
        first, last = max(definition.first, 1), min(definition.last, total)
        if first > last or last <= whole_until:
            continue
        size = ends[last] - ends[first - 1]
        if definition.kind in _VALUES and size < _SHORTEST:
            continue
        if definition.kind in FUNCTIONS and size <= LONGEST:
            whole_until = last
        owners[first - 1 : last] = [definition.qualified] * (last - first + 1)
    line = 1
    for name, run in itertools.groupby(owners):
        length = len(list(run))
        yield line, line + length - 1, name
        line += length


def _joined(runs: Iterator[tuple[int, int, str]], ends: list[int]) -> list[tuple[int, int, str]]:
    """Joins a run that is too short to stand alone to the next, unless that is long. The larger one gives its name."""
    joined: list[tuple[int, int, str]] = []
    for first, last, name in runs:
        size = ends[last] - ends[first - 1]
        if joined:
            start, stop, before = joined[-1]
            held = ends[stop] - ends[start - 1]
            blank = size == last - first + 1
            if blank or (held < _SHORTEST and size < 2 * _SHORTEST):
                joined[-1] = start, last, before if blank or (before and held >= size) or not name else name
                continue
        joined.append((first, last, name))
    return joined


def _split(lines: Sequence[str], ends: list[int], first: int, last: int) -> Iterator[tuple[int, int]]:
    """Yields parts of about equal size. Each ends at a blank line, or else at the shallowest indent near its end."""
    while (size := ends[last] - ends[first - 1]) > LONGEST and first < last:
        share = size / -(-size // LONGEST)
        latest = min(max(first, bisect.bisect_right(ends, ends[first - 1] + min(LONGEST, share * 1.2)) - 1), last - 1)
        earliest = min(max(first, bisect.bisect_left(ends, ends[first - 1] + share * 0.7)), latest)
        stop = min(range(latest, earliest - 1, -1), key=lambda line: _depth(lines[line]))
        yield first, stop
        first = stop + 1
    yield first, last


def _depth(line: str) -> int:
    content = line.lstrip()
    return len(line) - len(content) + (content[0] in ")]}") if content else -1
