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


@dataclass(frozen=True)
class Splice:
    """A Splice replaces the slice `[start:end]` of a file's lines with `lines`."""

    start: int
    end: int
    lines: tuple[str, ...]


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def shifted(lines: Iterable[str], old: str, new: str) -> tuple[str, ...]:
    """Replaces the indent `old` with `new` in each line. A line without it, as in a long string, stays as it is."""
    return tuple(new + line[len(old) :] if line.strip() and line.startswith(old) else line for line in lines)


def aligned(block: Sequence[str], line: str) -> tuple[str, ...]:
    """Re-indents a block to start at the indent of `line`. Its later lines may be indented less than its first."""
    indents = [indent_of(text) for text in block if text.strip()]
    margin = min(indents, key=len)
    return shifted(block, margin, indent_of(line).removesuffix(indents[0][len(margin) :]))


def similarity(old: Sequence[str], new: Sequence[str]) -> float:
    """Returns the share of lines that both sides have, ignoring spacing."""
    before, after = (list(filter(None, map(str.strip, side))) for side in (old, new))
    return difflib.SequenceMatcher(None, before, after).ratio()


def ordered(splices: Iterable[Splice]) -> list[Splice]:
    in_order = sorted(splices, key=lambda splice: (splice.start, splice.end))
    for before, after in itertools.pairwise(in_order):
        if after.start < before.end:
            raise ApplyError(f"the place is ambiguous: two parts both change line {after.start + 1}; ask for one diff")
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
