"""Defines splices, which replace runs of a file's lines, and turns them into edits of its text."""

import difflib
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ampersat.chat.edits import Edit
from ampersat.errors import AmpersatError

_LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n|\Z)")


class ApplyError(AmpersatError):
    """An ApplyError says why a block cannot be applied."""


class PlaceError(ApplyError):
    """A PlaceError says why a block has no safe place. An exact edit from the model could have one.

    `lines` is the slice of the file that the block most resembles, if any.
    """

    def __init__(self, cause: str, remedy: str = "ask for an exact edit", lines: tuple[int, int] | None = None) -> None:
        super().__init__(f"{cause}; {remedy}")
        self.cause, self.remedy, self.lines = cause, remedy, lines


class AlreadyAppliedError(ApplyError):
    """The file already has the change."""


@dataclass(frozen=True)
class Splice:
    """A Splice replaces the slice `[start:end]` of a file's lines with `lines`."""

    start: int
    end: int
    lines: tuple[str, ...]


def occurrences(lines: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Returns every index at which the run of lines `wanted` starts."""
    wanted = list(wanted)
    starts = (at for at, line in enumerate(lines) if wanted and line == wanted[0])
    return [at for at in starts if list(lines[at : at + len(wanted)]) == wanted]


def spliced(lines: Sequence[str], splices: Iterable[Splice]) -> list[str]:
    result = list(lines)
    for splice in reversed(ordered(splices)):
        result[splice.start : splice.end] = splice.lines
    return result


def ordered(splices: Iterable[Splice]) -> list[Splice]:
    in_order = sorted(splices, key=lambda splice: (splice.start, splice.end))
    for before, after in itertools.pairwise(in_order):
        if after.start < before.end:
            raise PlaceError(f"two parts both change line {after.start + 1}", lines=(before.start, before.end))
    return in_order


def narrowed(lines: Sequence[str], splice: Splice) -> list[Splice]:
    """Splits a splice to leave out unchanged lines, so that their line ends, marks and cursors are kept."""
    matcher = difflib.SequenceMatcher(None, lines[splice.start : splice.end], splice.lines)
    return [
        Splice(splice.start + start, splice.start + end, splice.lines[first:last])
        for kind, start, end, first, last in matcher.get_opcodes()
        if kind != "equal"
    ]


def edits_for(text: str, splices: Iterable[Splice], *, ends_open: bool | None = None) -> list[Edit]:
    """Returns the text edits that make the splices.

    New lines end as most of the file's do. The last has no line end if it had none, unless `ends_open` says otherwise.
    """
    found = [line for line in _LINE.finditer(text) if line[0]]
    ends = Counter(line[2] for line in found if line[2])
    newline = ends.most_common(1)[0][0] if ends else "\n"
    was_open = bool(found) and not found[-1][2]
    closed = text + newline * was_open
    starts = [*(line.start() for line in found), len(closed)]
    edits: list[Edit] = []
    for splice in ordered(splices):
        edit = Edit(starts[splice.start], starts[splice.end], "".join(line + newline for line in splice.lines))
        if edits and edits[-1].end == edit.start:
            edit = Edit(edits[-1].start, edit.end, edits.pop().text + edit.text)
        edits.append(edit)
    is_open = was_open if ends_open is None else ends_open
    if not (is_open or was_open):
        return edits
    wanted = edited(closed, edits)
    return _reaching(text, edits, re.sub(r"(?:\r\n|\r|\n)\Z", "", wanted) if is_open else wanted)


def _reaching(text: str, edits: list[Edit], wanted: str) -> list[Edit]:
    """Returns the edits, with those at the end of the text redone as one so that they give `wanted`."""
    cut = len(text.rstrip("\r\n"))
    while edits and edits[-1].end >= cut:
        cut = len(text[: min(cut, edits[-1].start)].rstrip("\r\n"))
        edits = edits[:-1]
    rest = wanted[len(edited(text[:cut], edits)) :]
    return edits if rest == text[cut:] else [*edits, Edit(cut, len(text), rest)]


def edited(text: str, edits: Sequence[Edit]) -> str:
    pieces, done = [], 0
    for edit in edits:
        pieces += [text[done : edit.start], edit.text]
        done = edit.end
    return "".join([*pieces, text[done:]])
