"""Pairs the lines of a block with those of a file, by their content and in order.

This is sequence alignment by dynamic programming. Each pair of equal or similar lines earns a gain, and each break in
a run of pairs has a cost. Passing over lines of the file costs little at a comment, which may stand for them.
"""

import copy
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz, process

from ampersat.changes.gaps import is_marker
from ampersat.changes.indentation import depth_of
from ampersat.changes.splices import PlaceError

Pair = tuple[int, int]
"""The index of a line of the block, and of the line of the file that it stands for."""

SIMILAR = 60
"""The similarity, out of 100, from which two different lines may be paired."""

_MAX_CELLS = 16_000_000
_COMPARED_CHARACTERS = 300
_BREAK, _LOOSE_END = 0.25, 0.5
_SKIPPED_LINE, _SKIPPED_LINE_IF_TIGHT, _LINE_IN_GAP = 0.02, 10.0, 0.0001
_EDGE_IF_TIGHT = 5.0
_MAX_CONTEXT = 4
_NEVER = -1e6
_KEY = re.compile(r"""return\b|(?!<)[\w.$*&<>\[\]"' -]*[\w\]"'] ?(?=: *\S(?<!::)|:?=(?![=>]))""")


@dataclass(frozen=True)
class Alignment:
    pairs: tuple[Pair, ...]
    score: float


def weight_of(line: str) -> float:
    """Returns how well a line identifies a place: from 0.3 for a bracket to 1 for a line with several words."""
    return 0.3 + 0.7 * min(1, sum(map(str.isalnum, line[:_COMPARED_CHARACTERS])) / 16)


def key_of(line: str) -> str | None:
    """Returns what a line sets, such as `rate` for `rate = 0.2`. Two lines with one key are versions of each other."""
    found = _KEY.match(line.strip()[:80])
    return found[0].strip() if found else None


class Aligner:
    """Aligns one block with the lines of a file that lie `within` a range. Blank lines are never paired.

    With `by_depth`, a line that is indented otherwise than the file's counts for less, and a bracket for nothing.
    """

    def __init__(
        self, block: Sequence[str], lines: Sequence[str], within: range, comment: re.Pattern[str], *, by_depth: bool
    ) -> None:
        self._rows = [at for at, line in enumerate(block) if line.strip()]
        self._columns = [at for at in within if lines[at].strip()]
        if len(self._rows) * len(self._columns) > _MAX_CELLS:
            raise PlaceError("the block and the file are too long to compare")
        new, old = [block[at] for at in self._rows], [lines[at] for at in self._columns]
        self._is_marker = np.array([is_marker(line) for line in new], bool)
        self._may_be_gap = self._is_marker | np.array([bool(comment.match(line)) for line in new], bool)
        self._is_equal = _same(*([line.strip() for line in side] for side in (new, old)))
        self._gains = _gains(new, old, self._is_equal, by_depth=by_depth)
        self._gains[self._is_marker] = _NEVER
        self._skipped_line = _SKIPPED_LINE

    def tight(self) -> "Aligner":
        """Returns an aligner that reads the block as only adding lines, between its first and its last."""
        other = copy.copy(self)
        other._skipped_line = _SKIPPED_LINE_IF_TIGHT
        other._gains = np.where(self._is_equal, self._gains, np.float32(_NEVER))
        if (rows := np.flatnonzero(~self._is_marker)).size:
            other._gains[rows[[0, -1]]] += _EDGE_IF_TIGHT
        return other

    def best(self, without: Iterable[Pair] = (), only: range | None = None) -> Alignment:
        """Returns the best alignment that has none of the pairs `without`, and `only` those lines of the file."""
        gains = self._gains.copy()
        row_of, column_of = ({at: n for n, at in enumerate(side)} for side in (self._rows, self._columns))
        for i, j in without:
            gains[row_of[i], column_of[j]] = _NEVER
        if only is not None:
            gains[:, [at not in only for at in self._columns]] = _NEVER
        if not gains.size or gains.max() <= 0:
            return Alignment((), 0)
        scores = self._scores(gains)
        ends = scores - self._edge_costs(reverse=True)[:, None]
        i, j = map(int, np.unravel_index(np.argmax(ends), ends.shape))
        score, cells = float(ends[i, j]), [(i, j)]
        while earlier := self._before(scores, gains, *cells[-1]):
            cells.append(earlier)
        return Alignment(tuple((self._rows[i], self._columns[j]) for i, j in reversed(cells)), score)

    def _edge_costs(self, *, reverse: bool = False) -> NDArray[np.float64]:
        """Returns the cost of making each row the first that is paired, or the last. Only comments are free to skip."""
        is_code = ~self._may_be_gap[:: -1 if reverse else 1]
        return np.where(np.cumsum(is_code) > is_code, _LOOSE_END, 0.0)[:: -1 if reverse else 1]

    def _scores(self, gains: NDArray[np.float32]) -> NDArray[np.float64]:
        """Returns, for each row and column, the score of the best alignment that ends by pairing them."""
        scores = np.empty(gains.shape)
        steps, starts = np.arange(gains.shape[1], dtype=np.float64), -self._edge_costs()
        # By column, the best score of all the rows so far, and of those above the latest comment.
        above = above_comment = previous = np.full(gains.shape[1], _NEVER)
        for i, row in enumerate(gains):
            broken = np.maximum(
                _decayed(above, steps * self._skipped_line), _decayed(above_comment, steps * _LINE_IN_GAP)
            )
            arriving = np.concatenate(([_NEVER], np.maximum(previous, broken - _BREAK)[:-1]))
            previous = scores[i] = row + np.maximum(arriving, starts[i])
            above_comment = above if self._may_be_gap[i] else above_comment
            above = np.maximum(above, previous)
        return scores

    def _before(self, scores: NDArray[np.float64], gains: NDArray[np.float32], i: int, j: int) -> Pair | None:
        """Returns the cell from which the best alignment came to this one."""
        wanted = scores[i, j] - gains[i, j] - 1e-6
        if i and j and scores[i - 1, j - 1] >= wanted:
            return i - 1, j - 1
        if not (i and j) or -self._edge_costs()[i] >= wanted:
            return None
        comments = np.flatnonzero(self._may_be_gap[:i])
        rates = np.where(np.arange(i) < (comments[-1] if comments.size else 0), _LINE_IN_GAP, self._skipped_line)
        arriving = scores[:i, :j] - np.outer(rates, np.arange(j)[::-1])
        row, column = np.unravel_index(np.argmax(arriving), arriving.shape)
        return int(row), int(column)


