"""Says where the lines of project files stand in a tool's result, so that their text need not be stored twice."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ampersat.privacy.fields import FileNames


@dataclass(frozen=True)
class Quote:
    """A Quote locates the lines of one file that a tool's result shows.

    Each run is `(line, row, count)`: `count` lines of the file, starting with number `line`, are in the rows of the
    result that start at index `row`. In each row the file's text follows a prefix, which consists of the line number
    and `margin` other characters. For the row `a.py:12: x = 1` the margin is 7.
    """

    path: FileNames[str]
    margin: int
    runs: tuple[tuple[int, int, int], ...]

    def lines(self, rows: Sequence[str]) -> Iterator[tuple[int, str]]:
        """Yields the number and the text of each quoted line, given the rows of the result."""
        for line, row, count in self.runs:
            for number, text in enumerate(rows[row : row + count], line):
                yield number, text[self.margin + len(str(number)) :]


def as_quotes(quoted: Iterable[tuple[int, str, int, int]]) -> tuple[Quote, ...]:
    """Packs quoted lines into runs. Each is given as its row, relpath, line number and the length of its prefix."""
    files: dict[tuple[str, int], list[tuple[int, int, int]]] = {}
    for row, relpath, number, prefix in quoted:
        runs = files.setdefault((relpath, prefix - len(str(number))), [])
        line, start, count = runs[-1] if runs else (0, 0, 0)
        if runs and (line + count, start + count) == (number, row):
            runs[-1] = line, start, count + 1
        else:
            runs.append((number, row, 1))
    return tuple(Quote(relpath, margin, tuple(runs)) for (relpath, margin), runs in files.items())
