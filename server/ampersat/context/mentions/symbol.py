"""Reads `@#name`: a definition with its comment, followed by some of the places that use it."""

import re
from dataclasses import replace

from ampersat.chat.mentions import Candidate, Mention
from ampersat.code.definitions import Overloads, dotted, find_definitions, outline_entry, unique_mention
from ampersat.code.symbol_view import SymbolView, is_ready, symbol_view
from ampersat.code.usages import SymbolUse, SymbolUses, usages
from ampersat.context.attachment import Attachment, excerpt
from ampersat.context.completion.symbols import complete_symbol, similar
from ampersat.context.kind import Kind, Location, Reading, unresolved
from ampersat.index.symbols.parsed import SECONDARY, Definition
from ampersat.notice import Fix
from ampersat.project.scope import Scope

MAX_USAGES = 8
CONTEXT_LINES = 2
MAX_FIXES = 30
_NAMED_IN_MESSAGE = 3
_LONGEST_CONTEXT_LINE = 400
_NAME = re.compile(r"[\w$~#](?:->|[\w$.:#~\\-]){0,400}(?<![.:#~>\\-])[?!=]?")


def read(mention: Mention, scope: Scope) -> Reading:
    """Looks the name up in the index. A name with several definitions, or none, gets a notice with quick fixes."""
    candidates = _candidates(mention)
    if not candidates:
        return Reading(mention.likeliest.length, "text")
    likeliest = next((c for c in candidates if c.length <= mention.likeliest.length), candidates[-1])
    if not is_ready(scope):
        return Reading(likeliest.length, "pending", about="The project is still being indexed.")
    with symbol_view(scope) as view:
        for candidate in candidates:
            if len(found := find_definitions(view, candidate.target)) > 1:
                return _ambiguous(view, candidate, found)
            if found and (reading := _read_definition(view, candidate, found[0])):
                return reading
        return _missing(view, likeliest)


def _candidates(mention: Mention) -> list[Candidate]:
    """Returns the names that the mention may mean, longest first.

    A name may run into a call, as in `@#parse(text)`. A number, as in `@#12`, is not a name.
    """
    found = [c for c in mention.candidates() if mention.quoted or _NAME.fullmatch(c.target)]
    if mention.quoted is None and (start := _NAME.match(mention.rest)):
        found += [Candidate(len("@#") + len(text), text) for text in (start[0], start[0].rstrip("?!="))]
    # A Markdown formatter escapes underscores.
    plain = {c.length: replace(c, target=c.target.replace("\\_", "_")) for c in found if not c.target.isdigit()}
    return [plain[length] for length in sorted(plain, reverse=True)]


def _read_definition(view: SymbolView, candidate: Candidate, overloads: Overloads) -> Reading | None:
    """Attaches a definition and its usages, or returns None if the definition is gone.

    The file is read and parsed again, since the index may be a moment out of date.
    """
    file, qualified = view.read(overloads[0].relpath), overloads[0].definition.qualified
    parsed = view.scope.project.catalog.parsed(file).definitions if file else ()
    definitions = [d for d in parsed if d.qualified == qualified]
    if not file or not definitions:
        return None
    used = usages(view, [replace(overloads[0], definition=d) for d in sorted(definitions, key=_is_prototype)])
    shown, count = _choose_usages(used.found)
    summary = _usage_summary(used, count)
    attachments: list[Attachment] = []
    for first, last in _merged([(d.first, d.last) for d in definitions]):
        inner = (d for d in parsed if first < d.first <= last and d.kind != "field" and d.qualified != qualified)
        attributes = (("name", qualified),) if attachments else (("name", qualified), ("usages", summary))
        attachment = excerpt(file, first, last, "definition")
        attachments.append(replace(attachment, attributes=attributes, outline=tuple(map(outline_entry, inner))))
    for usage, first, last in shown:
        where = (("in", usage.within.qualified),) if usage.within else ()
        match = () if usage.sure else (("match", "name only"),)
        attachments.append(replace(excerpt(usage.file, first, last, "usage"), attributes=(*where, *match)))
    line = min(definitions, key=_is_prototype).line
    about = f"Defined in {file.relpath}:{line}. Usages: {summary}."
    return Reading(candidate.length, attachments=tuple(attachments), location=Location(file.path, line), about=about)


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


def _fix(view: SymbolView, overloads: Overloads) -> Fix:
    text = unique_mention(view, overloads[0])
    return Fix(f"Change to {text} ({_place(overloads)})", text)


def _place(overloads: Overloads) -> str:
    return f"{overloads[0].relpath}:{overloads[0].definition.line}"


def _ambiguous(view: SymbolView, candidate: Candidate, found: list[Overloads]) -> Reading:
    fixes = [_fix(view, overloads) for overloads in found[:MAX_FIXES]]
    some = ", ".join(f"{fix.text} ({_place(m)})" for fix, m in zip(fixes[:_NAMED_IN_MESSAGE], found, strict=False))
    more = " and others" if found[_NAMED_IN_MESSAGE:] else ""
    count = len(found) if len(found) <= MAX_FIXES else f"over {MAX_FIXES}"
    message = f"{candidate.target} has {count} definitions, so none is sent; choose from {some}{more}"
    return unresolved(candidate.length, message, *fixes)


def _missing(view: SymbolView, candidate: Candidate) -> Reading:
    fixes = [_fix(view, overloads) for overloads in similar(view, dotted(candidate.target))]
    advice = f"did you mean {fixes[0].text}?" if fixes else "it is sent as plain text"
    notes = "".join(f" ({note})" for note in view.scope.project.catalog.notes)
    return unresolved(candidate.length, f"{candidate.target} is not defined in this project{notes}; {advice}", *fixes)


KIND = Kind("A definition and its usages", read, complete_symbol, rereadable=True)
