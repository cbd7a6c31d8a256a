"""Ranks a project's definitions by importance: those that are large and that many other files use come first."""

import math
import posixpath
import threading
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from sqlite3 import Connection

import msgspec

from ampersat.index.roles import Role
from ampersat.index.symbols import stored_ranking, symbol_table
from ampersat.index.symbols.modules import bindings, closeness, family_of
from ampersat.index.symbols.parsed import SECONDARY, TYPES, Import
from ampersat.index.symbols.symbol_table import SymbolIndex

MAX_FILES = 3000
"""Of a larger project only the source files nearest to the top are ranked."""

_MAX_VOTERS = 1200
_MAX_NAMESAKES = 20
_MAX_RANKED = 400
_MAX_METHODS = 4
# Ranking reads the whole index, and a few edits hardly change it.
_CHANGED_SHARE = 0.02
# Tests and examples show what a project offers, but they outnumber its code.
_VOTES = {Role.SOURCE: 1.0, Role.EXAMPLE: 0.25, Role.TEST: 0.2}
_BOILERPLATE_METHODS = (
    "constructor",
    "init",
    "initialize",
    "equals",
    "hashCode",
    "toString",
    "ToString",
    "to_s",
    "fmt",
    "String",
)
_NEED_IMPORTS = ("python", "javascript", "rust", "go", "lua")

_Key = tuple[str, str, str]
"""A definition's relpath, parent and name."""


@dataclass(frozen=True)
class CentralDefinition:
    """A ranked definition. For a type, `methods` names its most used methods."""

    relpath: str
    parent: str
    name: str
    score: float
    methods: tuple[str, ...]

    @property
    def qualified(self) -> str:
        return f"{self.parent}.{self.name}" if self.parent else self.name


@dataclass(frozen=True)
class _Ranking:
    """A cached ranking, which is used until a file's id passes `good_until` or there are fewer `files`."""

    identity: str
    good_until: int
    files: int
    central: list[CentralDefinition]


@dataclass
class _Votes:
    """Counts of use: the files that use each definition, that call each method name, and that each file uses."""

    definitions: dict[_Key, float] = field(default_factory=lambda: defaultdict(float))
    methods: Counter[str] = field(default_factory=Counter)
    files_used: Counter[str] = field(default_factory=Counter)


_lock = threading.Lock()
_rankings: "weakref.WeakKeyDictionary[SymbolIndex, _Ranking]" = weakref.WeakKeyDictionary()


def central(catalog: SymbolIndex, db: Connection) -> list[CentralDefinition]:
    """Returns the most important definitions, best first.

    Within one process the result may be a few edits old, so some of them may have gone.
    """
    identity, last_file = symbol_table.revision(db)[0], symbol_table.last_file(db)
    count = db.execute("SELECT count(*) FROM modules").fetchone()[0]
    with _lock:
        known = _rankings.get(catalog)
        # A file may have gone because it is now denied, and a type in another file may list its methods.
        if not known or known.identity != identity or last_file > known.good_until or count < known.files:
            good_until = last_file + int(count * _CHANGED_SHARE)
            known = _rankings[catalog] = _Ranking(identity, good_until, count, _stored_or_ranked(db))
        return known.central


def _stored_or_ranked(db: Connection) -> list[CentralDefinition]:
    try:
        return msgspec.msgpack.decode(stored_ranking.load(db), type=list[CentralDefinition])
    except (msgspec.DecodeError, UnicodeDecodeError):
        ranked = _ranked(db, symbol_table.modules(db))
        stored_ranking.store(db, msgspec.msgpack.encode(ranked))
        return ranked


