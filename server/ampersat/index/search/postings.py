"""Stores the inverted index: which passages hold a term, and how often.

Records lie in buckets by their term's hash, as arrays that numpy reads without a loop. SQLite's own full-text
ranking is too slow for the hundreds of terms in a pasted bug report.
"""

import sqlite3
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

RECORD = np.dtype([("term", "<u4"), ("file", "<u4"), ("passage", "<u2"), ("count", "<u2")])
Postings = NDArray[np.void]
_BUCKETS = 1024
# Each write adds a row to many buckets and each change leaves old records behind. Past this, `tidy` is due.
_MAX_DEAD_ROWS = 40 * _BUCKETS
DEAD_ROWS_OF_A_FILE = 50


def counted(files: Mapping[int, Sequence[bytes]]) -> Postings:
    """Returns the records of some files in the order of their buckets, given each passage's packed terms by file id."""
    passages = [passage for each in files.values() for passage in each]
    terms = np.frombuffer(b"".join(passages), "<u4").astype(np.uint64)
    owners = np.repeat(np.arange(len(passages), dtype=np.uint64), [len(passage) // 4 for passage in passages])
    # One sort does it all. From the highest bits down, a key has the bucket, the rest of the term, and the passage.
    keys, counts = np.unique(terms % _BUCKETS << 54 | terms // _BUCKETS << 32 | owners, return_counts=True)
    owners, sizes = (keys & 0xFFFFFFFF).astype(np.intp), [len(each) for each in files.values()]
    records = np.zeros(len(keys), RECORD)
    records["term"] = (keys >> 32 & 0x3FFFFF) * _BUCKETS + (keys >> 54)
    records["file"] = np.repeat(list(files), sizes).take(owners)
    records["passage"] = np.concatenate([np.arange(size) for size in sizes]).take(owners)
    records["count"] = np.minimum(counts, 0xFFFF)
    return records


def flipped(packed: bytes, field: int) -> bytes:
    """Moves packed terms to another field, `terms.NAME` or `terms.PATH`, by flipping that field's bits in each."""
    count = len(packed) // 4
    bits = int.from_bytes(packed, "little") ^ int.from_bytes(field.to_bytes(4, "little") * count, "little")
    return bits.to_bytes(4 * count, "little")


def add(db: sqlite3.Connection, files: Mapping[int, Sequence[bytes]]) -> None:
    """Stores the terms of some files, as `counted` takes them, as one new row in each bucket that they fall into."""
    records = counted(files)
    buckets, data = records["term"] % _BUCKETS, records.tobytes()
    ends = (np.cumsum(np.bincount(buckets, minlength=_BUCKETS)) * RECORD.itemsize).tolist()
    rows = [(n, data[start:end]) for n, (start, end) in enumerate(zip([0, *ends], ends, strict=False)) if end > start]
    db.executemany("INSERT INTO postings VALUES (?, ?)", rows)
    db.execute("UPDATE state SET dead_rows = dead_rows + ?", (len(rows),))


def _bucket(db: sqlite3.Connection, number: int) -> Postings:
    rows = db.execute("SELECT records FROM postings WHERE bucket = ?", (number,))
    try:
        return np.frombuffer(b"".join(row[0] for row in rows), RECORD)
    except (TypeError, ValueError):
        raise sqlite3.DatabaseError("the postings are damaged") from None


def look_up(db: sqlite3.Connection, terms: Collection[int]) -> dict[int, Postings]:
    """Returns each term's records, including those of files that have since changed or gone."""
    buckets = {number: _bucket(db, number) for number in {term % _BUCKETS for term in terms}}
    return {term: (bucket := buckets[term % _BUCKETS]).compress(bucket["term"] == term) for term in terms}


def tidy(db: sqlite3.Connection, *, now: bool = False) -> None:
    """Joins each bucket's rows and drops outdated records, if that is due or wanted `now`.

    Call it in a transaction.
    """
    if not now and db.execute("SELECT dead_rows FROM state").fetchone()[0] < _MAX_DEAD_ROWS:
        return
    live_ids = np.array([row[0] for row in db.execute("SELECT id FROM files")], np.uint32)
    for number in range(_BUCKETS):
        records = _bucket(db, number)
        db.execute("DELETE FROM postings WHERE bucket = ?", (number,))
        if kept := records.compress(np.isin(records["file"], live_ids)).tobytes():
            db.execute("INSERT INTO postings VALUES (?, ?)", (number, kept))
    db.execute("UPDATE state SET dead_rows = 0")
