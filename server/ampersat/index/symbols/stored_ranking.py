"""Keeps the ranking of a project's definitions in its index, so that the next process need not work it out again."""

import contextlib
import sqlite3
from pathlib import Path

from ampersat.index.symbols import symbol_table

# Any change to a file with code deletes the ranking in the same transaction. So it is never out of date, and the names
# from a file that has become private leave the disk together with that file's other rows.
SCHEMA = """
CREATE TABLE IF NOT EXISTS ranking(id INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TRIGGER IF NOT EXISTS module_added AFTER INSERT ON modules BEGIN DELETE FROM ranking; END;
CREATE TRIGGER IF NOT EXISTS module_removed AFTER DELETE ON modules BEGIN DELETE FROM ranking; END;
"""


def load(db: sqlite3.Connection) -> bytes:
    """Returns the stored ranking, or no bytes if there is none."""
    row = db.execute("SELECT CAST(data AS BLOB) FROM ranking").fetchone()
    return bytes(row[0]) if row else b""


def store(db: sqlite3.Connection, data: bytes) -> None:
    """Stores a ranking that was worked out from the view `db`, which stays as it is.

    It never waits, and does nothing if the index has changed since, is being written or cannot be written.
    """
    with contextlib.suppress(sqlite3.Error):
        if not (file := db.execute("PRAGMA database_list").fetchone()[2]):
            return
        with contextlib.closing(sqlite3.connect(f"{Path(file).as_uri()}?mode=rw", uri=True, timeout=0)) as writer:
            writer.execute("PRAGMA synchronous = NORMAL")
            writer.execute("PRAGMA secure_delete = ON")
            with writer:
                writer.execute("BEGIN IMMEDIATE")
                if symbol_table.revision(writer) == symbol_table.revision(db):
                    writer.execute("INSERT OR REPLACE INTO ranking VALUES (1, ?)", (data,))