def _ranked(db: Connection, files: list[tuple[int, int, str]]) -> list[CentralDefinition]:
    sources = [file for file in files if file[1] == Role.SOURCE] or [f for f in files if f[1] != Role.GENERATED]
    lengths: dict[_Key, int] = {}
    # A type's methods may lie in any file of its folder.
    methods: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    kinds: dict[_Key, str] = {}
    by_name: dict[str, list[_Key]] = defaultdict(list)
    for file_id, _, relpath in sorted(sources, key=lambda file: file[2].count("/"))[:MAX_FILES]:
        for name, parent, kind, length in symbol_table.exported(db, file_id):
            key, owner = (relpath, parent, name), (posixpath.dirname(relpath), parent.rpartition(".")[2])
            if kind == "method" or (kind == "declaration" and parent):
                methods[owner][name] = length
            elif _is_listed(name, parent, kind):
                by_name[name] += [] if key in lengths else [key]
                lengths[key], kinds[key] = length, kind
    votes = _votes(db, files, by_name)
    namesakes = Counter(name for names in methods.values() for name in names)

    def own(key: _Key) -> dict[str, int]:
        return methods.get((posixpath.dirname(key[0]), key[2]), {}) if kinds[key] in TYPES else {}

    def score(key: _Key) -> float:
        # An entry point is used by nothing, but it uses much.
        use = 0.2 + votes.definitions[key] + votes.files_used[key[0]] / (16 if key[1] else 8)
        return _size(max(lengths[key], sum(own(key).values()))) * math.pow(use, 0.4)

    def most_used(key: _Key) -> tuple[str, ...]:
        public = {
            name: length
            for name, length in own(key).items()
            if name[0].isalpha() and name not in (key[2], *_BOILERPLATE_METHODS)
        }
        worth = {
            name: _size(length) * (0.2 + votes.methods[name]) / namesakes[name] ** 0.5
            for name, length in public.items()
        }
        return tuple(sorted(worth, key=lambda name: -worth[name])[:_MAX_METHODS])

    wanted = [key for key in lengths if kinds[key] not in ("variable", "macro") or votes.definitions[key]] or lengths
    return [
        CentralDefinition(*key, score(key), most_used(key))
        for key in sorted(wanted, key=score, reverse=True)[:_MAX_RANKED]
    ]


def _is_listed(name: str, parent: str, kind: str) -> bool:
    is_detail = name[0] == "_" or (kind == "type" and bool(parent)) or "tests" in parent.split(".")
    return not is_detail and kind not in SECONDARY and kind != "namespace"


def _size(lines: int) -> float:
    return math.log2(2 + min(lines, 1000))


def _votes(db: Connection, files: list[tuple[int, int, str]], by_name: dict[str, list[_Key]]) -> _Votes:
    """Counts which definitions the files use. In a large project it counts a sample of the files."""
    votes = _Votes()
    for role, worth in _VOTES.items():
        voters = [file for file in files if file[1] == role]
        step = math.ceil(len(voters) / (_MAX_VOTERS * worth)) or 1
        for file_id, _, relpath in voters[::step]:
            imports, chains = symbol_table.used_by(db, file_id)
            used = {key for key in _used(relpath, imports, chains, by_name) if key[0] != relpath}
            for key in used:
                votes.definitions[key] += worth * step
            votes.methods.update({chain.rpartition(".")[2] for chain in chains if "." in chain})
            votes.files_used[relpath] = len({key[0] for key in used})
    return votes


def _used(
    relpath: str, imports: tuple[Import, ...], chains: set[str], by_name: dict[str, list[_Key]]
) -> Iterator[_Key]:
    """Yields the definitions that a file's dotted names most likely refer to."""
    family, folder = family_of(relpath), posixpath.dirname(relpath)
    imported = dict(pair for each in imports for pair in bindings(relpath, each))
    wanted: set[tuple[str, str | None, tuple[str, ...]]] = set()
    for chain in chains:
        head, _, rest = chain.partition(".")
        if head in imported:
            module, name = imported[head]
            wanted.add((name, module, ()))
            wanted.add((rest.partition(".")[0], module, (name,) if family == "python" and name else ()))
        elif head in by_name and (family == "go" or family not in _NEED_IMPORTS):
            wanted.add((head, None, ()))
    for name, source, inner in wanted:
        namesakes = [key for key in by_name.get(name, ())[:_MAX_NAMESAKES] if family_of(key[0]) == family]
        if source is not None:
            fits = [(closeness(relpath, source, key[0], inner), key) for key in namesakes]
        else:
            anywhere = family != "go" and len(namesakes) == 1 and not (name.islower() and name.isalpha())
            fits = [(anywhere or posixpath.dirname(key[0]) == folder, key) for key in namesakes]
        if fits and max(fits)[0]:
            yield max(fits)[1]
