"""Finds where a plain code block belongs: it is the whole file, some definitions, or lines between known ones."""

import difflib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ampersat.changes.definitions import merged
from ampersat.changes.splices import ApplyError, Splice, aligned, indent_of, similarity
from ampersat.index.symbols.parsed import Definition

Outline = Callable[[Sequence[str]], Sequence[Definition]]

_KEPT = 0.6
_MAX_ANCHORS = 20


@dataclass(frozen=True)
class Hints:
    """Hints are what the chat says about a block's place.

    `named` says that the reply names this file. `lines` are those that the block says it stands for, and `mentioned`
    those that the user asked about. Both are slices.
    """

    named: bool = False
    lines: tuple[int, int] | None = None
    mentioned: tuple[int, int] | None = None


def place_block(lines: Sequence[str], block: Sequence[str], outline: Outline, hints: Hints) -> list[Splice]:
    whole = Splice(0, len(lines), tuple(block))
    if not any(map(str.strip, lines)):
        return [whole]
    if hints.lines and hints.lines[1] <= len(lines):
        return [_over(lines, block, *hints.lines)]
    if _is_whole_file(lines, block):
        return [whole]
    if splices := _as_definitions(lines, block, outline, hints) or _between_known_lines(lines, block):
        return splices
    if hints.mentioned and _alike(lines[slice(*hints.mentioned)], block):
        return [_over(lines, block, *hints.mentioned)]
    raise ApplyError("the place is ambiguous: nothing in the block says which lines it replaces; ask for a diff")


def _solid(lines: Sequence[str]) -> list[str]:
    return [line.rstrip() for line in lines if line.strip()]


def _is_whole_file(lines: Sequence[str], block: Sequence[str]) -> bool:
    """Returns whether the block keeps most of the file, and is not an excerpt that leaves out the top or the bottom."""
    old, new = _solid(lines), _solid(block)
    runs = difflib.SequenceMatcher(None, old, new).get_matching_blocks()[:-1]
    if sum(run.size for run in runs) < len(old) * _KEPT:
        return False
    first, last = runs[0], runs[-1]
    return first.a <= first.b and len(old) - last.a <= len(new) - last.b


def _as_definitions(lines: Sequence[str], block: Sequence[str], outline: Outline, hints: Hints) -> list[Splice]:
    if not (ours := outline(lines)):
        return []
    indent = indent_of(_solid(block)[0])
    flush = aligned(block, "")
    if splices := merged(lines, ours, flush, outline(flush), may_append=hints.named and not indent):
        return splices
    # In most languages a method is none without a class around it.
    wrapped = ("class Block {", *flush, "}")
    members = [member for member in outline(wrapped) if member.parent]
    return merged(lines, ours, wrapped, members, within="Block")


def _between_known_lines(lines: Sequence[str], block: Sequence[str]) -> list[Splice]:
    """Places a block that starts and ends with lines that the file has, and keeps most of what lies between them."""
    new = [line.strip() for line in _solid(block)]
    starts = [at for at, line in enumerate(lines) if line.strip() == new[0]]
    if len(new) < 2 or len(starts) > _MAX_ANCHORS:
        return []
    fitting = []
    for start in starts:
        last = aligned(_solid(block), lines[start])[-1]
        later = range(start + 1, min(len(lines), start + 2 * len(block) + 2))
        spans = [(start, at + 1) for at in later if lines[at].rstrip() == last][:_MAX_ANCHORS]
        scored = sorted((similarity(lines[slice(*span)], new), span) for span in spans)
        is_tied = len(scored) > 1 and scored[-1][0] == scored[-2][0]
        fitting += [span for score, span in scored[-1 - is_tied :] if score >= _KEPT]
    return [_over(lines, block, *fitting[0])] if len(fitting) == 1 else []


def _alike(old: Sequence[str], new: Sequence[str]) -> bool:
    before, after = (re.findall(r"\w+|\S", "\n".join(side)) for side in (old, new))
    return difflib.SequenceMatcher(None, before, after).ratio() >= _KEPT


def _over(lines: Sequence[str], block: Sequence[str], start: int, end: int) -> Splice:
    """Returns a splice that puts the block in place of those lines, at their indent. Blank edge lines stay."""
    solid = [at for at in range(start, end) if lines[at].strip()]
    if not solid:
        return Splice(start, end, tuple(block))
    return Splice(solid[0], solid[-1] + 1, aligned(block, lines[solid[0]]))
