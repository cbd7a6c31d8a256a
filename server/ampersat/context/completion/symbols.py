"""Definitions whose names are like what was typed: for the popup, and for "did you mean"."""

import difflib
import itertools
from collections.abc import Iterator

from ampersat.code.definitions import MAX_OF_ONE_NAME, Overloads, dotted, find_definitions, grouped, spelling
from ampersat.code.resolving import Resolver
from ampersat.code.symbol_view import SymbolView, symbol_view
from ampersat.context.kind import Completion
from ampersat.index.fuzzy.matcher import Matcher
from ampersat.index.symbols import symbol_names
from ampersat.index.symbols.centrality import central
from ampersat.index.symbols.parsed import SECONDARY
from ampersat.project.scope import Scope

_SUGGESTIONS = 3
_LIKENESS = 0.7


def complete_symbol(typed: str, scope: Scope, limit: int) -> list[Completion]:
    with symbol_view(scope) as view:
        found = itertools.islice(_matching(view, dotted(typed), limit), limit)
        return [_completion(view, meaning) for meaning in found]


def similar(view: SymbolView, name: str) -> list[Overloads]:
    """An inherited member first, then like names, then the same last name elsewhere."""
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

    near = sorted((other for other in names if similarity(other) >= _LIKENESS), key=similarity, reverse=True)
    return list(itertools.islice((meaning for other in near for meaning in _exactly(view, other)), _SUGGESTIONS))


def _completion(view: SymbolView, meaning: Overloads) -> Completion:
    relpath, definition = meaning[0].relpath, meaning[0].definition
    return Completion(view.once(spelling, meaning[0]), f"{relpath}:{definition.line}  {definition.signature}", "symbol")


def _matching(view: SymbolView, query: str, limit: int) -> Iterator[Overloads]:
    exact = find_definitions(view, query) if query and not query.endswith(".") else []
    (owner, _, last), active = query.rpartition("."), _active(view)

    def is_in_owner(meaning: Overloads) -> bool:
        """What stands before the dot may be a file or a folder."""
        return f".{owner.lower()}." in f".{meaning[0].relpath.lower().replace('/', '.')}"

    def nearest_first(namesakes: list[Overloads]) -> list[Overloads]:
        return sorted(namesakes, key=lambda meaning: (not is_in_owner(meaning), meaning[0].relpath not in active))

    def like(typed: str) -> Iterator[Overloads]:
        for name in _names(view, typed, limit, wait=view.scope.mode.waits_for_index):
            yield from nearest_first(_exactly(view, name))

    placed = (m for m in like(last) if is_in_owner(m) and _plain(m[0].definition.name).startswith(_plain(last)))
    seen = set()
    for meaning in itertools.chain(
        nearest_first(exact)[: limit // 2 + 1], placed if owner and last else (), like(query), exact
    ):
        if (key := (meaning[0].relpath, meaning[0].definition.qualified)) not in seen:
            seen.add(key)
            yield meaning


def _active(view: SymbolView) -> list[str]:
    """The relpath of the file that the user was last in, if there is one."""
    workspace = view.scope.workspace
    return [workspace.roots.relpath(buffer.path) for buffer in workspace.editor.shown()[:1] if buffer.path]


def _names(view: SymbolView, query: str, limit: int, *, wait: bool) -> list[str]:
    """Names that start as typed come first. Among equals, open files beat source files, which beat tests and fields."""
    relpaths = (*_active(view), *view.unsaved)
    nearby = {d.qualified: None for relpath in relpaths for d in view.parsed(relpath).definitions if not d.local}
    major, minor = symbol_names.search(view.scope.project.catalog, query, limit, wait=wait)
    if not query and view.scope.project.catalog.ready:
        major = [each.qualified for each in central(view.scope.project.catalog, view.db)[:limit]]
    last = _plain(query)
    near = Matcher(nearby, ".").search(query, limit) if nearby else []

    def fit(name: str) -> int:
        own = _plain(name)
        if "." in query and query.rpartition(".")[0].lower() not in name.lower():
            return 3
        return 0 if own == last else 1 if own.startswith(last) else 2

    ordered = [*(name for name in near if fit(name) < 2), *major, *near, *minor]
    return sorted(dict.fromkeys(ordered), key=fit)


def _plain(name: str) -> str:
    return name.rpartition(".")[2].lower().replace("_", "") or name[-1:].strip(".")


def _exactly(view: SymbolView, qualified: str) -> list[Overloads]:
    parent, _, name = qualified.rpartition(".")
    found = [s for s in view.defined(name, parent, MAX_OF_ONE_NAME) if s.definition.parent == parent]
    return grouped([s for s in found if s.definition.kind not in SECONDARY] or found)
