"""Finds definitions whose names are similar to what was typed, for the popup and for "did you mean"."""

import difflib
import itertools
from collections.abc import Iterator

from ampersat.code.definitions import MAX_OF_ONE_NAME, Overloads, dotted, find_definitions, grouped, unique_mention
from ampersat.code.resolving import Resolver
from ampersat.code.symbol_view import SymbolView, symbol_view
from ampersat.context.kind import Completion
from ampersat.index.fuzzy.matcher import Matcher
from ampersat.index.symbols import symbol_names
from ampersat.index.symbols.centrality import central
from ampersat.index.symbols.parsed import SECONDARY
from ampersat.project.scope import Scope

_SUGGESTIONS = 3
_MIN_SIMILARITY = 0.7


def complete_symbol(typed: str, scope: Scope, limit: int) -> list[Completion]:
    with symbol_view(scope) as view:
        found = itertools.islice(matching(view, dotted(typed), limit), limit)
        return [_completion(view, overloads) for overloads in found]


def similar(view: SymbolView, name: str) -> list[Overloads]:
    """Suggests definitions for an unknown name: an inherited member, or else similar names, under any owner."""
    owner, _, last = name.rpartition(".")
    owners = find_definitions(view, owner)[:_SUGGESTIONS] if owner else []
    if inherited := grouped({member for each in owners if (member := Resolver(view).member(each[0], last))}):
        return inherited
    queries = dict.fromkeys(filter(None, (name, last, last[: len(last) // 2 + 1], owner and f"{owner}.{last[:1]}")))
    names = dict.fromkeys(each for query in queries for each in _names(view, query, 20, wait=True))

    def similarity(other: str) -> float:
        ending = ".".join(other.split(".")[-name.count(".") - 1 :])
        pairs = (name, ending), (last, other.rpartition(".")[2])
        return sum(difflib.SequenceMatcher(None, a.lower(), b.lower()).ratio() for a, b in pairs) / 2

    near = sorted((other for other in names if similarity(other) >= _MIN_SIMILARITY), key=similarity, reverse=True)
    return list(itertools.islice((overloads for other in near for overloads in _exactly(view, other)), _SUGGESTIONS))


def _completion(view: SymbolView, overloads: Overloads) -> Completion:
    relpath, definition = overloads[0].relpath, overloads[0].definition
    return Completion(
        view.cached(unique_mention, overloads[0]), f"{relpath}:{definition.line}  {definition.signature}", "symbol"
    )


def matching(view: SymbolView, query: str, limit: int) -> Iterator[Overloads]:
    """Yields the definitions that match a dotted query, best first and each once."""
    exact = find_definitions(view, query) if query and not query.endswith(".") else []
    (owner, _, last), active = query.rpartition("."), _active(view)

    def is_in_owner(overloads: Overloads) -> bool:
        """Returns whether the part of the query before the dot names the definition's file or a folder above it."""
        return f".{owner.lower()}." in f".{overloads[0].relpath.lower().replace('/', '.')}"

    def nearest_first(found: list[Overloads]) -> list[Overloads]:
        return sorted(found, key=lambda overloads: (not is_in_owner(overloads), overloads[0].relpath not in active))

    def fuzzy_matches(typed: str) -> Iterator[Overloads]:
        for name in _names(view, typed, limit, wait=view.scope.mode.waits_for_index):
            yield from nearest_first(_exactly(view, name))

    placed = (
        m
        for m in fuzzy_matches(last)
        if is_in_owner(m) and _folded_name(m[0].definition.name).startswith(_folded_name(last))
    )
    seen = set()
    for overloads in itertools.chain(
        nearest_first(exact)[: limit // 2 + 1], placed if owner and last else (), fuzzy_matches(query), exact
    ):
        if (key := (overloads[0].relpath, overloads[0].definition.qualified)) not in seen:
            seen.add(key)
            yield overloads


def _active(view: SymbolView) -> list[str]:
    """Returns a list that holds the relpath of the file that the user was last in, if there is one."""
    workspace = view.scope.workspace
    return [workspace.roots.relpath(buffer.path) for buffer in workspace.editor.shown()[:1] if buffer.path]


def _names(view: SymbolView, query: str, limit: int, *, wait: bool) -> list[str]:
    """Returns the qualified names that match a query.

    Names that start as typed come first. Among equals, open files rank above source files, and those above tests and
    fields.
    """
    relpaths = (*_active(view), *view.unsaved)
    nearby = {d.qualified: None for relpath in relpaths for d in view.parsed(relpath).definitions if not d.local}
    major, minor = symbol_names.search(view.scope.project.catalog, query, limit, wait=wait)
    if not query and view.scope.project.catalog.ready:
        major = [each.qualified for each in central(view.scope.project.catalog, view.db)[:limit]]
    last = _folded_name(query)
    near = Matcher(nearby, ".").search(query, limit) if nearby else []

    def rank(name: str) -> int:
        own = _folded_name(name)
        if "." in query and query.rpartition(".")[0].lower() not in name.lower():
            return 3
        return 0 if own == last else 1 if own.startswith(last) else 2

    ordered = [*(name for name in near if rank(name) < 2), *major, *near, *minor]
    return sorted(dict.fromkeys(ordered), key=rank)


def _folded_name(name: str) -> str:
    """Returns the last part of a dotted name, in lower case and without underscores."""
    return name.rpartition(".")[2].lower().replace("_", "") or name[-1:].strip(".")


def _exactly(view: SymbolView, qualified: str) -> list[Overloads]:
    """Returns the definitions of exactly this qualified name. Secondary ones, such as prototypes, are a last resort."""
    parent, _, name = qualified.rpartition(".")
    found = [s for s in view.defined(name, parent, MAX_OF_ONE_NAME) if s.definition.parent == parent]
    return grouped([s for s in found if s.definition.kind not in SECONDARY] or found)
