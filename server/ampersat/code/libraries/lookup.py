"""Finds what a dotted name such as `httpx.Client.send` or `Client.send` means in the installed libraries."""

import enum
import posixpath
from collections.abc import Iterable, Sequence

from ampersat.code.definitions import MAX_OF_ONE_NAME, best_matches, dotted, same_named
from ampersat.code.libraries.exports import Exports, Found, Reached, is_declaration
from ampersat.code.libraries.imports import Imported, Place, imported
from ampersat.code.libraries.views import StillIndexing, Views
from ampersat.code.libraries.vocabulary import defining
from ampersat.code.symbol_view import SymbolView, chains_with
from ampersat.index.symbols.modules import family_of, module_parts
from ampersat.libraries.library import Library

_MAX_USERS = 20

Meaning = tuple[Found, ...]
"""One thing that a name may mean: its definition, or in JavaScript its declaration and then its code."""


class _How(enum.Enum):
    """Where in a library a name is looked for."""

    EXPORTED = enum.auto()
    TOP_LEVEL = enum.auto()
    ANY_MEMBER = enum.auto()


def meanings(views: Views, project: SymbolView, name: str) -> list[Meaning]:
    """Returns what a name may mean. Raises StillIndexing, or DeniedError for a library that it names outright.

    A name that starts with neither a library's name nor an imported one is looked for in the imported libraries.
    """
    if not views.installed.all:
        return []
    parts, uses = dotted(name).split("."), imported(views.scope)
    if named := uses.places(parts):
        return at_places(views, named)
    used = [place.inside(*parts) for module in _qualifiers(project, parts[0]) for place in uses.names.get(module, ())]
    return at_places(views, used) or at_places(views, _defining(views, uses, parts), members=True)


def at_places(views: Views, places: Iterable[Place], *, members: bool = False) -> list[Meaning]:
    """Returns the definitions at these places. One that is not exported counts only if none of them is.

    With `members`, a name may leave out its class.
    """
    places = [place for place in places if place.parts]
    for how in (_How.EXPORTED, _How.ANY_MEMBER if members else _How.TOP_LEVEL):
        found = {
            (meaning[0].symbol.relpath, meaning[0].symbol.definition.qualified): meaning
            for place in places
            for meaning in _at(views, place, how)
        }
        if found:
            return list(found.values())
    return []


def _qualifiers(project: SymbolView, name: str) -> set[str]:
    """Returns what the project's code writes before a name, such as `httpx` in `httpx.Client`."""
    files = (project.parsed(relpath) for _, relpath in project.users(name)[:_MAX_USERS])
    codes = (used for file in files for used in (file.uses, *(each.uses for each in file.definitions)))
    chains = (chain.split(".") for used in codes for chain in chains_with(used, name))
    return {parts[0] for parts in chains if parts[1:2] == [name]}


def _defining(views: Views, uses: Imported, parts: list[str]) -> list[Place]:
    libraries = dict.fromkeys(library for place in uses.modules for library in place.libraries)
    allowed = list(filter(views.scope.allows_library, libraries))
    likely = defining(parts[0], allowed, views.scope)
    if likely is None:
        raise StillIndexing("What the project imports")
    modules = [place for place in uses.modules if not set(likely).isdisjoint(place.libraries)]
    places = (Place(tuple(each for each in place.libraries if each in allowed), place.parts) for place in modules)
    return [place.inside(*parts) for place in places]


def _at(views: Views, place: Place, how: _How) -> list[Meaning]:
    def side(*, types: bool) -> list[Found]:
        exports = Exports(views, types=types)
        for library in (each for each in place.libraries if types or not each.only_types):
            reached = exports.exported(library, place.parts)
            if (how is _How.EXPORTED) != bool(reached):
                continue
            starts = [reached] if reached else _by_name(views, library, place.parts, how, types=types)
            if found := list(filter(None, (_descend(exports, start) for start in starts))):
                return found
        return []

    if place.libraries[0].family != "javascript":
        has_stubs = any(library.only_types for library in place.libraries)
        return [(found,) for found in side(types=False) or (side(types=True) if has_stubs else [])]
    declared = side(types=True)
    if len(declared) == 1:
        return [(declared[0], *_code_of(views, declared[0]))]
    return [(found,) for found in side(types=False) or declared]


def _descend(exports: Exports, start: Reached) -> Found | None:
    found: Found | None = start[0]
    for name in start[1]:
        found = exports.member(found, name) if found else None
    return found


def _by_name(views: Views, library: Library, parts: Sequence[str], how: _How, *, types: bool) -> list[Reached]:
    """Finds the longest start of a name anywhere in a library, as `@#` does in the project."""
    view, is_script = views.of(library), library.family == "javascript"
    for size in range(len(parts), 0, -1):
        name = ".".join(parts[:size])
        symbols = [s for s in same_named(view, name) if family_of(s.relpath) == library.family]
        if how is _How.TOP_LEVEL:
            symbols = [s for s in symbols if s.definition.qualified.count(".") < size]
        if is_script:
            symbols = [s for s in symbols if is_declaration(s.relpath) == types and not s.definition.local]
        if found := [Found(library, overloads) for overloads in best_matches(name, symbols)]:
            return [(each, parts[size:]) for each in (_one_of_each(found) if is_script else found)]
    return []


def _one_of_each(found: list[Found], like: str = "") -> list[Found]:
    """Keeps the outermost definitions, each from one file. A package holds the same code in several builds.

    The file whose path is most `like` the given one is chosen, and source before what was compiled from it.
    """

    def unlikeliness(each: Found) -> tuple[object, ...]:
        relpath = each.symbol.relpath
        shared = len(set(module_parts(relpath)) & {*module_parts(like), each.symbol.definition.name})
        return -shared, posixpath.splitext(relpath)[1] not in (".ts", ".tsx"), relpath.count("/"), len(relpath)

    depth = min(each.symbol.definition.qualified.count(".") for each in found)
    chosen: dict[str, Found] = {}
    for each in sorted(found, key=unlikeliness):
        if each.symbol.definition.qualified.count(".") == depth:
            chosen.setdefault(each.symbol.definition.qualified, each)
    return list(chosen.values())


def _code_of(views: Views, declared: Found) -> list[Found]:
    """Returns the code that a declaration describes, if the package has it under the same name."""
    library, (relpath, definition) = declared.library, (declared.symbol.relpath, declared.symbol.definition)
    if definition.kind in ("interface", "type"):
        return []
    described = views.installed.imported(library.family, library.module, library.path)[0][0]
    library = described if library.only_types else library
    if not views.scope.allows_library(library):
        return []
    code = [
        s for s in views.of(library).defined(definition.name, None, MAX_OF_ONE_NAME) if not is_declaration(s.relpath)
    ]
    symbols = [s for s in code if s.definition.qualified == definition.qualified]
    # What types declare as members of one object is often a function in a file of its own.
    symbols = symbols or [s for s in code if (s.definition.qualified,) == module_parts(s.relpath)[-1:]]
    found = [Found(library, overloads) for overloads in best_matches(definition.name, symbols)]
    return _one_of_each(found, relpath) if found else []
