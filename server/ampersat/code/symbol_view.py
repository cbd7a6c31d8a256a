"""Gives a view of the symbol index that includes unsaved buffers and hides the files that the privacy gate denies."""

import contextlib
import functools
import json
import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import TypeVar, cast

from ampersat.errors import DeniedError, UnreadableError
from ampersat.index.build.catalog import Catalog
from ampersat.index.build.staleness import digest_of
from ampersat.index.roles import Role, role_of
from ampersat.index.symbols import symbol_table
from ampersat.index.symbols.languages import language_for
from ampersat.index.symbols.parsed import Parsed
from ampersat.index.symbols.symbol_table import Symbol
from ampersat.privacy.gate import Gate
from ampersat.project.scope import ProjectScope
from ampersat.workspace.buffers import Buffer
from ampersat.workspace.files import File
from ampersat.workspace.roots import Roots

_MAX_FILES = 400
_MAX_CACHED_RESULTS = 5000

T = TypeVar("T")
Versions = Mapping[str, tuple[File, Parsed]]
"""Texts of files, with their parses, by relpath."""


@dataclass(frozen=True)
class _Cache:
    """Cached look-ups, which are valid while the gate and the index stay in this `state`.

    A draft makes the same look-ups at every pause in typing.
    """

    state: tuple[Gate, tuple[str, int], frozenset[str]]
    files: dict[str, tuple[int, Parsed]] = field(default_factory=dict)
    defined: dict[tuple[str, str | None, int], list[Symbol]] = field(default_factory=dict)
    derived: dict[Hashable, object] = field(default_factory=dict)


_caches: "weakref.WeakKeyDictionary[Catalog, _Cache]" = weakref.WeakKeyDictionary()
_buffer_files: "weakref.WeakKeyDictionary[Buffer, tuple[Gate, File | None, str]]" = weakref.WeakKeyDictionary()


@contextlib.contextmanager
def symbol_view(scope: ProjectScope, proposed: Versions | None = None) -> Iterator["SymbolView"]:
    """Opens a view of the index without waiting, so the view lacks files that are not indexed yet.

    The `proposed` versions of files take the place of those on disk and in the editor.
    """
    with scope.project.catalog.reading() as db:
        yield SymbolView(scope, db, proposed)


class SymbolView:
    """The project's definitions, as one request sees them. Get one from `symbol_view`.

    `unsaved` has the role and the definitions of each open or proposed file that differs from what was indexed.
    """

    def __init__(self, scope: ProjectScope, db: Connection, proposed: Versions | None = None) -> None:
        self.scope = scope
        self.db = db
        self._proposed = proposed or {}
        unsaved = list(_unsaved(scope, db))
        for relpath, (file, parsed) in self._proposed.items():
            unsaved.append((relpath, f"proposed {hash(parsed)}", (role_of(relpath, file.text), parsed)))
        self.unsaved = {relpath: file for relpath, _, file in unsaved}
        self._outdated = scope.project.catalog.read_under_other_rules(db)
        self._cache = _cache_for(scope, db, self._outdated)
        self._buffers = frozenset((relpath, digest) for relpath, digest, _ in unsaved)

    def cached(self, function: Callable[..., T], *arguments: Hashable) -> T:
        """Returns `function(self, *arguments)`, cached until the index, the gate or an unsaved buffer changes.

        `function` must not read any file.
        """
        key, known = (function, arguments, self._buffers), self._cache.derived
        if key not in known:
            known[key] = function(self, *arguments)
        return cast("T", known[key])

    def allows(self, relpath: str) -> bool:
        """Whether the privacy gate allows the file, and what the index holds of it."""
        workspace = self.scope.workspace
        return relpath not in self._outdated and _allows(workspace.gate, workspace.roots, relpath)

    def defined(self, name: str, owner: str | None = None, limit: int = -1) -> list[Symbol]:
        """Returns the definitions of a name, like `symbol_table.defined`. Unsaved ones do not count towards `limit`."""
        key, known = (name, owner, limit), self._cache.defined
        if key not in known:
            known[key] = [symbol for symbol in symbol_table.defined(self.db, *key) if self.allows(symbol.relpath)]
        if not self.unsaved:
            return known[key]
        return [symbol for symbol in known[key] if symbol.relpath not in self.unsaved] + [
            Symbol(relpath, role, d)
            for relpath, (role, parsed) in self.unsaved.items()
            for d in parsed.definitions
            if d.name == name and (owner is None or d.parent == owner or d.parent.endswith(f".{owner}"))
        ]

    def member_names(self, owner: str) -> list[str]:
        """Returns the names that are defined directly inside anything called `owner`, in the saved files."""
        query = "SELECT DISTINCT name FROM definitions WHERE parent = ?1 OR substr(parent, -length(?1) - 1) = '.' || ?1"
        return [name for (name,) in self.db.execute(query, (owner,))]

    def parsed(self, relpath: str) -> Parsed:
        return self._file(relpath)[1]

    def role(self, relpath: str) -> int:
        return self._file(relpath)[0]

    def within(self, relpath: str) -> list[Symbol]:
        """Returns every definition in a file."""
        role, parsed = self._file(relpath)
        return [Symbol(relpath, role, definition) for definition in parsed.definitions]

    def users(self, *names: str) -> list[tuple[int, str]]:
        """Returns the role and relpath of each file that may use all of `names`.

        Some of these files may be denied, or may have the names in another letter case.
        """
        stored = [user for user in symbol_table.users(self.db, *names) if user[1] not in self.unsaved]
        return stored + [
            (role, relpath) for relpath, (role, parsed) in self.unsaved.items() if all(uses(parsed, n) for n in names)
        ]

    def importers(self, word: str) -> list[str]:
        """Returns the relpaths of the allowed files whose import statements may hold `word`."""
        query = "SELECT relpath FROM modules JOIN files ON id = file WHERE instr(imports, ?)"
        stored = [relpath for (relpath,) in self.db.execute(query, (json.dumps(word)[1:-1],))]
        return sorted(filter(self.allows, {*stored, *self.unsaved}))

    def read(self, relpath: str) -> File | None:
        """Reads a file through the gate. Returns None if it is denied or unreadable."""
        if relpath in self._proposed:
            return self._proposed[relpath][0]
        try:
            return self.scope.workspace.read(self.scope.workspace.roots.path(relpath))
        except (DeniedError, UnreadableError):
            return None

    def _file(self, relpath: str) -> tuple[int, Parsed]:
        if relpath in self.unsaved:
            return self.unsaved[relpath]
        known = self._cache.files
        if relpath not in known:
            stored = symbol_table.parsed(self.db, relpath) if self.allows(relpath) else None
            known[relpath] = stored or (Role.OTHER, Parsed())
        return known[relpath]


