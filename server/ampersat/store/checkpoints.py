"""Stores checkpoints: copies of a project's files as they were when a turn began. Every function here may block.

They share one private database, which holds each content once. It is unmasked, so nothing from it may be sent or
printed without the gate.
"""

import contextlib
import hashlib
import json
import sqlite3
import time
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from ampersat.errors import StoreError
from ampersat.store.folder import Store

FILE_NAME = "checkpoints-1.sqlite"
MAX_CHECKPOINTS = 20
MAX_DAYS = 30
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS contents (digest TEXT PRIMARY KEY, data BLOB NOT NULL)",
    "CREATE TABLE IF NOT EXISTS checkpoints (id INTEGER PRIMARY KEY AUTOINCREMENT, reply TEXT NOT NULL,"
    " taken_at REAL NOT NULL, running BLOB, body BLOB NOT NULL)",
)

NoCopy = Literal["ignored", "denied", "large", "link", "unreadable"]


class FileState(NamedTuple):
    """What is known of one file. It has the `digest` of its stored content, or else `no_copy` says why it has none."""

    size: int
    modified_ns: int
    changed_ns: int
    mode: int
    digest: str | None = None
    no_copy: NoCopy | None = None


@dataclass(frozen=True)
class Checkpoint:
    """The files under one folder at one moment, by their paths from that folder.

    `folder` is relative to the project's top. `folders` are those that were listed, and `skipped` those that were not,
    such as ignored ones. `head` is git's branch and commit, if there are any.
    """

    reply: str
    taken_at: float
    folder: str
    head: str | None
    files: dict[str, FileState]
    folders: list[str]
    skipped: list[str]
    id: int = 0


class Save(NamedTuple):
    """An edit that the user saved during a turn, as the texts before and after it.

    `before` is None if it is not known. All that the saved text has is then taken for the user's.
    """

    name: str
    before: str | None
    after: str


@dataclass(frozen=True)
class Running:
    """What is needed to work out a turn's changes if its process is killed.

    `seen` are the files that differed from the checkpoint at the last look, with None for a deleted one. The next look
    was due before `alive_until`.
    """

    chat: str | None
    alive_until: float
    seen: dict[str, FileState | None] = field(default_factory=dict)
    saves: tuple[Save, ...] = ()


class Checkpoints:
    """One transaction on a project's checkpoints. Get it from `opened`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def put(self, data: bytes) -> str:
        """Stores a file's content, and returns its digest."""
        digest = digest_of(data)
        if not self._db.execute("SELECT 1 FROM contents WHERE digest = ?", (digest,)).fetchone():
            self._db.execute("INSERT INTO contents VALUES (?, ?)", (digest, zlib.compress(data, 1)))
        return digest

    def content(self, digest: str) -> bytes:
        return zlib.decompress(
            self._db.execute("SELECT data FROM contents WHERE digest = ?", (digest,)).fetchall()[0][0]
        )

    def add(self, checkpoint: Checkpoint) -> Checkpoint:
        """Stores a checkpoint, and returns it with its id."""
        body = _packed([checkpoint.folder, checkpoint.head, checkpoint.files, checkpoint.folders, checkpoint.skipped])
        values = checkpoint.reply, checkpoint.taken_at, body
        added = self._db.execute("INSERT INTO checkpoints (reply, taken_at, body) VALUES (?, ?, ?)", values)
        return replace(checkpoint, id=added.lastrowid or 0)

    def get(self, key: int) -> Checkpoint:
        query = "SELECT reply, taken_at, body FROM checkpoints WHERE id = ?"
        reply, taken_at, body = self._db.execute(query, (key,)).fetchall()[0]
        folder, head, files, folders, skipped = json.loads(zlib.decompress(body))
        states = {name: FileState(*state) for name, state in files.items()}
        return Checkpoint(reply, taken_at, folder, head, states, folders, skipped, key)

    def latest(self, replies: Collection[str] | None = None) -> Checkpoint | None:
        """Returns the latest checkpoint, or the latest that belongs to one of these replies."""
        rows = self._db.execute("SELECT id, reply FROM checkpoints ORDER BY id DESC").fetchall()
        return next((self.get(key) for key, reply in rows if replies is None or reply in replies), None)

    def set_running(self, key: int, running: Running | None) -> None:
        """Notes how far a checkpoint's turn has come, or with None that it has ended."""
        value = running and _packed([running.chat, running.alive_until, running.seen, running.saves])
        self._db.execute("UPDATE checkpoints SET running = ? WHERE id = ?", (value, key))

    def running(self) -> dict[int, Running]:
        """Returns the turns that have not ended, by their checkpoints' ids, earliest first."""
        found = {}
        for key, value in self._db.execute("SELECT id, running FROM checkpoints WHERE running NOT NULL ORDER BY id"):
            chat, alive_until, seen, saves = json.loads(zlib.decompress(value))
            states = {name: FileState(*state) if state else None for name, state in seen.items()}
            found[key] = Running(chat, alive_until, states, tuple(Save(*save) for save in saves))
        return found

    def prune(self) -> None:
        """Deletes the checkpoints that are too old or too many, and the contents that only they needed.

        Finding those contents means reading every checkpoint. So when there are too many, half of them go at once.
        """
        ended = [key for (key,) in self._db.execute("SELECT id FROM checkpoints WHERE running IS NULL ORDER BY id")]
        last_to_go = ended[-MAX_CHECKPOINTS // 2 - 1] if len(ended) > MAX_CHECKPOINTS else 0
        query = "DELETE FROM checkpoints WHERE taken_at < ? OR (id <= ? AND running IS NULL)"
        if not self._db.execute(query, (time.time() - MAX_DAYS * 86_400, last_to_go)).rowcount:
            return
        needed = {state.digest for running in self.running().values() for state in running.seen.values() if state}
        for (key,) in self._db.execute("SELECT id FROM checkpoints").fetchall():
            needed.update(state.digest for state in self.get(key).files.values())
        unneeded = [row for row in self._db.execute("SELECT digest FROM contents") if row[0] not in needed]
        self._db.executemany("DELETE FROM contents WHERE digest = ?", unneeded)


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def exist(store: Store) -> bool:
    return (store.folder / FILE_NAME).exists()


@contextlib.contextmanager
def opened(store: Store, *, write: bool = False) -> Iterator[Checkpoints]:
    """Opens the checkpoints for one transaction, and creates their database if need be. Raises StoreError."""
    file = store.folder / FILE_NAME
    try:
        if not file.exists():
            (store.make() / FILE_NAME).touch(mode=0o600)
        with contextlib.closing(sqlite3.connect(file, timeout=120, isolation_level=None)) as db:
            if not db.execute("PRAGMA page_count").fetchone()[0]:
                db.execute("PRAGMA auto_vacuum = FULL")
            for statement in _SCHEMA:
                db.execute(statement)
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield Checkpoints(db)
            db.execute("COMMIT")
    except (sqlite3.OperationalError, OSError) as error:
        raise store.failure(str(error)) from None
    except (sqlite3.Error, zlib.error, json.JSONDecodeError, IndexError) as error:
        raise StoreError(f"{file} is damaged ({error}); delete it, and only @$since loses its starting point") from None


def prune(store: Store) -> None:
    if exist(store):
        with opened(store, write=True) as checkpoints:
            checkpoints.prune()


def _packed(value: object) -> bytes:
    """Unlike msgspec, the standard library can write the lone surrogates that buffers and file names may hold."""
    return zlib.compress(json.dumps(value).encode(), 1)
