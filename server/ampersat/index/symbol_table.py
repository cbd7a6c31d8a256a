"""Every file's definitions, imports and references, in the catalog's database. Queries join its `files(id, label)`."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any

from ampersat.index.symbols import Definition, Import, Parsed

# `name_uses` is an inverted index with no text of its own. It says which files use a name, in any case.
SCHEMA = """
CREATE TABLE IF NOT EXISTS definitions(
    file INTEGER NOT NULL, name TEXT NOT NULL, parent TEXT NOT NULL, kind TEXT NOT NULL,
    first INTEGER NOT NULL, line INTEGER NOT NULL, last INTEGER NOT NULL,
    signature TEXT NOT NULL, bases TEXT NOT NULL, uses TEXT NOT NULL, local INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS definitions_by_file ON definitions(file);
CREATE INDEX IF NOT EXISTS definitions_by_name ON definitions(name);
CREATE TABLE IF NOT EXISTS modules(file INTEGER PRIMARY KEY, imports TEXT NOT NULL, uses TEXT NOT NULL);
CREATE VIRTUAL TABLE IF NOT EXISTS name_uses USING fts5(
    names, content='', detail=none, columnsize=0, tokenize="ascii tokenchars '_$'"
);
"""

_SELECT = (
    "SELECT label, name, parent, kind, first, line, last, signature, bases, uses, local "
    "FROM definitions JOIN files ON files.id = definitions.file"
)


@dataclass(frozen=True)
class Symbol:
    """A definition, and the label of its file."""

    label: str
    definition: Definition


def insert(db: Connection, file_id: int, parsed: Parsed) -> None:
    """Sections are left out: only `@file#section` names one, and that reads the file."""
    rows = [
        (file_id, d.name, d.parent, d.kind, d.first, d.line, d.last, d.signature, " ".join(d.bases), d.uses, d.local)
        for d in parsed.definitions
        if d.kind != "section"
    ]
    if not (rows or parsed.imports or parsed.uses):
        return
    imports = json.dumps([[each.module, *each.names] for each in parsed.imports], separators=(",", ":"))
    db.executemany("INSERT INTO definitions VALUES (?,?,?,?,?,?,?,?,?,?,?)", rows)
    db.execute("INSERT INTO modules VALUES (?,?,?)", (file_id, imports, parsed.uses))
    names = " ".join([parsed.uses, *(row[-2] for row in rows)])
    db.execute("INSERT INTO name_uses(rowid, names) VALUES (?,?)", (file_id, names))


def delete(db: Connection, file_id: int) -> None:
    module = db.execute("SELECT uses FROM modules WHERE file = ?", (file_id,)).fetchone()
    if module is None:
        return
    # An index without text forgets a row only when it is given the same words again.
    inner = db.execute("SELECT uses FROM definitions WHERE file = ? ORDER BY rowid", (file_id,))
    names = " ".join([module[0], *(uses for (uses,) in inner)])
    db.execute("INSERT INTO name_uses(name_uses, rowid, names) VALUES ('delete',?,?)", (file_id, names))
    db.execute("DELETE FROM definitions WHERE file = ?", (file_id,))
    db.execute("DELETE FROM modules WHERE file = ?", (file_id,))


def defined(db: Connection, name: str, limit: int = -1) -> list[Symbol]:
    """The definitions of an undotted name."""
    return _symbols(db.execute(f"{_SELECT} WHERE name = ? LIMIT ?", (name, limit)))


def _symbols(rows: Iterable[Any]) -> list[Symbol]:
    return [
        Symbol(label, Definition(name, parent, kind, first, line, last, head, tuple(bases.split()), uses, bool(local)))
        for label, name, parent, kind, first, line, last, head, bases, uses, local in rows
    ]


def _imports(stored: str) -> tuple[Import, ...]:
    return tuple(Import(module, tuple(names)) for module, *names in json.loads(stored))
