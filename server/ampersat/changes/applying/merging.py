"""Merges two versions of a text that were both made from a third, line by line."""

import bisect
from collections import Counter
from collections.abc import Sequence

from ampersat.changes.change_set import differences, lines_with_ends
from ampersat.changes.splices import Splice
from ampersat.decoding import same_lines


class OverlapError(Exception):
    """Both versions change the same lines. `line` is where, from one, in the current text."""

    def __init__(self, line: int, *, is_order: bool = False) -> None:
        super().__init__(line)
        self.line = line
        self.is_order = is_order


def merged(base: str, wanted: str, current: str) -> str:
    """Returns `current` with the edits that turn `base` into `wanted`. Raises OverlapError.

    An edit that `current` already has is not made twice. Lines are compared without their ends, so it does not matter
    whether an editor has normalised those, or has added one to the last line.
    """
    if current == base or (not base and same_lines(current, base)):
        return wanted
    if same_lines(current, wanted) and not same_lines(base, wanted):
        return current
    old, new, now = map(lines_with_ends, (base, wanted, current))
    ends = _ends(now)
    usual = (ends or _ends(new) or Counter(["\n"])).most_common(1)[0][0]
    if len(ends) == 1 and ends.keys() != _ends(old).keys():
        new = [_bare(line) + usual for line in new]
    lines = list(now)
    for start, end, first, last in reversed(_edits(*([_bare(line) for line in text] for text in (old, new, now)))):
        lines[start:end] = new[first:last]
    lines = [line + usual * (line == _bare(line)) for line in lines]
    if lines and _ends_open(current if _ends_open(base) == _ends_open(wanted) else wanted):
        lines[-1] = _bare(lines[-1]) or lines[-1]
    return "".join(lines)


def first_difference(base: str, current: str) -> int:
    """Returns the first line of `current`, from one, that is not as in `base`."""
    old, now = ([_bare(line) for line in lines_with_ends(text)] for text in (base, current))
    return min(next((hunk.start for hunk in differences(old, now)), 0) + 1, max(len(now), 1))


def _edits(old: list[str], new: list[str], now: list[str]) -> list[tuple[int, int, int, int]]:
    """Returns the slices of `now` to replace, each with the slice of `new` that takes its place.

    Lines that are added or removed beside equal ones, such as blank lines, can be counted from several places. Both
    sides count from the lowest, so that the same edit is seen to be the same. If they overlap there, the highest is
    tried.
    """
    ours, theirs = list(differences(old, new)), list(differences(old, now))
    try:
        return _carried(old, _slid(old, ours, 1), _slid(old, theirs, 1))
    except OverlapError as overlap:
        if overlap.is_order:
            raise
        try:
            return _carried(old, _slid(old, ours, -1), _slid(old, theirs, -1))
        except OverlapError:
            raise overlap from None


def _carried(old: list[str], ours: list[Splice], theirs: list[Splice]) -> list[tuple[int, int, int, int]]:
    shifts = [0]
    for other in theirs:
        shifts.append(shifts[-1] + _growth(other))
    edits, grown = [], 0
    for hunk in ours:
        first, grown = hunk.start + grown, grown + _growth(hunk)
        above = bisect.bisect_left(theirs, hunk.start, key=lambda other: other.end)
        below = bisect.bisect_right(theirs, hunk.end, key=lambda other: other.start)
        if any(_includes(other, hunk) for other in theirs[above:below]):
            continue
        for index, other in enumerate(theirs[above:below], above):
            if _overlap(hunk, other) or _is_orphaned(old, hunk, other):
                is_order = hunk.start == hunk.end and other.start == other.end
                raise OverlapError(other.start + shifts[index] + 1, is_order=is_order)
        shift = shifts[bisect.bisect_right(theirs, hunk.start, key=lambda other: other.end)]
        edits.append((hunk.start + shift, hunk.end + shift, first, first + len(hunk.lines)))
    return edits


def _slid(old: Sequence[str], hunks: list[Splice], step: int) -> list[Splice]:
    """Moves each hunk that only adds or only removes lines as far down (1) or up (-1) as gives the same text."""
    hunks = list(hunks)
    for index in range(len(hunks))[::-step]:
        top = hunks[index - 1].end + 1 if index else 0
        bottom = hunks[index + 1].start - 1 if index + 1 < len(hunks) else len(old)
        start, end, lines = hunks[index].start, hunks[index].end, hunks[index].lines
        while not (lines and start < end) and start + step >= top and end + step <= bottom:
            if step > 0 and old[end] == (lines[0] if lines else old[start]):
                lines = (*lines[1:], *lines[:1])
            elif step < 0 and old[start - 1] == (lines[-1] if lines else old[end - 1]):
                lines = (*lines[-1:], *lines[:-1])
            else:
                break
            start, end = start + step, end + step
        hunks[index] = Splice(start, end, lines)
    return hunks


def _includes(other: Splice, hunk: Splice) -> bool:
    """Whether `other` makes the same edit as `hunk`, perhaps together with one to the lines beside it."""
    count = len(hunk.lines)
    if not (other.start <= hunk.start and hunk.end <= other.end):
        return False
    if not count:
        return not other.lines
    return (other.start == hunk.start and other.lines[:count] == hunk.lines) or (
        other.end == hunk.end and other.lines[-count:] == hunk.lines
    )


def _overlap(hunk: Splice, other: Splice) -> bool:
    """Whether they share a line, or one adds lines within the other, or both add lines at the same place."""
    return (hunk.start < other.end and other.start < hunk.end) or hunk.start == hunk.end == other.start == other.end


def _is_orphaned(old: Sequence[str], hunk: Splice, other: Splice) -> bool:
    """Whether `other` adds to the end of an indented block whose first line `hunk` removes."""
    if not other.start == other.end == hunk.end:
        return False
    added, removed, left = map(_indents, (other.lines, old[hunk.start : hunk.end], hunk.lines))
    return bool(added) and min(removed, default=added[0]) < added[0] <= min(left, default=added[0])


def _indents(lines: Sequence[str]) -> list[int]:
    return [len(line) - len(line.lstrip()) for line in lines if line.strip()]


def _growth(hunk: Splice) -> int:
    return len(hunk.lines) - (hunk.end - hunk.start)


def _bare(line: str) -> str:
    return line.rstrip("\r\n")


def _ends(lines: Sequence[str]) -> Counter[str]:
    return Counter(end for line in lines if (end := line[len(_bare(line)) :]))


def _ends_open(text: str) -> bool:
    return bool(text) and not text.endswith(("\r", "\n"))