def _cache_for(scope: ProjectScope, db: Connection, outdated: frozenset[str]) -> _Cache:
    catalog, state = scope.project.catalog, (scope.workspace.gate, symbol_table.revision(db), outdated)
    known = _caches.get(catalog)
    if (
        not known
        or known.state != state
        or len(known.files) > _MAX_FILES
        or len(known.defined) + len(known.derived) > _MAX_CACHED_RESULTS
    ):
        known = _caches[catalog] = _Cache(state)
    return known


def uses(parsed: Parsed, name: str) -> bool:
    """Whether the code of a parsed file uses `name` anywhere."""
    texts = (parsed.uses, *(definition.uses for definition in parsed.definitions))
    return any(chains_with(text, name) for text in texts)


def chains_with(used: str, name: str) -> list[str]:
    """Returns the dotted names in `used`, a list separated by spaces, that have `name` as one of their parts."""
    name = name.rstrip("?!=")
    return [chain for chain in used.split() if name in chain.split(".")] if name in used else []


@functools.lru_cache(maxsize=65_536)
def _allows(gate: Gate, roots: Roots, relpath: str) -> bool:
    return gate.refusal(roots.path(relpath)) is None


def _unsaved(scope: ProjectScope, db: Connection) -> Iterator[tuple[str, str, tuple[int, Parsed]]]:
    """Yields the relpath, digest, role and parse of each open file that differs from what was indexed."""
    for buffer in scope.workspace.editor.buffers.values():
        language = language_for(buffer.path.name) if buffer.path else None
        if not language or not language.grammar or not (buffer.path and scope.workspace.roots.holding(buffer.path)):
            continue
        known = _buffer_files.get(buffer)
        if not known or known[0] is not scope.workspace.gate:
            known = _buffer_files[buffer] = _read_buffer(scope, db, buffer)
        _, file, digest = known
        if file and _indexed_digest(db, file.relpath) != digest:
            yield file.relpath, digest, (role_of(file.relpath, file.text), scope.project.catalog.parser.parsed(file))


def _read_buffer(scope: ProjectScope, db: Connection, buffer: Buffer) -> tuple[Gate, File | None, str]:
    gate = scope.workspace.gate
    with contextlib.suppress(DeniedError, UnreadableError):
        file = scope.workspace.read(buffer.path) if buffer.path else None
        if file and (_indexed_digest(db, file.relpath) or not scope.off_limits([file.path])):
            return gate, file, digest_of(file.text)
    return gate, None, ""


def _indexed_digest(db: Connection, relpath: str) -> str | None:
    row = db.execute("SELECT digest FROM files WHERE relpath = ?", (relpath,)).fetchone()
    return row[0] if row else None
