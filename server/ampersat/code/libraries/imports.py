"""Finds which installed libraries the project imports, and under which names."""

import functools
import json
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from sqlite3 import Connection

from ampersat.code.symbol_view import SymbolView
from ampersat.index.build.catalog import Catalog
from ampersat.index.symbols.modules import bindings, family_of
from ampersat.index.symbols.parsed import Import
from ampersat.libraries.installed import Installed
from ampersat.libraries.library import Library
from ampersat.project.scope import ProjectScope
from ampersat.workspace.roots import Roots

_RECHECK_SECONDS = 3


@dataclass(frozen=True)
class Place:
    """A dotted name inside a library. `libraries` are that library and any package of its types."""

    libraries: tuple[Library, ...]
    parts: tuple[str, ...] = ()

    def inside(self, *parts: str) -> "Place":
        return Place(self.libraries, (*self.parts, *parts))


@dataclass(frozen=True, eq=False)
class Imported:
    """What the project takes from its libraries: the `modules`, and the places that its own `names` for them mean."""

    installed: Installed
    modules: dict[Place, None] = field(default_factory=dict)
    names: dict[str, dict[Place, None]] = field(default_factory=dict)

    def places(self, parts: list[str]) -> list[Place]:
        """Returns what a dotted name may mean if it starts with a library's name, or with one that is imported."""
        imported = [place.inside(*parts[1:]) for place in self.names.get(parts[0], ())]
        # The version that the project's code gets takes the place of the one that has the plain name.
        taken = {(place.libraries[0].module, place.parts) for place in imported}
        return imported + [each for each in self._called(parts) if (each.libraries[0].module, each.parts) not in taken]

    def has(self, place: Place) -> bool:
        """Returns whether the project imports anything from a place's library."""
        return any(place.libraries[0] in module.libraries for module in self.modules)

    def _called(self, parts: list[str]) -> list[Place]:
        for size in range(len(parts), 0, -1):
            by_module: dict[tuple[str, str], list[Library]] = {}
            for library in self.installed.called(".".join(parts[:size])):
                by_module.setdefault((library.family, library.module), []).append(library)
            if by_module:
                return [Place(tuple(each), tuple(parts[size:])) for each in by_module.values()]
        return []


def is_whole_module(family: str, original: str) -> bool:
    """Returns whether an import of this name binds the module itself. `_` is a real name in a JavaScript bundle."""
    return original in ("", "*") or (original == "_" and family != "javascript")


def imported(scope: ProjectScope) -> Imported:
    """Returns what the project's indexed files import. It blocks, but waits for no index."""
    catalog, roots = scope.project.catalog, scope.workspace.roots
    return _imported(catalog, catalog.generation, roots, roots.installed())


def imported_so_far(scope: ProjectScope, patience: float) -> Imported | None:
    """Returns what `imported` last gave, which is brought up to date in the background."""
    state = scope.project.catalog.generation, time.monotonic() // _RECHECK_SECONDS
    return scope.project.indexes.background.latest(imported, scope, state=state, patience=patience)


def imports_any(view: SymbolView, installed: Installed, modules: Collection[str], relpath: str) -> bool:
    """Returns whether a file of the project imports a library that has one of these module names."""
    family, path = family_of(relpath), view.scope.workspace.roots.path(relpath)
    found = (installed.imported(family, statement.module, path)[0] for statement in view.parsed(relpath).imports)
    return any(library.module in modules for libraries in found for library in libraries)


@functools.lru_cache(maxsize=4)
def _imported(catalog: Catalog, generation: int, roots: Roots, installed: Installed) -> Imported:
    """`generation` is only part of the cache's key."""
    found = Imported(installed)
    with catalog.reading() as db:
        statements = _statements(db) if installed.all else []
    for relpath, statement in statements:
        family, importer = family_of(relpath), roots.path(relpath)
        libraries, inner = installed.imported(family, statement.module, importer)
        if libraries:
            found.modules[Place(tuple(libraries), tuple(inner))] = None
        for name, (module, original) in bindings(relpath, statement):
            # In Python the name may complete the library's own, as in `from google import protobuf`.
            is_part = family == "python" and not is_whole_module(family, original)
            libraries, inner = installed.imported(family, f"{module}.{original}" if is_part else module, importer)
            if libraries and name != "*":
                place = Place(tuple(libraries), tuple(inner))
                if not inner:
                    found.modules[place] = None
                places = [place] if is_part or is_whole_module(family, original) else [place.inside(original)]
                # A default import looks like a named one.
                places += [place] * (family == "javascript" and original == name)
                found.names.setdefault(name, {}).update(dict.fromkeys(places))
    return found


def _statements(db: Connection) -> list[tuple[str, Import]]:
    """Returns each distinct import that is not relative, with one of the files that have it."""
    query = (
        "SELECT min(relpath), json_extract(value, '$[0]') AS module, json_extract(value, '$[3]') AS names "
        "FROM modules JOIN files ON files.id = file, json_each(imports) WHERE module NOT LIKE '.%' "
        "GROUP BY module, names, substr(relpath, -2)"
    )
    return [
        (relpath, Import(module, 0, 0, tuple(map(tuple, json.loads(names)))))
        for relpath, module, names in db.execute(query)
    ]
