"""Places a loose block, which is code that does not say what it replaces, by aligning it with the file.

A block is read as one run of the file's lines, unless that removes a definition which it may merely not show, or leaves
its last lines unpaired. Then it is read as whole definitions, which are aligned by name.
"""

import contextlib
from collections.abc import Sequence

from ampersat.changes.fragments import Fit, UnrelatedError, fit
from ampersat.changes.imports import imported, is_import
from ampersat.changes.keys import KEY, TABLE
from ampersat.changes.members import CONTAINERS, merged, outermost
from ampersat.changes.namesakes import docstring_in
from ampersat.changes.resemblance import share_kept
from ampersat.changes.setting import Setting
from ampersat.changes.splices import PlaceError, Splice, narrowed, spliced
from ampersat.index.symbols.parsed import Definition

_MAX_UNMARKED_LINES = 20
_ALIKE = 0.5
_LISTS = ("ignore", ".gitattributes", "requirements.txt")


def place_block(block: Sequence[str], setting: Setting) -> list[Splice]:
    """Returns a splice for each part of the file that the block shows. Raises PlaceError if it has no safe place."""
    if not any(map(str.strip, setting.lines)):
        return [Splice(0, len(setting.lines), tuple(block))]
    if setting.replaced and (splices := _in_place_of(block, setting, setting.replaced)):
        return splices
    refusal: PlaceError = UnrelatedError()
    as_run = None
    try:
        as_run = _as_run(block, setting)
        # Imports above a definition belong with the file's imports, not above that definition.
        is_below_imports = any(d.first - 1 <= as_run.splices[0].start for d in setting.definitions)
        if as_run.has_tail and (as_run.has_head or not (is_below_imports and any(map(is_import, block)))):
            return as_run.splices
    except PlaceError as error:
        refusal = error
    try:
        return merged(setting.excerpt(block), setting)
    except UnrelatedError:
        if splices := as_run.splices if as_run else _without_context(block, setting, refusal):
            return splices
        raise refusal from None


def _without_context(block: Sequence[str], setting: Setting, refusal: PlaceError) -> list[Splice] | None:
    """Places a block that aligns nowhere: over the lines asked about if it is like them, or with lines of its kind."""
    lines, is_unrelated = setting.lines, isinstance(refusal, UnrelatedError)
    if setting.asked and is_unrelated:
        asked = lines[slice(*setting.asked)]
        if min(share_kept(asked, block), share_kept(block, asked)) >= _ALIKE:
            return _pinned(block, setting, setting.asked).splices
    new = [line for line in block if setting.is_code(line) and line not in lines]
    if setting.is_named and setting.says_added and all(map(is_import, new)):
        return [imported(line, setting) for line in new]
    if setting.is_named and is_unrelated and setting.relpath.endswith(_LISTS):
        return [Splice(len(lines), len(lines), tuple(line for line in block if line not in lines))]
    return None


def _pinned(block: Sequence[str], setting: Setting, lines: tuple[int, int]) -> Fit:
    start, end = (min(at, len(setting.lines)) for at in lines)
    solid = [at for at in range(start, end) if setting.lines[at].strip()] or [start, end - 1]
    return fit(setting.stretches(block, range(solid[0], solid[-1] + 1), is_pinned=True))


def _in_place_of(block: Sequence[str], setting: Setting, replaced: tuple[int, int]) -> list[Splice] | None:
    """Puts the block in place of those lines, unless it shows others too, or only some of their definitions."""
    found = _pinned(block, setting, replaced)
    with contextlib.suppress(PlaceError):
        free = fit(setting.stretches(block), replaced)
        if len(free.anchors) > len(found.anchors) and not free.anchors.isdisjoint(
            range(replaced[0] - 1, replaced[1] + 1)
        ):
            return None
    inside = outermost([d for d in setting.definitions if replaced[0] < d.line and d.last <= replaced[1]])
    lost = [d for d in _lost(found.splices, setting) if d.line < d.last and not setting.says_removed(d.name)]
    is_rest = any(d not in lost for d in inside) and not setting.says_whole_file
    return None if lost and is_rest else found.splices


