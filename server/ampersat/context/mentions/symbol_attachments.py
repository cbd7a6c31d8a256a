"""Turns a definition and its usages into what `@#name` sends."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ampersat.chat.mentions import Candidate
from ampersat.code.definitions import (
    Overloads,
    outline_entry,
)
from ampersat.code.symbol_view import SymbolView
from ampersat.code.usages import SymbolUse, SymbolUses
from ampersat.context.attachment import Attachment, excerpt
from ampersat.context.kind import Location, Reading
from ampersat.index.symbols.parsed import SECONDARY, Definition
from ampersat.workspace.files import File

MAX_USAGES = 8
CONTEXT_LINES = 2
_LONGEST_CONTEXT_LINE = 400


@dataclass(frozen=True)
class DefinitionSource:
    """A definition's `overloads` as they are in `file` now, among all that the file defines."""

    file: File
    overloads: Overloads
    all: tuple[Definition, ...]


def source_of(view: SymbolView, overloads: Overloads) -> DefinitionSource | None:
    """Reads and parses a definition's file again, since the index may be out of date. Returns None if it is gone."""
    file, qualified = view.read(overloads[0].relpath), overloads[0].definition.qualified
    parsed = view.scope.project.catalog.parser.parsed(file).definitions if file else ()
    same = sorted((d for d in parsed if d.qualified == qualified), key=_is_prototype)
    return (
        DefinitionSource(file, [replace(overloads[0], definition=d) for d in same], parsed) if file and same else None
    )


def reading_of(candidate: Candidate, sources: list[DefinitionSource], used: SymbolUses) -> Reading:
    """Attaches a definition and its usages."""
    shown, count = _choose_usages(used.found)
    summary = _usage_summary(used, count)
    attachments = [attachment for source in sources for attachment in _attachments(source)]
    attachments[0] = replace(attachments[0], attributes=(*attachments[0].attributes, ("usages", summary)))
    for usage, first, last in shown:
        where = (("in", usage.within.qualified),) if usage.within else ()
        match = () if usage.sure else (("match", "name only"),)
        attachments.append(replace(excerpt(usage.file, first, last, "usage"), attributes=(*where, *match)))
    file, line = sources[0].file, sources[0].overloads[0].definition.line
    about = f"Defined in {file.relpath}:{line}{f' of {file.library}' if file.library else ''}. Usages: {summary}."
    return Reading(candidate.length, attachments=tuple(attachments), location=Location(file.path, line), about=about)


def _attachments(source: DefinitionSource) -> Iterator[Attachment]:
    qualified = source.overloads[0].definition.qualified
    for first, last in _merged([(d.first, d.last) for d in source.all if d.qualified == qualified]):
        inner = (d for d in source.all if first < d.first <= last and d.kind != "field" and d.qualified != qualified)
        attachment = excerpt(source.file, first, last, "definition")
        attributes = (*attachment.attributes, ("name", qualified))
        yield replace(attachment, attributes=attributes, outline=tuple(map(outline_entry, inner)))


def _is_prototype(definition: Definition) -> bool:
    return definition.kind in SECONDARY


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Merges line ranges that are close together, so that consecutive overloads are sent as one attachment."""
    joined: list[tuple[int, int]] = []
    for first, last in spans:
        if joined and first <= joined[-1][1] + 3:
            joined[-1] = joined[-1][0], max(last, joined[-1][1])
        else:
            joined.append((first, last))
    return joined


def _choose_usages(found: tuple[SymbolUse, ...]) -> tuple[list[tuple[SymbolUse, int, int]], int]:
    """Returns the usages to send with their line ranges, and how many usages those hold. No line is sent twice."""
    shown: list[tuple[SymbolUse, int, int]] = []
    taken: set[tuple[str, int]] = set()
    for usage in found:
        if len(shown) < MAX_USAGES and (usage.file.relpath, usage.line) not in taken:
            first, last = _context_edge(usage, -1, taken), _context_edge(usage, 1, taken)
            taken.update((usage.file.relpath, line) for line in range(first, last + 1))
            shown.append((usage, first, last))
    return shown, sum((usage.file.relpath, usage.line) in taken for usage in found)


def _context_edge(usage: SymbolUse, step: int, taken: set[tuple[str, int]]) -> int:
    """Returns the furthest line of context above a usage (`step` is -1) or below it (`step` is 1).

    Context stops at a blank, very long or `taken` line, and at the ends of the function around the usage.
    """
    lines, within = usage.file.lines, usage.within
    first, last = (within.first, within.last) if within and within.first <= usage.line else (1, len(lines))
    edge = usage.line
    for line in range(edge + step, edge + step * (CONTEXT_LINES + 1), step):
        if not first <= line <= min(last, len(lines)) or (usage.file.relpath, line) in taken:
            break
        if not 0 < len(lines[line - 1].strip()) <= _LONGEST_CONTEXT_LINE:
            break
        edge = line
    return edge


def _usage_summary(used: SymbolUses, shown: int) -> str:
    if not used.found and not used.unread:
        return "none found"
    files = len({usage.file.relpath for usage in used.found})
    summary = f"{shown} shown of {len(used.found)} in {files} file{'s' * (files != 1)}"
    return f"{summary}; up to {used.unread} more files have it" if used.unread else summary
