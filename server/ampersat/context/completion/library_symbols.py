"""Completes `@#` with the definitions of installed libraries. It never waits for a library's index."""

import itertools
from collections.abc import Iterator

from ampersat.code.definitions import TYPABLE, Overloads, dotted, place_mention
from ampersat.code.libraries.exports import Exports, Found, is_declaration
from ampersat.code.libraries.imports import Imported, Place, imported, imported_so_far
from ampersat.code.libraries.lookup import at_places
from ampersat.code.libraries.views import StillIndexing, Views
from ampersat.context.completion.symbols import complete_symbol, matching
from ampersat.context.kind import Completion
from ampersat.errors import DeniedError
from ampersat.index.fuzzy.matcher import Matcher
from ampersat.index.symbols.parsed import TYPES
from ampersat.libraries.library import Library
from ampersat.project.scope import Scope

_FIRST_SEARCH_SECONDS = 0.2
_FEW = 5
_SHORTEST_START = 2


def complete_with_libraries(typed: str, scope: Scope, limit: int) -> list[Completion]:
    """Offers the project's definitions that start as typed, then the libraries', then the project's near matches."""
    own, name = complete_symbol(typed, scope, limit), dotted(typed)
    owner, _, last = name.rpartition(".")
    if scope.mode.waits_for_index:
        uses: Imported | None = imported(scope)
    else:
        uses = imported_so_far(scope, _FIRST_SEARCH_SECONDS if owner and not own else 0)
    if not uses or not uses.installed.all:
        return own
    first = [each for each in own if f".{name.lower()}" in f".{each.text[2:].lower()}"]
    if not owner:
        theirs = list(itertools.islice(_imported_names(uses, last), _FEW)) if len(last) >= _SHORTEST_START else []
    else:
        places = [] if first else uses.places(owner.split("."))
        theirs = _inside(scope, places, owner, last, limit) if places else []
        if places and not any(map(uses.has, places)):
            # A module of the project is a likelier meaning than a library that it does not import.
            first = own[:_FEW]
    return list({each.text: each for each in (*first, *theirs, *own)}.values())[:limit]


def _imported_names(uses: Imported, start: str) -> Iterator[Completion]:
    """Offers the names that the project imports from libraries. A module's name ends in a dot, and opens its menu."""
    for name in sorted((name for name in uses.names if name.lower().startswith(start.lower())), key=len):
        place = next(iter(uses.names[name]))
        library = place.libraries[0]
        head = uses.installed.written(library)
        if place.parts in ((), (head,)):
            yield Completion(f"@#{name}.", library.title, "folder")
        elif TYPABLE.fullmatch(text := ".".join((head, *place.parts))):
            yield Completion(f"@#{text}", library.title, "symbol")


def _inside(scope: Scope, places: list[Place], owner: str, last: str, limit: int) -> list[Completion]:
    """Offers what follows `owner`, which names a library, one of its modules or one of its types."""
    try:
        with Views(scope) as views:
            holders = (meaning[0] for meaning in at_places(views, places))
            holder = next((each for each in holders if any(s.definition.kind in TYPES for s in each.overloads)), None)
            named = _members(views, holder, last, limit) if holder else _in_modules(views, places, last, limit)
            return [_completion(views, owner, *each) for each in itertools.islice(named, limit)]
    except StillIndexing as pending:
        return [Completion(f"@#{owner}.{last}", str(pending), "text")]
    except DeniedError:
        return []


def _members(views: Views, holder: Found, last: str, limit: int) -> Iterator[tuple[str | None, Found]]:
    """Yields the members of a type that match, with those that it inherits."""
    exports = Exports(views, types=is_declaration(holder.symbol.relpath))
    names = {
        name: None
        for each in exports.lineage(holder)
        for name in views.of(each.library).member_names(each.symbol.definition.name)
    }
    public_first = sorted(names, key=lambda name: (name.startswith("_"), name.lower()))
    for name in Matcher(names, ".").search(last, 2 * limit) if last else public_first:
        if TYPABLE.fullmatch(name) and (member := exports.member(holder, name)):
            yield name, member


def _in_modules(views: Views, places: list[Place], last: str, limit: int) -> Iterator[tuple[str | None, Found]]:
    """Yields the libraries' definitions that match, the exported ones first. One with no name of its own has None."""
    later: list[tuple[str | None, Found]] = []
    seen: set[str] = set()
    for place, library in [(each, library) for each in places for library in each.libraries]:
        for overloads in itertools.islice(matching(views.of(library), last, 2 * limit), 2 * limit):
            definition = overloads[0].definition
            # A member of a package's default export goes by its own name, as `debounce` does in `lodash.debounce`.
            is_exported = _is_exported(views, library, place, overloads)
            name = definition.name if is_exported else definition.qualified
            if name in seen or definition.local or not TYPABLE.fullmatch(name):
                continue
            if len(meant := at_places(views, [place.inside(*name.split("."))])) != 1:
                later += [(None, Found(library, overloads))] * (not place.parts)
                continue
            seen.add(name)
            if not name.startswith("_") and is_exported:
                yield name, meant[0][0]
            else:
                later.append((name, meant[0][0]))
    yield from later


def _is_exported(views: Views, library: Library, place: Place, overloads: Overloads) -> bool:
    """Returns whether a definition's own name leads to it, or to one like it in another build of the package."""
    relpath, definition = overloads[0].relpath, overloads[0].definition
    if definition.parent and library.family != "javascript":
        return False
    reached = Exports(views, types=is_declaration(relpath)).exported(library, (*place.parts, definition.name))
    return reached is not None and reached[0].symbol.definition.qualified == definition.qualified


def _completion(views: Views, owner: str, name: str | None, found: Found) -> Completion:
    text = f"@#{owner}.{name}" if name else place_mention(views.of(found.library), found.symbol)
    return Completion(text, f"{found.library.title}  {found.symbol.definition.signature}", "symbol")
