"""Reads `@#name`: a definition with its comment, followed by some of the places that use it."""

import functools
import re
from dataclasses import replace

from ampersat.chat.mentions import Candidate, Mention, write_mention
from ampersat.code.definitions import (
    TYPABLE,
    Overloads,
    dotted,
    find_definitions,
    place_mention,
    unique_mention,
)
from ampersat.code.libraries.imports import imported, imports_any
from ampersat.code.libraries.lookup import Meaning, at_places, meanings
from ampersat.code.libraries.views import StillIndexing, Views
from ampersat.code.readiness import Readiness, readiness
from ampersat.code.symbol_view import SymbolView, symbol_view
from ampersat.code.usages import outside_usages, usages
from ampersat.context.completion.library_symbols import complete_with_libraries
from ampersat.context.completion.symbols import similar
from ampersat.context.kind import Kind, Reading, unresolved
from ampersat.context.mentions.symbol_attachments import reading_of, source_of
from ampersat.index.build.wanted import Wanted
from ampersat.notice import Fix
from ampersat.project.scope import Scope

MAX_FIXES = 30
_NAMED_IN_MESSAGE = 3
_NAME = re.compile(r"[\w$~#](?:->|[\w$.:#~\\-]){0,400}(?<![.:#~>\\-])[?!=]?")


def read(mention: Mention, scope: Scope) -> Reading:
    """Looks the name up in the project, and then in its libraries.

    A name with several definitions, or none, gets a notice with quick fixes.
    """
    candidates = _candidates(mention)
    if not candidates:
        return Reading(mention.likeliest.length, "text")
    likeliest = next((c for c in candidates if c.length <= mention.likeliest.length), candidates[-1])
    if readiness(scope, lambda: Wanted.for_names(dotted(each.target) for each in candidates)) is Readiness.PENDING:
        return Reading(likeliest.length, "pending", about="The project is still being indexed.")
    with symbol_view(scope) as view:
        for candidate in candidates:
            if len(found := find_definitions(view, candidate.target)) > 1:
                return _ambiguous(candidate, [(unique_mention(view, each[0]), each) for each in found[: MAX_FIXES + 1]])
            if found and (source := source_of(view, found[0])):
                return reading_of(candidate, [source], usages(view, source.overloads))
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
    if not (sources := list(filter(None, (source_of(views.of(each.library), each.overloads) for each in meaning)))):
        return None
    places = imported(view.scope).places(dotted(candidate.target).split("."))
    modules = {meaning[0].library.module, *(place.libraries[0].module for place in places)}
    is_user = functools.partial(imports_any, view, views.installed, modules)
    return reading_of(candidate, sources, outside_usages(view, meaning[0].symbol, is_user))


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
    # A lone word may be a typo that happens to be the name of some library's library.
    if not (places := [place for place in uses.places(name.split(".")) if place.parts or uses.has(place)]):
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
