"""Loads the indexed files and their passages as arrays, so that ranking needs no loop over either."""

import functools
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ampersat.index.revisions import IndexCache, revision
from ampersat.index.roles import Role, compiled, declarations
from ampersat.index.search.file_names import FileNames

Numbers = NDArray[np.intp]


@dataclass(frozen=True)
class Layout:
    """The files and passages of one index. Files are numbered in the order of their relpaths, and passages file by
    file.

    `relpaths`, `digests`, `ids` and `roles` have an entry for each file, and `starts` gives its first passage.
    `numbers` maps a file's id in the database to its number, or to -1. `owners` gives each passage's file, `firsts` and
    `lasts` its lines, and `lengths` its number of terms.
    """

    relpaths: Sequence[str]
    digests: Sequence[str]
    ids: Numbers
    numbers: Numbers
    roles: Numbers
    starts: Numbers
    owners: Numbers
    firsts: NDArray[np.int32]
    lasts: NDArray[np.int32]
    lengths: NDArray[np.int32]

    def span(self, file: int) -> slice:
        """Returns the range of a file's passages."""
        return slice(int(self.starts[file]), int(self.starts[file + 1]))

    def locate(self, ids: NDArray[np.integer], places: NDArray[np.integer]) -> tuple[Numbers, NDArray[np.bool_]]:
        """Turns pairs of a file's id and a position in that file into passage numbers.

        Pairs whose file has changed or gone are dropped. The second result marks the pairs that were kept.
        """
        files = self.numbers.take(ids, mode="clip")
        passages = self.starts.take(files) + places
        alive = (files >= 0) & (passages < self.starts.take(files + 1))
        return passages[alive], alive

    def best_of_each_file(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.maximum.reduceat(scores, self.starts[:-1])

    @functools.cached_property
    def file_lengths(self) -> Numbers:
        return np.add.reduceat(self.lengths, self.starts[:-1], dtype=np.intp)

    @functools.cached_property
    def names(self) -> FileNames:
        return FileNames(self.relpaths)


_layouts = IndexCache[Layout]()


def layout_of(db: sqlite3.Connection) -> Layout:
    """Returns the layout of an index. It is loaded again only after the index has changed."""
    identity, number = revision(db)
    # Each empty stand-in for an unbuilt index has a new identity, and would evict a real index.
    return _layouts.get(identity, number, lambda: _load(db)) if number else _load(db)


def _load(db: sqlite3.Connection) -> Layout:
    rows = db.execute(
        "SELECT relpath, digest, id, role, spans FROM files WHERE length(spans) ORDER BY relpath"
    ).fetchall()
    relpaths, digests, ids, roles, blobs = zip(*rows, strict=True) if rows else ((),) * 5
    try:
        spans = np.frombuffer(b"".join(blobs), "<i4").reshape(-1, 3)
    except (TypeError, ValueError):
        raise sqlite3.DatabaseError("the passages are damaged") from None
    counts = np.array([len(blob) // 12 for blob in blobs], np.intp)
    numbers = np.full(max(ids, default=0) + 2, -1, np.intp)
    numbers[list(ids)] = np.arange(len(ids))
    starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.intp)
    owners = np.repeat(np.arange(len(rows)), counts)
    firsts, lasts, lengths = spans.T.copy()
    least = np.where(compiled(relpaths), Role.GENERATED, np.where(declarations(relpaths), Role.OTHER, Role.SOURCE))
    return Layout(
        relpaths,
        digests,
        np.array(ids, np.intp),
        numbers,
        np.maximum(np.array(roles, np.intp), least),
        starts,
        owners,
        firsts,
        lasts,
        lengths,
    )
