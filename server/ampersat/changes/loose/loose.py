"""Places a loose block, which is code that does not say what it replaces, by aligning it with the file.

A block is read as one run of the file's lines, unless that removes a definition which it may merely not show, or leaves
its last lines unpaired. Then it is read as whole definitions, which are aligned by name.
"""

import contextlib
import re
from collections import Counter
from collections.abc import Sequence

from ampersat.changes.gaps import is_marker
from ampersat.changes.indentation import depth_of
from ampersat.changes.loose.fragments import Fit, UnrelatedError, fit
from ampersat.changes.loose.imports import imported, is_import
from ampersat.changes.loose.keys import KEY, TABLE
from ampersat.changes.loose.members import CONTAINERS, merged, outermost
from ampersat.changes.loose.namesakes import docstring_in
from ampersat.changes.loose.resemblance import share_kept
from ampersat.changes.loose.setting import Setting
from ampersat.changes.splices import PlaceError, Splice, narrowed, spliced
from ampersat.index.symbols.parsed import Definition

_MAX_UNMARKED_LINES = 20
_ALIKE = 0.5
_LAST_STATEMENT = re.compile(r"\s*(?:return|raise)\b.*(?<![(\[{,])")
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
        # A comment of the file's own at the end is context, so the block is no mere choice of definitions.
        last = next((line for line in reversed(block) if line.strip() and not is_marker(line)), "")
        if setting.comment.match(last) and last in setting.lines:
            raise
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
    found = _pinned(block, setting, _with_context(block, setting.lines, replaced))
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


def _with_context(block: Sequence[str], lines: Sequence[str], replaced: tuple[int, int]) -> tuple[int, int]:
    """Widens a slice by the lines above it with which the block starts, and those below it with which it ends."""
    start, end = replaced
    new, old = ([line.strip() for line in side] for side in (block, lines))

    def is_context(text: Sequence[str], there: Sequence[str], own: Sequence[str]) -> bool:
        return text == there != own and any(map(str.isalnum, "".join(text)))

    sizes = range(1, min(len(new), _MAX_UNMARKED_LINES))
    above = (n for n in sizes if n <= start and is_context(new[:n], old[start - n : start], old[start : start + n]))
    below = (n for n in sizes if is_context(new[-n:], old[end : end + n], old[max(end - n, 0) : end]))
    return start - max(above, default=0), end + max(below, default=0)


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
    _refuse_uncertain_end(found, block, setting)
    _refuse_second_definition(found.splices, block, setting)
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


def _refuse_uncertain_end(found: Fit, block: Sequence[str], setting: Setting) -> None:
    """Raises PlaceError if the block's last line is unchanged, and may be its true end rather than context."""
    lines, first, last = setting.lines, found.splices[0].start, max(found.anchors | found.revised)
    end = max((at for at, line in enumerate(block) if setting.is_code(line)), default=-1)
    if last not in found.anchors or block[end].strip() != lines[last].strip():
        return
    # Where no bracket closes a function, its text may end at any `return`. Blank lines that the file lacks say so too.
    is_set_off = not any(map(str.strip, block[end + 1 : end + 3])) and len(block) > end + 2
    for shown in (d for d in setting.definitions if d.kind not in CONTAINERS and first < d.line <= last + 1 < d.last):
        is_open = depth_of(lines[shown.last - 1]) > depth_of(lines[shown.line - 1])
        may_be_whole = (is_set_off and lines[last + 1].strip()) or (first >= shown.first - 1 and end == len(block) - 1)
        if is_open and may_be_whole and _LAST_STATEMENT.fullmatch(lines[last]):
            raise PlaceError(f"the block may be all of {shown.name}, or only its start", lines=(first, shown.last))
    # A block with no context above it is what replaces some lines, and its length says how many only if none is added.
    starts_changed = setting.is_code(block[0]) and first and block[0].strip() != lines[first].strip()
    is_whole = any(first < d.line and last == d.last - 1 for d in setting.definitions)
    is_resized = any(len(splice.lines) != splice.end - splice.start for splice in found.splices)
    if starts_changed and is_resized and end == len(block) - 1 and not is_whole:
        raise PlaceError("nothing says where the lines that the block replaces end", lines=(first, last + 1))


def _refuse_second_definition(splices: Sequence[Splice], block: Sequence[str], setting: Setting) -> None:
    """Raises PlaceError if the block's version of a definition would stand beside the file's, not in its place."""
    shown = Counter(map(str.strip, block))
    heads = {(d.qualified, setting.lines[d.line - 1].strip()): d for d in setting.definitions}
    if not any(shown[head] == 1 for _, head in heads):
        return
    after = spliced(setting.lines, splices)
    old, new = (
        Counter((d.qualified, lines[d.line - 1].strip()) for d in found)
        for lines, found in ((setting.lines, setting.definitions), (after, setting.outline(after)))
    )
    for key, definition in heads.items():
        if shown[key[1]] == old[key] == 1 < new[key]:
            doubt = f"the result would define {definition.name} twice"
            raise PlaceError(doubt, lines=(definition.first - 1, definition.last))


def _is_one_run(found: Fit, block: Sequence[str], setting: Setting) -> bool:
    """Returns whether a block is surely no choice of definitions: it cuts through one, or shows unchanged ones."""
    lines, paired = setting.lines, sorted(found.anchors | found.revised)
    solid = [at for at, line in enumerate(lines) if line.strip()]
    bodies = [d for d in setting.definitions if d.line < d.last and d.kind not in CONTAINERS]
    if any(d.line <= paired[0] < d.last or d.first - 1 <= paired[-1] < d.last - 1 for d in bodies):
        return True
    unanchored = set(solid) - found.anchors
    unchanged = [d for d in setting.definitions if unanchored.isdisjoint(range(d.line - 1, d.last))]
    is_framed = all(any(d.first - 1 <= at < d.last for d in unchanged) for at in (paired[0], paired[-1]))
    if is_framed or setting.comment.match(lines[paired[-1]]):
        return True
    has_context = any(d in bodies for d in unchanged)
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
