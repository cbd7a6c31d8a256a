"""Reads `@#name`: a definition with its comment, followed by some of the places that use it."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ampersat.chat.mentions import Candidate, Mention, write_mention
from ampersat.code.definitions import (
    TYPABLE,
    Overloads,
    dotted,
    find_definitions,
    outline_entry,
    place_mention,
    unique_mention,
)
from ampersat.code.libraries.exports import StillIndexing, Views
from ampersat.code.libraries.imports import imported, imports_any
from ampersat.code.libraries.lookup import Meaning, at_places, meanings
from ampersat.code.symbol_view import SymbolView, is_ready, symbol_view
from ampersat.code.usages import SymbolUse, SymbolUses, outside_usages, usages
from ampersat.context.attachment import Attachment, excerpt
from ampersat.context.completion.library_symbols import complete_with_libraries
from ampersat.context.completion.symbols import similar
from ampersat.context.kind import Kind, Location, Reading, unresolved
from ampersat.index.symbols.parsed import SECONDARY, Definition
from ampersat.notice import Fix
from ampersat.project.scope import Scope
from ampersat.workspace.files import File

MAX_USAGES = 8
CONTEXT_LINES = 2
MAX_FIXES = 30
_NAMED_IN_MESSAGE = 3
_LONGEST_CONTEXT_LINE = 400
_NAME = re.compile(r"[\w$~#](?:->|[\w$.:#~\\-]){0,400}(?<![.:#~>\\-])[?!=]?")


@dataclass(frozen=True)
class _Source:
    """A definition's `overloads` as they are in `file` now, among all that the file defines."""

    file: File
    overloads: Overloads
    all: tuple[Definition, ...]


def read(mention: Mention, scope: Scope) -> Reading:
    """Looks the name up in the project, and then in its libraries.

    A name with several definitions, or none, gets a notice with quick fixes.
    """
    candidates = _candidates(mention)
    if not candidates:
        return Reading(mention.likeliest.length, "text")
    likeliest = next((c for c in candidates if c.length <= mention.likeliest.length), candidates[-1])
    if not is_ready(scope):
        return Reading(likeliest.length, "pending", about="The project is still being indexed.")
    with symbol_view(scope) as view:
        for candidate in candidates:
            if len(found := find_definitions(view, candidate.target)) > 1:
                return _ambiguous(candidate, [(unique_mention(view, each[0]), each) for each in found[: MAX_FIXES + 1]])
            if found and (source := _source(view, found[0])):
                return _reading(candidate, [source], usages(view, source.overloads))
        return _in_libraries(view, candidates, likeliest) or _missing(view, likeliest)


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


def _in_libraries(view: SymbolView, candidates: list[Candidate], likeliest: Candidate) -> Reading | None:
    """Reads a name that the project does not define. Returns None if it has nothing to do with a library."""
    try:
        with Views(view.scope) as views:
            for candidate in candidates:
                if len(found := meanings(views, view, candidate.target)) > 1:
                    firsts = (meaning[0] for meaning in found[: MAX_FIXES + 1])
                    return _ambiguous(
                        candidate, [(place_mention(views.of(f.library), f.symbol), f.overloads) for f in firsts]
                    )
                if found and (reading := _read_meaning(view, views, candidate, found[0])):
                    return reading
            return _missing_in_library(views, likeliest)
    except StillIndexing as pending:
        return Reading(likeliest.length, "pending", about=str(pending))


def _read_meaning(view: SymbolView, views: Views, candidate: Candidate, meaning: Meaning) -> Reading | None:
    """Attaches a library's definition, with the places where the project uses it."""
    if not (sources := list(filter(None, (_source(views.of(each.library), each.overloads) for each in meaning)))):
        return None
    places = imported(view.scope).places(dotted(candidate.target).split("."))
    modules = {meaning[0].library.module, *(place.libraries[0].module for place in places)}
    is_user = functools.partial(imports_any, view, views.installed, modules)
    return _reading(candidate, sources, outside_usages(view, meaning[0].symbol, is_user))


def _source(view: SymbolView, overloads: Overloads) -> _Source | None:
    """Reads and parses a definition's file again, since the index may be out of date. Returns None if it is gone."""
    file, qualified = view.read(overloads[0].relpath), overloads[0].definition.qualified
    parsed = view.scope.project.catalog.parsed(file).definitions if file else ()
    same = sorted((d for d in parsed if d.qualified == qualified), key=_is_prototype)
    return _Source(file, [replace(overloads[0], definition=d) for d in same], parsed) if file and same else None


def _reading(candidate: Candidate, sources: list[_Source], used: SymbolUses) -> Reading:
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


def _attachments(source: _Source) -> Iterator[Attachment]:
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


def _fix(mention: str, overloads: Overloads) -> Fix:
    return Fix(f"Change to {mention} ({_place(overloads)})", mention)


def _place(overloads: Overloads) -> str:
    return f"{overloads[0].relpath}:{overloads[0].definition.line}"


def _ambiguous(candidate: Candidate, found: list[tuple[str, Overloads]]) -> Reading:
    """`found` pairs each definition with a mention that refers to it alone."""
    some = ", ".join(f"{mention} ({_place(overloads)})" for mention, overloads in found[:_NAMED_IN_MESSAGE])
    more = " and others" if found[_NAMED_IN_MESSAGE:] else ""
    count = len(found) if len(found) <= MAX_FIXES else f"over {MAX_FIXES}"
    message = f"{candidate.target} has {count} definitions, so none is sent; choose from {some}{more}"
    return unresolved(candidate.length, message, *(_fix(*each) for each in found[:MAX_FIXES]))


def _missing(view: SymbolView, candidate: Candidate) -> Reading:
    fixes = [_fix(unique_mention(view, each[0]), each) for each in similar(view, dotted(candidate.target))]
    return _not_defined(
        candidate, "this project" + "".join(f" ({note})" for note in view.scope.project.catalog.notes), fixes
    )


def _missing_in_library(views: Views, candidate: Candidate) -> Reading | None:
    """Explains a name that starts with a library's, or with one that the project imports from a library."""
    name, uses = dotted(candidate.target), imported(views.scope)
    if not (places := uses.places(name.split("."))):
        return None
    library, parts = places[0].libraries[0], places[0].parts
    if not parts:
        whole = write_mention(library.relpath)
        message = f"{name} is all of {library.title}; add a name in it, or write {whole}"
        return unresolved(candidate.length, message, Fix(f"Change to {whole}", whole))
    view = views.of(library)
    fixes = []
    for overloads in similar(view, ".".join(parts)):
        short = f"{views.installed.written(library)}.{overloads[0].definition.qualified}"
        is_enough = TYPABLE.fullmatch(short) and len(at_places(views, uses.places(short.split(".")))) == 1
        fixes.append(_fix(f"@#{short}" if is_enough else place_mention(view, overloads[0]), overloads))
    notes = "".join(f" ({note})" for note in view.scope.project.catalog.notes)
    return _not_defined(candidate, library.title + notes, list(dict.fromkeys(fixes)))


def _not_defined(candidate: Candidate, where: str, fixes: list[Fix]) -> Reading:
    advice = f"did you mean {fixes[0].text}?" if fixes else "it is sent as plain text"
    return unresolved(candidate.length, f"{candidate.target} is not defined in {where}; {advice}", *fixes)


KIND = Kind("A definition and its usages", read, complete_with_libraries, rereadable=True)
