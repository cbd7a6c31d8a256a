"""Tells one state of an index from another, and caches what is computed from each index."""

import sqlite3
import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

_Value = TypeVar("_Value")
_MAX_INDEXES = 8


def revision(db: sqlite3.Connection) -> tuple[str, int]:
    """Returns the index's random identity, and a number that rises whenever any process changes its content."""
    row: tuple[str, int] | None = db.execute("SELECT identity, revision FROM state").fetchone()
    if row is None:
        raise sqlite3.DatabaseError("the index has lost its state")
    return row


class IndexCache(Generic[_Value]):
    """Keeps the latest value for each index, so that projects which are open together do not evict each other.

    The values are large, so only the indexes that were used last are kept.
    """

    def __init__(self) -> None:
        self._values: dict[Hashable, tuple[Hashable, _Value]] = {}
        self._lock = threading.Lock()

    def get(self, index: Hashable, version: Hashable, load: Callable[[], _Value]) -> _Value:
        """Returns the value of `index`, and calls `load` only if none is kept for this `version`."""
        known = self._values.get(index)
        if known is None or known[0] != version:
            known = version, load()
        with self._lock:
            self._values.pop(index, None)
            self._values[index] = known
            if len(self._values) > _MAX_INDEXES:
                del self._values[next(iter(self._values))]
        return known[1]
