"""Stores and queries each file's definitions, imports and references, in tables of the catalog's database."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any, Protocol

from ampersat.index.symbols.parsed import Definition, Import, Parsed

# `name_uses` is an inverted index with no text of its own. It says which files use a name, in any case.
SCHEMA = """
CREATE TABLE IF NOT EXISTS definitions(
    file INTEGER NOT NULL, name TEXT NOT NULL, parent TEXT NOT NULL, kind TEXT NOT NULL,
    first INTEGER NOT NULL, line INTEGER NOT NULL, last INTEGER NOT NULL,
    signature TEXT NOT NULL, bases TEXT NOT NULL, uses TEXT NOT NULL, local INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS definitions_by_file ON definitions(file);
CREATE INDEX IF NOT EXISTS definitions_by_name ON definitions(name, parent);
CREATE TABLE IF NOT EXISTS modules(file INTEGER PRIMARY KEY, imports TEXT NOT NULL, uses TEXT NOT NULL);
CREATE VIRTUAL TABLE IF NOT EXISTS name_uses USING fts5(
    names, content='', detail=none, columnsize=0, tokenize="ascii tokenchars '_$'"
);
"""

_WORD = re.compile(r"[\w$]+")
_SELECT = (
    "SELECT relpath, role, name, parent, kind, first, line, last, signature, bases, uses, local "
    "FROM definitions JOIN files ON files.id = definitions.file"
)


@dataclass(frozen=True)
class Symbol:
    """A definition, with the relpath and role of its file."""

    relpath: str
    role: int
    definition: Definition


class SymbolIndex(Protocol):
    """An index that holds these tables. The `Catalog` is one, and documents these members."""

    generation: int

    @property
    def ready(self) -> bool: ...

    def reading(self) -> AbstractContextManager[Connection]: ...


def insert(db: Connection, file_id: int, parsed: Parsed) -> None:
    """Stores what was parsed. Sections are left out: only `@file#section` names one, and that reads the file."""
    rows = [
        (file_id, d.name, d.parent, d.kind, d.first, d.line, d.last, d.signature, " ".join(d.bases), d.uses, d.local)
        for d in parsed.definitions
        if d.kind != "section"
    ]
    if not (rows or parsed.imports or parsed.uses):
        return
    imports = json.dumps(
        [(each.module, each.first, each.last, each.names) for each in parsed.imports], separators=(",", ":")
    )
    db.executemany("INSERT INTO definitions VALUES (?,?,?,?,?,?,?,?,?,?,?)", rows)
    db.execute("INSERT INTO modules VALUES (?,?,?)", (file_id, imports, parsed.uses))
    names = " ".join([parsed.uses, *(row[-2] for row in rows)])
    db.execute("INSERT INTO name_uses(rowid, names) VALUES (?,?)", (file_id, names))


def delete(db: Connection, file_id: int) -> None:
    module = db.execute("SELECT uses FROM modules WHERE file = ?", (file_id,)).fetchone()
    if module is None:
        return
    # A contentless FTS5 table deletes a row only when it is given the same words again.
    inner = db.execute("SELECT uses FROM definitions WHERE file = ? ORDER BY rowid", (file_id,))
    names = " ".join([module[0], *(uses for (uses,) in inner)])
    db.execute("INSERT INTO name_uses(name_uses, rowid, names) VALUES ('delete',?,?)", (file_id, names))
    db.execute("DELETE FROM definitions WHERE file = ?", (file_id,))
    db.execute("DELETE FROM modules WHERE file = ?", (file_id,))


def defined(db: Connection, name: str, owner: str | None = None, limit: int = -1) -> list[Symbol]:
    """Returns the definitions of an undotted name, likeliest first.

    If there is an `owner`, their parent must be that or end with it. An empty one asks for top-level definitions.
    """
    if owner is None:
        where = "?2 IS NULL"
    else:
        where = "(parent = ?2 OR substr(parent, -length(?2) - 1) = '.' || ?2)" if owner else "parent = ?2"
    order = "local, kind = 'field', role, parent != ''"
    return _symbols(
        db.execute(f"{_SELECT} WHERE name = ?1 AND {where} ORDER BY {order} LIMIT ?3", (name, owner, limit))
    )


def parsed(db: Connection, relpath: str) -> tuple[int, Parsed] | None:
    """Returns a file's role and what parsing found in it, or None if nothing is stored."""
    module = db.execute(
        "SELECT id, role, imports, uses FROM files JOIN modules ON file = id WHERE relpath = ?", (relpath,)
    ).fetchone()
    if module is None:
        return None
    file_id, role, imports, uses = module
    symbols = _symbols(db.execute(f"{_SELECT} WHERE file = ? ORDER BY definitions.rowid", (file_id,)))
    return role, Parsed(tuple(symbol.definition for symbol in symbols), _imports(imports), uses)


def users(db: Connection, *names: str) -> list[tuple[int, str]]:
    """Returns the role and relpath of each file whose code has all these undotted names, in any case."""
    words = [word for name in names for word in _WORD.findall(name)]
    if not words:
        return []
    query = "SELECT role, relpath FROM name_uses JOIN files ON id = name_uses.rowid WHERE name_uses MATCH ?"
    return db.execute(query, (" ".join(f'"{word}"' for word in words),)).fetchall()


def revision(db: Connection) -> tuple[str, int]:
    """Returns the index's identity and revision, or an empty identity if it has lost them.

    File ids can be compared only within one identity.
    """
    return db.execute("SELECT identity, revision FROM state").fetchone() or ("", 0)


def last_file(db: Connection) -> int:
    """Returns the highest id of a file with code. A file gets a higher id each time that it is indexed."""
    return int(db.execute("SELECT coalesce(max(file), 0) FROM modules").fetchone()[0])


def count_after(db: Connection, file_id: int) -> int:
    """Returns the number of definitions in files with a higher id."""
    return int(db.execute("SELECT count(*) FROM definitions WHERE file > ?", (file_id,)).fetchone()[0])


def names_after(db: Connection, file_id: int) -> Iterator[tuple[str, int, str]]:
    """Yields the qualified name, file's role and kind of each non-local definition in files with a higher id."""
    yield from db.execute(
        "SELECT ltrim(parent || '.' || name, '.'), role, kind FROM definitions JOIN files ON files.id = file "
        "WHERE file > ? AND NOT local",
        (file_id,),
    )


def modules(db: Connection) -> list[tuple[int, int, str]]:
    """Returns the id, role and relpath of each file that has code."""
    return db.execute(
        "SELECT id, role, relpath FROM files WHERE id IN (SELECT file FROM modules) ORDER BY relpath"
    ).fetchall()


def exported(db: Connection, file_id: int) -> list[tuple[str, str, str, int]]:
    """Returns the name, parent, kind and length in lines of a file's definitions, except fields and local ones."""
    query = (
        "SELECT name, parent, kind, last - line + 1 FROM definitions WHERE file = ? AND NOT local AND kind != 'field'"
    )
    return db.execute(query, (file_id,)).fetchall()


def used_by(db: Connection, file_id: int) -> tuple[tuple[Import, ...], set[str]]:
    """Returns a file's imports, and all the dotted names in its code."""
    imports, outer, inner = db.execute(
        "SELECT imports, uses, (SELECT group_concat(uses, ' ') FROM definitions WHERE file = ?1) "
        "FROM modules WHERE file = ?1",
        (file_id,),
    ).fetchone()
    return _imports(imports), {*outer.split(), *(inner or "").split()}


def starting_with(db: Connection, start: str, limit: int) -> list[str]:
    """Returns the qualified names of definitions whose own name starts with `start`."""
    query = "SELECT DISTINCT ltrim(parent || '.' || name, '.') FROM definitions WHERE name BETWEEN ? AND ? LIMIT ?"
    return [name for (name,) in db.execute(query, (start, f"{start}\U0010ffff", limit))]


def _symbols(rows: Iterable[Any]) -> list[Symbol]:
    return [
        Symbol(
            relpath,
            role,
            Definition(name, parent, kind, first, line, last, head, tuple(bases.split()), uses, bool(local)),
        )
        for relpath, role, name, parent, kind, first, line, last, head, bases, uses, local in rows
    ]


def _imports(stored: str) -> tuple[Import, ...]:
    return tuple(
        Import(module, first, last, tuple(map(tuple, names))) for module, first, last, names in json.loads(stored)
    )