def _lost(splices: Sequence[Splice], setting: Setting) -> list[Definition]:
    """Returns the definitions that the splices remove or rename."""
    removed = _removed(splices, setting)
    if not (touched := [d for d in setting.definitions if d.line - 1 in removed]):
        return []
    after = {d.qualified for d in setting.outline(spliced(setting.lines, splices))}
    return outermost([d for d in touched if d.qualified not in after])


def _removed(splices: Sequence[Splice], setting: Setting) -> set[int]:
    fine = (part for splice in splices for part in narrowed(setting.lines, splice))
    return {at for part in fine for at in range(part.start, part.end)}


def _as_run(block: Sequence[str], setting: Setting) -> Fit:
    """Aligns the block as one run. Raises PlaceError if that removes what the block may merely not show."""
    found, lines = fit(setting.stretches(block), setting.cited), setting.lines
    first, last = min(found.anchors | found.revised), max(found.anchors | found.revised)
    for part in (part for splice in found.splices for part in narrowed(lines, splice)):
        if part.end - part.start > len(part.lines) + max(_MAX_UNMARKED_LINES, len(block)):
            doubt = f"the block would remove lines {part.start + 1}-{part.end}, which it may merely not show"
            raise PlaceError(doubt, lines=(part.start, part.end))
    lost, undocumented = _lost(found.splices, setting), _undocumented(found.splices, setting)
    is_one_run = bool(lost or undocumented) and _is_one_run(found, block, setting)
    for gone in lost:
        is_cut_through = gone.first - 1 <= last < gone.last - 1 or gone.line <= first < gone.last
        is_enclosed = first < gone.first - 1 and last >= gone.last
        is_sure = is_one_run and gone.kind not in (KEY, TABLE) and (is_cut_through or is_enclosed)
        if not (is_sure or setting.says_removed(gone.name)):
            doubt = f"the block leaves out {gone.name}, which may or may not mean to remove it"
            raise PlaceError(doubt, lines=(gone.first - 1, gone.last))
    if undocumented and not (is_one_run or setting.says_removed("docstring")):
        doubt = f"the block leaves out the docstring of {undocumented.name}, which may or may not mean to remove it"
        raise PlaceError(doubt, lines=(undocumented.first - 1, undocumented.last))
    return found


def _is_one_run(found: Fit, block: Sequence[str], setting: Setting) -> bool:
    """Returns whether a block is surely no choice of definitions: it is cut through one, or it is the whole file."""
    lines, paired = setting.lines, sorted(found.anchors | found.revised)
    solid = [at for at, line in enumerate(lines) if line.strip()]
    bodies = [d for d in setting.definitions if d.line < d.last and d.kind not in CONTAINERS]
    if any(d.line <= paired[0] < d.last or d.first - 1 <= paired[-1] < d.last - 1 for d in bodies):
        return True
    has_context = any(found.anchors >= {at for at in range(d.line - 1, d.last) if lines[at].strip()} for d in bodies)
    is_whole_file = paired[0] <= solid[0] + 1 and paired[-1] >= solid[-1] and 2 * len(paired) > len(solid)
    return (has_context and is_whole_file) or not setting.excerpt(block)


def _undocumented(splices: Sequence[Splice], setting: Setting) -> Definition | None:
    """Returns a definition that the splices keep without its docstring."""
    removed = _removed(splices, setting)
    for old in (
        d for d in setting.definitions if d.line in removed and docstring_in(setting.lines[d.line - 1 : d.last])
    ):
        after = spliced(setting.lines, splices)
        kept = [d for d in setting.outline(after) if d.qualified == old.qualified]
        if kept and not any(docstring_in(after[d.line - 1 : d.last]) for d in kept):
            return old
    return None
