"""Splits a text into lines, and removes the margin that a graph, a quotation or a log puts before each."""

import re
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

MAX_MARGIN = 300
OMISSION = re.compile(r"\[\.\.\. [^\]]{0,80}omitted \.\.\.\]\s*$")
_NUMBER = re.compile(r" {0,8}\d+")
# The strokes of a graph change from line to line, and so do the signs of a patch that quotes another patch.
_STROKES = str.maketrans("|/\\_+-", "      ")


class Printed(NamedTuple):
    """Whole lines of a text, without the last line's ending, and each path that they may be about."""

    start: int
    end: int
    names: tuple[str, ...]


class Lines(list[str]):
    """The lines of a text, without their endings."""

    def __init__(self, text: str) -> None:
        lines = text.removesuffix("\n").split("\n")
        super().__init__(line.rstrip("\r") for line in lines)
        self._starts = [0, *accumulate(len(line) + 1 for line in lines)]

    def part(self, first: int, stop: int, names: Iterable[str]) -> Printed:
        """Returns the lines from `first` up to but not including `stop`."""
        end = self._starts[stop - 1] + len(self[stop - 1])
        return Printed(self._starts[first], end, tuple(dict.fromkeys(filter(None, names))))


class Margin:
    """What stands before git's own output on each line. Its numbers and strokes may vary."""

    def __init__(self, example: str) -> None:
        self._example = example
        self.has_graph = "|" in example
        self._pieces = _NUMBER.split(example.translate(_STROKES))

    def remove(self, line: str) -> str | None:
        """Returns the rest of the line, or None if the line lacks this margin."""
        if line.startswith(self._example):
            return line[len(self._example) :]
        # The padding restores the trailing spaces that a blank line may have lost.
        shape = line[: 2 * MAX_MARGIN].translate(_STROKES) + " " * len(self._example)
        at = 0
        for index, piece in enumerate(self._pieces):
            if index:
                if not (number := _NUMBER.match(shape, at)):
                    return None
                at = number.end()
            if not shape.startswith(piece, at):
                return None
            at += len(piece)
        return line[at:]
