"""Aligns one definition of a block with the file's definition of the same name."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace

from ampersat.changes.gaps import is_marker
from ampersat.changes.indentation import depth_of, fitted, trimmed
from ampersat.changes.loose.fragments import fit
from ampersat.changes.loose.resemblance import is_revision, share_kept
from ampersat.changes.loose.setting import Setting
from ampersat.changes.splices import PlaceError, Splice
from ampersat.index.symbols.parsed import Definition

_ENDS_A_BODY = re.compile(r"\s*(?:(?:return|raise|yield|pass|end)\b|[)\]}])")
_DOCSTRING = re.compile(r"""\s*r?("{3}|'{3})""")
_REWRITTEN = 0.5


def indented(block: Sequence[str], new: Definition, beside: Definition, setting: Setting) -> tuple[str, ...]:
    """Returns the lines of the block's definition `new`, indented as one of the file's is."""
    return fitted(block[new.first - 1 : new.last], setting.lines, [(new.line - new.first, beside.line - 1)])


def in_place_of(old: Definition, new: Definition, block: Sequence[str], setting: Setting) -> list[Splice]:
    """Returns the splices that make `old` into `new`.

    Models leave out a definition's comment, decorators and docstring without meaning to remove them, so those stay.
    """
    text, lines = indented(block, new, old, setting), trimmed(setting.lines[old.line - 1 : old.last])
    leads = setting.lines[old.first - 1 : old.line - 1], text[: new.line - new.first]
    (old_comment, old_marks), (comment, marks) = (_comment_and_marks(lead, setting) for lead in leads)
    comment = () if set(comment) <= set(old_comment) else comment
    body = list(trimmed(text[new.line - new.first :]))
    start = _end_of_header(body)
    if not docstring_in(body) and not any(map(is_marker, body[start : start + 1])):
        body[start:start] = docstring_in(lines)
    within = range(old.line - 1, old.line - 1 + len(lines))
    found = fit(setting.stretches(body, within, is_pinned=True))
    splices, last = found.splices, max(found.anchors | found.revised, default=within.start)
    if splices[-1].end == within.stop > last + 1 and not _has_ending(body):
        # Nothing marks the end of this definition, so the block may show only its start, such as a new guard.
        if is_revision(body[-1], setting.lines, last):
            splices = [*splices[:-1], replace(splices[-1], end=last + 1)]
        elif (
            _ENDS_A_BODY.match(body[-1]) or share_kept(setting.lines[last + 1 : within.stop], body[start:]) < _REWRITTEN
        ):
            raise PlaceError(f"the block may be all of {old.name}, or only its start", lines=(old.first - 1, old.last))
    return [Splice(old.first - 1, old.line - 1, (*(comment or old_comment), *(marks or old_marks))), *splices]


def docstring_in(definition: Sequence[str]) -> Sequence[str]:
    """Returns the lines of a Python definition's docstring, if it has one."""
    body = definition[_end_of_header(definition) :]
    if not (body and (quotes := _DOCSTRING.match(body[0]))):
        return ()
    counts = itertools.accumulate(line.count(quotes[1]) for line in body)
    return body[: next((n + 1 for n, count in enumerate(counts) if count >= 2), 0)]


def _end_of_header(definition: Sequence[str]) -> int:
    return next((n + 1 for n, line in enumerate(definition) if line.rstrip().endswith(":")), len(definition))


def _comment_and_marks(lead: Sequence[str], setting: Setting) -> tuple[Sequence[str], Sequence[str]]:
    lead = [line for line in lead if not is_marker(line)]
    length = next((at for at, line in enumerate(lead) if setting.is_code(line)), len(lead))
    return lead[:length], lead[length:]


def _has_ending(definition: Sequence[str]) -> bool:
    """Returns whether the last statement of the body's own level is one after which nothing could follow."""
    depths = [depth_of(line) for line in definition if line.strip()]
    own = min((depth for depth in depths if depth > depths[0]), default=depths[0])
    last = definition[-1]
    if last.strip()[0] in ")]}" and depth_of(last) == own > depths[0]:
        last = next(line for line in reversed(definition[:-1]) if line.strip() and depth_of(line) <= own)
    return len(depths) == 1 or (bool(_ENDS_A_BODY.match(last)) and depth_of(last) <= own)
