"""Turns an alignment into splices, by deciding what each stretch of unpaired lines means.

Between two paired lines, the block's lines replace the file's, unless a comment stands for the file's. Beyond the
first and the last pair, the block replaces nothing: an excerpt never deletes what it merely does not show.
"""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ampersat.changes.gaps import is_marker, speaks_of_staying
from ampersat.changes.indentation import depth_of, indent_of, shifted, trimmed
from ampersat.changes.loose.alignment import Pair
from ampersat.changes.loose.resemblance import likeness, share_kept
from ampersat.changes.splices import PlaceError, Splice

_REWRITTEN, _PARTLY_REWRITTEN = 0.5, 0.25
_SUSPICIOUS_LIKENESS = 75
_MAX_GAP_LINES = 2


@dataclass(frozen=True)
class Stretches:
    """Stretches reads one `block` against the file's `lines` that lie `within` a range.

    If the block `is_pinned`, it stands for that whole range. `comment` matches a line that holds only a comment.
    """

    block: Sequence[str]
    lines: Sequence[str]
    within: range
    comment: re.Pattern[str]
    is_pinned: bool = False

    def splices(self, pairs: Sequence[Pair]) -> list[Splice]:
        """Returns a splice for each part of the file that the block shows. Raises PlaceError if a line has no place."""
        found: list[Splice] = []
        bounds = [(-1, self.within.start - 1), *pairs, (len(self.block), self.within.stop)]
        for (i, j), (next_i, next_j) in itertools.pairwise(bounds):
            if i >= 0:
                is_same = self.block[i].rstrip() == self.lines[j].rstrip()
                found.append(Splice(j, j + 1, (self.lines[j] if is_same else self.block[i],)))
            found += self._stretch(range(i + 1, next_i), range(j + 1, next_j), pairs)
        joined: list[Splice] = []
        for splice in found:
            if joined and joined[-1].end == splice.start:
                splice = Splice(joined[-1].start, splice.end, joined.pop().lines + splice.lines)
            joined.append(splice)
        return joined

    def may_be_gap(self, at: int) -> bool:
        return self._is_comment(at) or is_marker(self.block[at])

    def _stretch(self, rows: range, old: range, pairs: Sequence[Pair]) -> list[Splice]:
        is_head, is_tail = (not self.is_pinned and at for at in (rows.start == 0, rows.stop == len(self.block)))
        gap = self._marked_gap(rows, old) or (
            self._gap_at_edge(rows, old, is_head=is_head) if is_head or is_tail else self._gap_between(rows, old, pairs)
        )
        if not gap:
            new = tuple(self.block[rows.start : rows.stop])
            if is_head or is_tail:
                return self._at_open_edge(new, old, is_head=is_head)
            return [Splice(old.start, old.stop, new)]
        above, below = self.block[rows.start : gap.start], self.block[gap.stop : rows.stop]
        if lost := self._code([*(above if is_head else ()), *(below if is_tail else ())]):
            raise self._unplaced(lost[0], old, is_head=is_head)
        return self._around_gap(() if is_head else above, self.block[gap.start], () if is_tail else below, old)

    def _marked_gap(self, rows: range, old: range) -> range | None:
        """Returns the rows from the first marker to the last. Three dots under a colon, for no lines, are Python."""
        has_lines = bool(trimmed(self.lines[old.start : old.stop]))
        markers = [
            at
            for at in rows
            if is_marker(self.block[at])
            and not (self.block[at].strip() == "..." and at and self.block[at - 1].endswith(":") and not has_lines)
        ]
        if not markers:
            return None
        if between := self._code(line for line in self.block[markers[0] : markers[-1]] if not is_marker(line)):
            raise PlaceError(f"nothing says where `{between[0].strip()[:80]}` goes", lines=(old.start, old.stop))
        if not has_lines and self._code(self.block[rows.start : markers[0]]) and self._is_nested(markers[0], rows):
            raise PlaceError(f"`{self.block[markers[0]].strip()[:80]}` is an omission marker in new code")
        return range(markers[0], markers[-1] + 1)

    def _is_nested(self, at: int, rows: range) -> bool:
        return depth_of(self.block[at]) > min(depth_of(line) for line in self._code(self.block[rows.start : at]))

    def _gap_at_edge(self, rows: range, old: range, *, is_head: bool) -> range | None:
        """Returns the comment that starts or ends the block, if it belongs to no line and the file has code there."""
        for run in self._comments(rows) if self._code(self.lines[old.start : old.stop]) else ():
            is_loose = not self._is_attached(run) or any(speaks_of_staying(self.block[at]) for at in run)
            beside = trimmed(self.lines[old.start : old.stop])[:: -1 if is_head else 1][: len(run)]
            is_outermost = run.start == 0 if is_head else run.stop == len(self.block)
            if is_loose and is_outermost and len(run) == 1 and not self._is_version_of(run, beside):
                return run
        return None

    def _gap_between(self, rows: range, old: range, pairs: Sequence[Pair]) -> range | None:
        """Returns the comment that stands for the file's code between two pairs, if there is one."""
        skipped = self.lines[old.start : old.stop]
        code, new_code = self._code(skipped), self._code(self.block[rows.start : rows.stop])
        short = (run for run in self._comments(rows) if len(run) <= _MAX_GAP_LINES)
        comments = [run for run in short if not self._is_version_of(run, skipped)]
        loose = [r for r in comments if not self._is_attached(r) or any(speaks_of_staying(self.block[at]) for at in r)]
        is_rewritten = share_kept(code, new_code) >= _REWRITTEN and 2 * len(new_code) >= len(code) > 0
        if loose and trimmed(skipped) and not (is_rewritten and any(map(str.isalnum, "".join(code)))):
            return loose[0]
        if not code or not comments or is_rewritten:
            return None
        unchanged = {i for i, j in pairs if self.block[i].strip() == self.lines[j].strip()}
        kept = share_kept(code, self._code(line for at, line in enumerate(self.block) if at not in unchanged))
        is_replaced = len(new_code) >= len(code) and (len(code) <= 2 or kept >= _PARTLY_REWRITTEN)
        if is_replaced or (kept >= _REWRITTEN and len(code) <= 2 * len(new_code) + 1):
            return None
        if comments[-1].stop in unchanged and len(code) == len(trimmed(skipped)) - skipped.count(""):
            return comments[-1]
        doubt = f"`{self.block[comments[0].start].strip()[:80]}` may be a new comment, or stand for the code there"
        raise PlaceError(doubt, lines=(old.start, old.stop))

    def _comments(self, rows: range) -> list[range]:
        runs = (list(run) for is_one, run in itertools.groupby(rows, self._is_comment) if is_one)
        return [range(run[0], run[-1] + 1) for run in runs]

    def _is_comment(self, at: int) -> bool:
        return bool(self.comment.match(self.block[at]))

    def _is_attached(self, comment: range) -> bool:
        """Returns whether a comment stands directly above a line that it could describe, or is part of a longer one."""
        below = self.block[comment.stop] if comment.stop < len(self.block) else ""
        is_above_code = any(map(str.isalnum, below)) and depth_of(below) == depth_of(self.block[comment.start])
        is_part = any(0 <= at < len(self.block) and self._is_comment(at) for at in (comment.start - 1, comment.stop))
        return is_above_code or is_part

    def _is_version_of(self, comment: range, skipped: Sequence[str]) -> bool:
        """Returns whether a comment is one of the skipped lines, reworded or commented out."""
        text, old = self.block[comment.start : comment.stop], [line for line in skipped if self.comment.match(line)]
        is_reworded = bool(old) and len(old) <= 2 * len(text) + 2 and share_kept(old, text) >= _REWRITTEN
        return is_reworded or any(likeness(a, b) >= _SUSPICIOUS_LIKENESS for a in text[:20] for b in skipped[:200])

    def _code(self, lines: Iterable[str]) -> list[str]:
        return [line for line in lines if line.strip() and not self.comment.match(line)]

    def _around_gap(self, above: Sequence[str], marker: str, below: Sequence[str], old: range) -> list[Splice]:
        """Puts new lines above and below those that a gap stands for, and indents those if the new lines wrap them."""
        kept = self.lines[old.start : old.stop]
        solid = [line for line in kept if line.strip()]
        self._refuse_lookalikes(above, solid[: len(above) + 1], old)
        self._refuse_lookalikes(below, solid[-len(below) - 1 :], old)
        above, below = (tuple(side) if trimmed(side) else () for side in (above, below))
        while above and not above[-1].strip() and (not kept or not kept[0].strip()):
            above = above[:-1]
        while below and not below[0].strip() and kept and not kept[-1].strip():
            below = below[1:]
        for new, at in ((above, old.start), (below, old.stop)):
            if self._splits_a_body(new, at):
                raise self._unplaced(trimmed(new)[0], old, is_head=at == old.stop)
        # Lines that go on with the body above them stand before its closing blank lines.
        goes_on = solid and below and depth_of(below[0]) > self._depth_at(old.stop) and not below[-1].strip()
        end = (
            old.start + max((n + 1 for n, line in enumerate(kept) if line.strip()), default=0) if goes_on else old.stop
        )
        margin = min(map(indent_of, solid), key=len, default="")
        if solid and above and depth_of(marker) > depth_of(trimmed(above)[-1]) >= depth_of(margin):
            return [
                Splice(
                    old.start, old.stop, (*above, *shifted(kept[: end - old.start], margin, indent_of(marker)), *below)
                )
            ]
        return [
            splice for splice in (Splice(old.start, old.start, above), Splice(end, old.stop, below)) if splice.lines
        ]

    def _depth_at(self, at: int) -> int:
        return next((depth_of(line) for line in self.lines[at:] if line.strip()), 0)

    def _splits_a_body(self, new: Sequence[str], at: int) -> bool:
        """Returns whether lines put before line `at` would take the rest of a body away from what it belongs to."""
        depth = self._depth_at(at)
        return any(depth_of(line) < depth for line in self._code(new))

    def _at_open_edge(self, new: tuple[str, ...], old: range, *, is_head: bool) -> list[Splice]:
        """Adds the lines beyond the outermost pair, if the file has nothing there that they could replace."""
        if not new:
            return []
        at = old.stop if is_head else old.start
        outside = self.lines[old.start : old.stop][:: -1 if is_head else 1]
        solid = [line for line in outside[: 2 * len(new) + 4] if line.strip()]
        own, first = min(depth_of(line) for line in new if line.strip()), trimmed(new)[0]
        self._refuse_lookalikes(new, solid, range(max(at - len(new), 0), min(at + len(new), len(self.lines))))
        is_lead = is_head and all(self.comment.match(line) or line.lstrip().startswith(("@", "#[")) for line in new)
        ends_here = not solid or not outside[0].strip() or depth_of(outside[0]) < own
        splits_a_body = self._splits_a_body(new, at)
        is_free = ends_here or (is_lead and not self.comment.match(outside[0]))
        if not is_free or splits_a_body or (solid and share_kept(solid[: len(new)], new) >= _REWRITTEN and not is_lead):
            raise self._unplaced(first, old, is_head=is_head)
        return [Splice(at, at, new)]

    def _refuse_lookalikes(self, new: Sequence[str], beside: Sequence[str], old: range) -> None:
        for line in new:
            if any(map(str.isalnum, line)) and any(likeness(line, other) >= _SUSPICIOUS_LIKENESS for other in beside):
                doubt = f"`{line.strip()[:80]}` may be a new line, or replace one like it"
                raise PlaceError(doubt, lines=(old.start, old.stop))

    def _unplaced(self, line: str, old: range, *, is_head: bool) -> PlaceError:
        near = (
            (max(old.stop - 5, 0), old.stop + 1) if is_head else (max(old.start - 1, 0), min(old.start + 5, old.stop))
        )
        return PlaceError(f"nothing says where `{line.strip()[:80]}` goes, or which lines it replaces", lines=near)
