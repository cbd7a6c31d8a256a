"""`@#name`: a definition with its comment, then some of the places that use it."""

import re
from dataclasses import replace

from ampersat.chat.mentions import Candidate, Mention
from ampersat.code.definitions import Overloads, dotted, find_definitions, outline_entry, spelling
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
            if found and (reading := _sent(view, candidate, found[0])):
                return reading
        return _missing(view, likeliest)


def _candidates(mention: Mention) -> list[Candidate]:
    """Longest first. A name may run into a call, as in `@#parse(text)`, and a number such as `@#12` is none."""
    found = [c for c in mention.candidates() if mention.quoted or _NAME.fullmatch(c.target)]
    if mention.quoted is None and (start := _NAME.match(mention.rest)):
        found += [Candidate(len("@#") + len(text), text) for text in (start[0], start[0].rstrip("?!="))]
    # A Markdown formatter escapes underscores.
    plain = {c.length: replace(c, target=c.target.replace("\\_", "_")) for c in found if not c.target.isdigit()}
    return [plain[length] for length in sorted(plain, reverse=True)]


def _sent(view: SymbolView, candidate: Candidate, meaning: Overloads) -> Reading | None:
    """The file is read and parsed afresh, since the index may be a moment behind it."""
    file, qualified = view.read(meaning[0].relpath), meaning[0].definition.qualified
    parsed = view.scope.project.catalog.parsed(file).definitions if file else ()
    definitions = [d for d in parsed if d.qualified == qualified]
    if not file or not definitions:
        return None
    used = usages(view, [replace(meaning[0], definition=d) for d in sorted(definitions, key=_is_prototype)])
    shown, count = _shown(used.found)
    counted = _counted(used, count)
    sent: list[Attachment] = []
    for first, last in _joined([(d.first, d.last) for d in definitions]):
        inner = (d for d in parsed if first < d.first <= last and d.kind != "field" and d.qualified != qualified)
        attributes = (("name", qualified),) if sent else (("name", qualified), ("usages", counted))
        attachment = excerpt(file, first, last, "definition")
        sent.append(replace(attachment, attributes=attributes, outline=tuple(map(outline_entry, inner))))
    for usage, first, last in shown:
        where = (("in", usage.within.qualified),) if usage.within else ()
        doubt = () if usage.sure else (("match", "name only"),)
        sent.append(replace(excerpt(usage.file, first, last, "usage"), attributes=(*where, *doubt)))
    line = min(definitions, key=_is_prototype).line
    about = f"Defined in {file.relpath}:{line}. Usages: {counted}."
    return Reading(candidate.length, attachments=tuple(sent), location=Location(file.path, line), about=about)


def _is_prototype(definition: Definition) -> bool:
    return definition.kind in SECONDARY


def _joined(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Overloads that follow each other go as one."""
    joined: list[tuple[int, int]] = []
    for first, last in spans:
        if joined and first <= joined[-1][1] + 3:
            joined[-1] = joined[-1][0], max(last, joined[-1][1])
        else:
            joined.append((first, last))
    return joined


def _shown(found: tuple[SymbolUse, ...]) -> tuple[list[tuple[SymbolUse, int, int]], int]:
    """The lines to send for each chosen usage, and how many usages they hold. No line goes twice."""
    shown: list[tuple[SymbolUse, int, int]] = []
    taken: set[tuple[str, int]] = set()
    for usage in found:
        if len(shown) < MAX_USAGES and (usage.file.relpath, usage.line) not in taken:
            first, last = _edge(usage, -1, taken), _edge(usage, 1, taken)
            taken.update((usage.file.relpath, line) for line in range(first, last + 1))
            shown.append((usage, first, last))
    return shown, sum((usage.file.relpath, usage.line) in taken for usage in found)


def _edge(usage: SymbolUse, step: int, taken: set[tuple[str, int]]) -> int:
    """Context stops at a blank line, and at the ends of the function around the usage."""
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


def _counted(used: SymbolUses, shown: int) -> str:
    if not used.found and not used.unread:
        return "none found"
    files = len({usage.file.relpath for usage in used.found})
    counted = f"{shown} shown of {len(used.found)} in {files} file{'s' * (files != 1)}"
    return f"{counted}; up to {used.unread} more files have it" if used.unread else counted


def _fix(view: SymbolView, meaning: Overloads) -> Fix:
    text = spelling(view, meaning[0])
    return Fix(f"Change to {text} ({_place(meaning)})", text)


def _place(meaning: Overloads) -> str:
    return f"{meaning[0].relpath}:{meaning[0].definition.line}"


def _ambiguous(view: SymbolView, candidate: Candidate, found: list[Overloads]) -> Reading:
    fixes = [_fix(view, meaning) for meaning in found[:MAX_FIXES]]
    some = ", ".join(f"{fix.text} ({_place(m)})" for fix, m in zip(fixes[:_NAMED_IN_MESSAGE], found, strict=False))
    more = " and others" if found[_NAMED_IN_MESSAGE:] else ""
    count = len(found) if len(found) <= MAX_FIXES else f"over {MAX_FIXES}"
    message = f"{candidate.target} has {count} definitions, so none is sent; choose from {some}{more}"
    return unresolved(candidate.length, message, *fixes)


def _missing(view: SymbolView, candidate: Candidate) -> Reading:
    fixes = [_fix(view, meaning) for meaning in similar(view, dotted(candidate.target))]
    advice = f"did you mean {fixes[0].text}?" if fixes else "it is sent as plain text"
    notes = "".join(f" ({note})" for note in view.scope.project.catalog.notes)
    return unresolved(candidate.length, f"{candidate.target} is not defined in this project{notes}; {advice}", *fixes)


KIND = Kind("A definition and its usages", read, complete_symbol, of_the_project=True)
