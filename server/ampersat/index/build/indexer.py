"""Reads files and writes them into the index. All of this runs in a child process."""

import contextlib
import json
import sqlite3
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ampersat.crashes import record_crash
from ampersat.errors import DeniedError, UnreadableError
from ampersat.index.build import database
from ampersat.index.build.staleness import MAX_INDEXED_BYTES, ReadSettings, digest_of
from ampersat.index.roles import Role, role_of
from ampersat.index.search import postings, terms
from ampersat.index.search.passages import Passage, cut
from ampersat.index.symbols import symbol_table
from ampersat.index.symbols.parsed import Parsed
from ampersat.index.symbols.parsing import language_of, parse
from ampersat.processes.worker import deadline, send_message
from ampersat.workspace.files import File, Workspace

PARSE_SECONDS = 5
_LONGEST_PASSAGE = 20_000
_SECOND = 1_000_000_000


@dataclass(frozen=True)
class _Entry:
    relpath: str
    digest: str
    role: Role
    unparsed: bool
    parsed: Parsed
    passages: list[Passage]
    spans: bytes
    terms: list[bytes]


def parse_in_time(relpath: str, text: str) -> Parsed:
    """Parses a file. The process ends if that takes over `PARSE_SECONDS`."""
    with deadline(PARSE_SECONDS):
        return parse(relpath, text)


def error_line_in_time(relpath: str, text: str) -> int | None:
    """Finds a file's first syntax error. The process ends if that takes over `PARSE_SECONDS`."""
    from ampersat.index.symbols.syntax import error_line

    with deadline(PARSE_SECONDS):
        return error_line(relpath, text)


def index_files(
    index: Path, read_settings: ReadSettings, stamps: Mapping[str, str], unparsable: Collection[str]
) -> None:
    """Indexes the files in `stamps` in one transaction. The `unparsable` ones are indexed without symbols.

    It sends each relpath to the parent before parsing it, and None after the last. So the parent knows which file
    caused a crash.
    """
    workspace = read_settings.workspace()
    entries: list[_Entry] = []
    seen: dict[str, str] = {}
    dropped: list[str] = []
    with contextlib.closing(database.connect(index)) as db:
        for relpath, stamp in stamps.items():
            if db.execute("SELECT 1 FROM seen WHERE relpath = ? AND stamp = ?", (relpath, stamp)).fetchone():
                continue
            file, stamp_is_reliable = _read(workspace, relpath)
            seen[relpath] = stamp if stamp_is_reliable else f"{stamp}?"
            if file is None:
                dropped.append(relpath)
            elif (digest_of(file.text),) != db.execute(
                "SELECT digest FROM files WHERE relpath = ?", (relpath,)
            ).fetchone():
                entries.append(_entry(file, unparsed=relpath in unparsable))
        send_message(None)
        with database.transaction(db):
            _remove(db, [*dropped, *(entry.relpath for entry in entries)])
            db.executemany("INSERT OR REPLACE INTO seen VALUES (?, ?)", seen.items())
            if entries:
                _insert(db, entries)


def forget(index: Path, relpaths: Sequence[str]) -> None:
    """Removes files from the index."""
    with contextlib.closing(database.connect(index)) as db, database.transaction(db):
        _remove(db, relpaths)
        db.executemany("DELETE FROM seen WHERE relpath = ?", [(relpath,) for relpath in relpaths])


def tidy(index: Path, thoroughly: bool) -> None:
    """Compacts the index if that is due.

    Done `thoroughly`, it leaves no trace of removed text, which may since have been declared private.
    """
    with contextlib.closing(database.connect(index)) as db:
        with database.transaction(db):
            postings.tidy(db, now=thoroughly)
            if thoroughly:
                db.execute("INSERT INTO name_uses(name_uses) VALUES ('optimize')")
        if thoroughly:
            db.execute("VACUUM")
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _read(workspace: Workspace, relpath: str) -> tuple[File | None, bool]:
    """Returns the file if it belongs in the index, and whether its stamp is reliable.

    It is not if the file was written within the clock's current tick, since a second write would get the same time.
    """
    path = workspace.roots.path(relpath)
    try:
        status = path.stat()
        tick = 2 * _SECOND if status.st_mtime_ns % _SECOND == 0 else _SECOND // 50
        stamp_is_reliable = not 0 <= time.time_ns() - status.st_mtime_ns < tick
        if status.st_size > MAX_INDEXED_BYTES:
            return None, True
        file = workspace.read(path)
    except (OSError, DeniedError, UnreadableError):
        return None, True
    # A link's target is indexed under its own name, or not at all if git ignores it.
    return file if file.relpath == relpath else None, stamp_is_reliable


def _entry(file: File, *, unparsed: bool) -> _Entry:
    parsed = Parsed()
    if not unparsed and language_of(file.relpath):
        send_message(file.relpath)
        try:
            parsed = parse_in_time(file.relpath, file.text)
        except Exception as error:
            # The user is told of the file with the others that could not be parsed.
            record_crash(error, "parsing a file")
            unparsed = True
    passages = cut(file.lines, parsed)
    body = [terms.packed(passage.text[:_LONGEST_PASSAGE]) for passage in passages]
    spans = np.array([(p.first, p.last, len(packed) // 4) for p, packed in zip(passages, body, strict=True)], "<i4")
    fields = [packed + _names(passage) for passage, packed in zip(passages, body, strict=True)]
    if fields:
        fields[0] += _path(file.relpath)
    role = role_of(file.relpath, file.text)
    return _Entry(file.relpath, digest_of(file.text), role, unparsed, parsed, passages, spans.tobytes(), fields)


def _names(passage: Passage) -> bytes:
    """Returns the search terms for the names that a passage defines."""
    if not passage.name and not passage.defines:
        return b""
    defined = [definition.name for definition in passage.defines]
    exact = b"".join([terms.exact(d.name).to_bytes(4, "little") for d in passage.defines if d.kind != "section"])
    return postings.flipped(terms.packed(" ".join({*passage.name.split("."), *defined})), terms.NAME) + exact


def _path(relpath: str) -> bytes:
    return postings.flipped(terms.packed(relpath), terms.PATH)


def _remove(db: sqlite3.Connection, relpaths: Sequence[str]) -> None:
    for relpath in relpaths:
        if row := db.execute("SELECT id FROM files WHERE relpath = ?", (relpath,)).fetchone():
            symbol_table.delete(db, row[0])
            db.execute("DELETE FROM files WHERE id = ?", row)
            db.execute("DELETE FROM passages WHERE file = ?", row)
            db.execute(
                "UPDATE state SET revision = revision + 1, dead_rows = dead_rows + ?", (postings.DEAD_ROWS_OF_A_FILE,)
            )


def _insert(db: sqlite3.Connection, entries: list[_Entry]) -> None:
    terms_by_file = {}
    for entry in entries:
        values = entry.relpath, entry.digest, int(entry.role), entry.unparsed, entry.spans
        file_id = db.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?)", values).lastrowid or 0
        terms_by_file[file_id] = entry.terms
        symbol_table.insert(db, file_id, entry.parsed)
        names = [passage.name for passage in entry.passages]
        gists = [] if entry.role == Role.GENERATED else [passage.gist for passage in entry.passages]
        db.execute("INSERT INTO passages VALUES (?, ?, ?)", (file_id, json.dumps(names), json.dumps(gists)))
    postings.add(db, terms_by_file)
    db.execute("UPDATE state SET revision = revision + 1")
