"""Replaces a file's definitions with those of the same names in a block. What the block leaves out stays."""

import re
from collections.abc import Sequence

from ampersat.changes.splices import ApplyError, Splice, indent_of, shifted, similarity
from ampersat.index.symbols.parsed import SECONDARY, TYPES, Definition

_IMPORT = re.compile(r"(?:import|from \S+ import|use|using|#include)\s[^({]*(?:[({].*[)}].*)?")
_COMMENT = re.compile(r"\s*(?:#(?![\[!])|//|/\*|\*|--)")
_CLEAR_LEAD = 0.4


class _UnplacedError(Exception):
    """The block holds something for which definitions give no place."""


def merged(
    lines: Sequence[str],
    ours: Sequence[Definition],
    block: Sequence[str],
    theirs: Sequence[Definition],
    *,
    may_append: bool = False,
    within: str = "",
) -> list[Splice]:
    """Returns the splices that merge the block's definitions (`theirs`) into the file's (`ours`).

    The result is empty unless every line of the block has a place. `within` is a class that was put around the block.
    """
    merge = _Merge(lines, ours, block, theirs, within)
    tops = _outermost(theirs)
    top_level = _outermost(ours)
    try:
        loose = _loose(block, tops, 1 if within else 0, len(block) - bool(within))
        imports = _imports(lines, loose, top_level[0].first - 1)
        are_free = all(d.kind in (*TYPES, "function") and not re.search(r"\((?:self|cls)\b", d.signature) for d in tops)
        last = top_level[-1] if may_append and are_free else None
        return [*imports, *merge.siblings(tops, last)] if tops else []
    except _UnplacedError:
        return []


class _Merge:
    def __init__(
        self,
        lines: Sequence[str],
        ours: Sequence[Definition],
        block: Sequence[str],
        theirs: Sequence[Definition],
        within: str,
    ) -> None:
        self._lines, self._ours, self._block, self._theirs, self._within = lines, ours, block, theirs, within

    def siblings(self, definitions: Sequence[Definition], otherwise_after: Definition | None) -> list[Splice]:
        """Replaces each definition that the file has, and puts a new one beside the block's nearest known one."""
        namesakes = [self._namesake(definition) for definition in definitions]
        splices = []
        for index, (new, old) in enumerate(zip(definitions, namesakes, strict=True)):
            after = next(filter(None, reversed(namesakes[:index])), None)
            before = next(filter(None, namesakes[index:]), None)
            if old:
                splices += self._replaced(old, new)
            elif before and not after:
                text = (*self._text(new, before), *_gap(self._block[new.last :]))
                splices.append(Splice(before.first - 1, before.first - 1, text))
            elif after := after or otherwise_after:
                gap = _gap(self._block[: new.first - 1][::-1]) if index else _gap(self._lines[: after.first - 1][::-1])
                splices.append(
                    Splice(after.last, after.last, (*(gap if index else gap or [""]), *self._text(new, after)))
                )
            else:
                raise _UnplacedError
        return splices

    def _namesake(self, new: Definition) -> Definition | None:
        name = new.qualified.removeprefix(f"{self._within}.")
        found = [d for d in self._ours if d.has_name(name) and (d.kind in SECONDARY) == (new.kind in SECONDARY)]
        if len(found) > 1:
            found = [d for d in found if d.signature == new.signature] or found
        if len(found) > 1:
            text = self._block[new.line - 1 : new.last]
            scores = [similarity(self._lines[d.line - 1 : d.last], text) for d in found]
            found = [d for d, score in zip(found, scores, strict=True) if score > max(scores) - _CLEAR_LEAD]
        if len(found) > 1:
            places = ", ".join(str(definition.line) for definition in found[:5])
            raise ApplyError(f"the place is ambiguous: {name} is defined at lines {places}; ask for a diff")
        return found[0] if found else None

    def _replaced(self, old: Definition, new: Definition) -> list[Splice]:
        members, given = _members(self._ours, old), _members(self._theirs, new)
        is_container = old.kind in (*TYPES, "extension", "module", "section")
        if is_container and {d.name for d in members} - {d.name for d in given}:
            known = set(map(str.strip, self._lines[old.first - 1 : old.last]))
            if not given or any(
                line.strip() not in known for line in _loose(self._block, given, new.first - 1, new.last)
            ):
                raise _UnplacedError
            return self.siblings(given, members[-1])
        text = self._text(new, old)
        ending = self._lines[old.last - 1]
        if text[-1] != ending and text[-1] in self._lines[old.line - 1 : old.last]:
            doubt = f"the block may end {old.qualified} earlier, or show only its start"
            raise ApplyError(f"the place is ambiguous: {doubt}; ask for a diff")
        # Models leave out the comment and the decorators above a definition without meaning to remove them.
        leads = self._lines[old.first - 1 : old.line - 1], text[: new.line - new.first]
        (old_comment, old_marks), (comment, marks) = map(_comment_and_marks, leads)
        body = text[new.line - new.first :]
        return [Splice(old.first - 1, old.last, (*(comment or old_comment), *(marks or old_marks), *body))]

    def _text(self, new: Definition, beside: Definition) -> tuple[str, ...]:
        indents = indent_of(self._block[new.line - 1]), indent_of(self._lines[beside.line - 1])
        return shifted(self._block[new.first - 1 : new.last], *indents)


def _outermost(definitions: Sequence[Definition]) -> list[Definition]:
    found: list[Definition] = []
    for definition in definitions:
        if not found or definition.first > found[-1].last:
            found.append(definition)
    return found


def _members(definitions: Sequence[Definition], outer: Definition) -> list[Definition]:
    return _outermost([d for d in definitions if outer.line < d.line and d.last <= outer.last])


def _loose(block: Sequence[str], definitions: Sequence[Definition], start: int, end: int) -> list[str]:
    """Returns the lines of `block[start:end]` that belong to none of the definitions."""
    held = {at for definition in definitions for at in range(definition.first - 1, definition.last)}
    return [block[at] for at in range(start, end) if at not in held and block[at].strip()]


def _imports(lines: Sequence[str], loose: Sequence[str], first_definition: int) -> list[Splice]:
    """Adds new one-line imports after the file's last. Any other loose line must be in the file already."""
    known = set(map(str.rstrip, lines))
    new = [line for line in loose if line.rstrip() not in known]
    if not all(map(_IMPORT.fullmatch, new)):
        raise _UnplacedError
    if not new:
        return []
    if found := [at + 1 for at, line in enumerate(lines[:first_definition]) if _IMPORT.fullmatch(line)]:
        return [Splice(found[-1], found[-1], tuple(new))]
    return [Splice(first_definition, first_definition, (*new, ""))]


def _comment_and_marks(lead: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    length = next((at for at, line in enumerate(lead) if not _COMMENT.match(line)), len(lead))
    return lead[:length], lead[length:]


def _gap(lines: Sequence[str]) -> list[str]:
    """Returns the blank lines with which `lines` start."""
    return [""] * next((at for at, line in enumerate(lines) if line.strip()), 0)