def _decayed(scores: NDArray[np.float64], costs: NDArray[np.float64]) -> NDArray[np.float64]:
    """Returns, for each column, the best score at or before it, less the cost of the columns between."""
    return np.maximum.accumulate(scores + costs) - costs


def _at_edge(is_equal: NDArray[np.bool_], new: Sequence[str]) -> NDArray[np.bool_]:
    """Marks the runs of equal lines that start with the block's first. Context stands there, so they count triple."""
    found = np.zeros_like(is_equal)
    first = next((i for i, line in enumerate(new) if not is_marker(line)), 0)
    found[first : first + 1] = is_equal[first : first + 1]
    for i in range(first + 1, min(len(new), first + _MAX_CONTEXT)):
        found[i, 1:] = is_equal[i, 1:] & found[i - 1, :-1]
    return found


def _same(keys: Sequence[object], others: Sequence[object]) -> NDArray[np.bool_]:
    """Returns which of the keys equal which of the others. None equals nothing."""
    numbers = {key: n for n, key in enumerate(others) if key is not None}
    found: NDArray[np.bool_] = np.equal.outer([numbers.get(k, -1) for k in keys], [numbers.get(k, -2) for k in others])
    return found


def _gains(
    new: Sequence[str], old: Sequence[str], is_equal: NDArray[np.bool_], *, by_depth: bool
) -> NDArray[np.float32]:
    """Returns the gain for each pair: the new line's weight, times a share that is 1 for an equal line."""
    ours, theirs = ([line.strip()[:_COMPARED_CHARACTERS] for line in side] for side in (new, old))
    similarity = process.cdist(ours, theirs, scorer=fuzz.ratio, score_cutoff=SIMILAR, dtype=np.float32)
    similarity = np.maximum(similarity, _same([*map(key_of, ours)], [*map(key_of, theirs)]) * np.float32(SIMILAR))
    is_level = _same([*map(depth_of, new)], [*map(depth_of, old)]) if by_depth else np.True_
    is_identical = is_equal & is_level
    share = np.where(is_equal, np.where(is_level, 1, 0.7), (similarity - 40) / np.where(is_level, 100, 200))
    share += 2 * _at_edge(is_identical, new)
    share += 2 * _at_edge(is_identical[::-1, ::-1], new[::-1])[::-1, ::-1]
    has_words = np.array([any(map(str.isalnum, text)) for text in ours], bool)[:, None]
    weights = np.array([*map(weight_of, ours)])[:, None]
    return np.where(np.where(has_words, similarity > 0, is_identical), weights * share, _NEVER).astype(np.float32)
