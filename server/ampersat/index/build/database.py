"""Locates, creates and opens the index's SQLite file, and recognises a damaged one."""

import contextlib
import os
import secrets
import sqlite3
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

from ampersat.index.symbols import stored_ranking, symbol_table
from ampersat.libraries.library import SCHEME
from ampersat.settings.home import cache_folder, project_id
from ampersat.workspace.roots import Roots

# Raise it whenever the same file would be indexed differently, or its definitions ranked differently.
VERSION = 2
_BUSY_SECONDS = 60

# `seen` has a row for every file that was looked at, and `files` for those that are indexed.
# A file gets a new id whenever it changes, so its old postings stop counting without being deleted.
SCHEMA = """
CREATE TABLE IF NOT EXISTS state(identity TEXT NOT NULL, revision INTEGER NOT NULL, dead_rows INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS seen(relpath TEXT PRIMARY KEY, stamp TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS files(
    id INTEGER PRIMARY KEY AUTOINCREMENT, relpath TEXT NOT NULL UNIQUE, digest TEXT NOT NULL,
    role INTEGER NOT NULL, unparsed INTEGER NOT NULL, spans BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS passages(file INTEGER PRIMARY KEY, names TEXT NOT NULL, gists TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS postings(bucket INTEGER NOT NULL, records BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS postings_by_bucket ON postings(bucket);
"""


def places(roots: Roots) -> Iterator[Path]:
    """Yields where the index may live: in the cache folder, or failing that in a private temporary one."""
    name = project_id(Path(os.pathsep.join(str(root.path) for root in roots.all)))
    if library := roots.library:
        # Every project that has this version uses one index, unless it is a working copy of the library.
        where = library.folder if library.linked else library.family
        name = project_id(Path(where, library.relpath.removeprefix(SCHEME), f"lib {library.title}".replace("/", " ")))
    within = Path(f"index-v{VERSION}", name, "index.sqlite")
    yield cache_folder() / within
    with contextlib.suppress(OSError):
        yield _fallback_folder() / within


def _fallback_folder() -> Path:
    folder = Path(tempfile.gettempdir(), f"ampersat-{project_id(cache_folder())}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if sys.platform != "win32" and (status.st_uid != os.getuid() or status.st_mode & 0o077):
        raise PermissionError(f"{folder} is not private")
    return folder


def _schema() -> str:
    return SCHEMA + symbol_table.SCHEMA + stored_ranking.SCHEMA


def create(file: Path, schema: str | None = None) -> None:
    """Creates the file unless it exists. Any number of processes may do so at once.

    The vector store passes a `schema` of its own.
    """
    file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with contextlib.closing(sqlite3.connect(file, timeout=_BUSY_SECONDS, isolation_level=None)) as db:
        if not _stored_version(db):
            _use_wal(db)
            with transaction(db):
                if not _stored_version(db):
                    _create_tables(db, schema)
        check_schema(db, schema)


def check_schema(db: sqlite3.Connection, schema: str | None = None) -> None:
    """Raises DatabaseError if the file was created with another schema."""
    if _stored_version(db) != _schema_version(schema):
        raise sqlite3.DatabaseError("it has other tables than this version needs")


def _stored_version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _schema_version(schema: str | None) -> int:
    return zlib.crc32((schema or _schema()).encode()) >> 1 | 1


def _use_wal(db: sqlite3.Connection) -> None:
    """Turns on the write-ahead log. It retries, since SQLite does not wait for its lock to change the journal mode."""
    give_up = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not is_busy(error) or time.monotonic() > give_up:
                raise
            time.sleep(0.02)


def _create_tables(db: sqlite3.Connection, schema: str | None) -> None:
    # `executescript` would commit first.
    statement = ""
    for part in (schema or _schema()).split(";"):
        statement += f"{part};"
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""
    if schema is None:
        db.execute("INSERT INTO state VALUES (?, 0, 0)", (secrets.token_hex(8),))
    db.execute(f"PRAGMA user_version = {_schema_version(schema)}")


def connect(file: Path) -> sqlite3.Connection:
    """Opens an existing file. Close the connection soon, so that it does not outlast a file that is replaced."""
    db = sqlite3.connect(f"{file.absolute().as_uri()}?mode=rw", uri=True, timeout=_BUSY_SECONDS, isolation_level=None)
    try:
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA secure_delete = ON")
    except sqlite3.Error:
        db.close()
        raise
    return db


def empty() -> sqlite3.Connection:
    """Returns an empty index in memory, for readers to use while there is no real one."""
    db = sqlite3.connect(":memory:", isolation_level=None)
    _create_tables(db, None)
    return db


@contextlib.contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def is_busy(error: BaseException) -> bool:
    """Returns whether an error means that another process holds the lock."""
    return "is locked" in str(error)


def is_damage(error: BaseException) -> bool:
    """Returns whether an error means that the file must be rebuilt.

    It goes by the class and SQLite's message, since an error loses its code on the way from a child process.
    """
    if isinstance(error, sqlite3.OperationalError):
        return any(sign in str(error) for sign in ("no such", "no column", "decode", "unsupported file", "malformed"))
    return type(error) in (sqlite3.DatabaseError, sqlite3.IntegrityError)


def remove(file: Path) -> None:
    for ending in ("-wal", "-shm", ""):
        Path(f"{file}{ending}").unlink(missing_ok=True)
