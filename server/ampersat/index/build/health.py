"""Reports what an index holds and whether it is intact, without changing it."""

import contextlib
import sqlite3
from dataclasses import dataclass, field
from pathlib import Path

from ampersat.index.build import database
from ampersat.workspace.roots import Roots


@dataclass(frozen=True)
class Health:
    """The state of the index in `file`. If it cannot be used, `error` says why and nothing is counted."""

    file: Path
    error: str | None = None
    file_count: int = 0
    unparsed: list[str] = field(default_factory=list)


def index_health(roots: Roots) -> Health | None:
    """Reads the whole index of these roots. Returns None if none has been built."""
    file = next((place for place in database.places(roots) if place.exists()), None)
    if file is None:
        return None
    try:
        with contextlib.closing(database.connect(file)) as db:
            database.check_schema(db)
            check_integrity(db)
            return Health(file, None, count_files(db), unparsed_files(db))
    except sqlite3.Error as error:
        return Health(file, str(error))


def check_integrity(db: sqlite3.Connection) -> None:
    """Reads every page, and raises DatabaseError if one is damaged."""
    if (verdict := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise sqlite3.DatabaseError(verdict)


def count_files(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT count(*) FROM files").fetchone()[0])


def unparsed_files(db: sqlite3.Connection) -> list[str]:
    """Returns the relpaths of the files that crashed or stalled the parser."""
    return [relpath for (relpath,) in db.execute("SELECT relpath FROM files WHERE unparsed ORDER BY relpath")]
