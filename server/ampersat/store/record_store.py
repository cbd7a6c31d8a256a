"""Stores the records of a project's sent turns in SQLite. Long texts are stored once, compressed, under their hash."""

import contextlib
import hashlib
import json
import math
import os
import re
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from ampersat.decoding import well_formed
from ampersat.errors import StoreError
from ampersat.privacy.gate import Released
from ampersat.settings.schema import RecordLimits
from ampersat.store.folder import Store
from ampersat.store.records import Details, Record
from ampersat.store.released_texts import with_facts

# A store at version N has had the first N of these applied. Released steps never change.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        "CREATE TABLE turns (id TEXT PRIMARY KEY, created REAL NOT NULL, record TEXT NOT NULL, details TEXT)",
        "CREATE TABLE texts (hash TEXT PRIMARY KEY, data BLOB NOT NULL)",
        "CREATE TABLE chats (turn TEXT NOT NULL, location BLOB NOT NULL, PRIMARY KEY (turn, location))",
    ),
)
FILE_NAME = "records.sqlite3"
_INLINE = 160
_DAY = 86_400
_AT_CHAT = "hex(location) IN (SELECT value FROM json_each(:chat))"
_TEXT_HASH = re.compile(r'"#(\w{32})"')


def save(store: Store, released: Released[tuple[Record, Details | None]]) -> None:
    """Adds or updates a record. Without details, those that were saved earlier are kept."""
    record, details = released.value
    with _opened(store, write=True) as db:
        packed = [value and json.dumps(_pack(db, value)) for value in (_fields(record), msgspec.to_builtins(details))]
        db.execute(
            "INSERT INTO turns VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE"
            " SET record = excluded.record, details = coalesce(excluded.details, details)",
            (record.id, record.created, *packed),
        )


def note_chat(store: Store, chat: os.PathLike[str], ids: Iterable[str]) -> None:
    """Notes that a chat file holds these replies, so that their records are not pruned while it exists."""
    rows = [(os.fsencode(chat), well_formed(each)) for each in ids]
    if rows and (store.folder / FILE_NAME).exists():
        with _opened(store, write=True) as db:
            db.executemany("INSERT OR IGNORE INTO chats SELECT id, ? FROM turns WHERE id = ?", rows)


def noted_chats(store: Store) -> list[Path]:
    """Returns the files that were noted to hold a recorded reply. Some may be gone."""
    if not (store.folder / FILE_NAME).exists():
        return []
    with _opened(store) as db:
        return [_chat_at(store, location) for (location,) in db.execute("SELECT DISTINCT location FROM chats")]


def noted_in(store: Store, chat: Path) -> list[str]:
    """Returns the ids of all the records that were noted for a chat file."""
    if not (store.folder / FILE_NAME).exists():
        return []
    with _opened(store) as db:
        rows = db.execute(f"SELECT DISTINCT turn FROM chats WHERE {_AT_CHAT}", {"chat": _locations(store, chat)})
        return [turn for (turn,) in rows]


def _locations(store: Store, chat: os.PathLike[str]) -> str:
    """Returns the value for `_AT_CHAT`: each path that a chat has had as its project moved."""
    return json.dumps([os.fsencode(path).hex().upper() for path in store.all_paths_of(Path(chat))])


def _chat_at(store: Store, location: bytes) -> Path:
    return store.after_moves(Path(os.fsdecode(location)))


def load(store: Store, ids: Iterable[str]) -> dict[str, Record]:
    """Returns the records with these ids, by id. Unknown ids are left out."""
    wanted = [well_formed(each) for each in ids]
    if not wanted or not (store.folder / FILE_NAME).exists():
        return {}
    with _opened(store) as db:
        rows = db.execute(
            "SELECT id, record FROM turns WHERE id IN (SELECT value FROM json_each(?))", [json.dumps(wanted)]
        )
        return {each: _record(_unpack(db, json.loads(packed)), store) for each, packed in rows.fetchall()}


def standing_alone(store: Store, chat: os.PathLike[str], held: Iterable[str]) -> list[Record]:
    """Returns the records that stand alone in a chat file whose messages have the ids in `held`.

    A file may be emptied and used again. So those from before its oldest reply count only back to a deleted reply.
    """
    if not (store.folder / FILE_NAME).exists():
        return []
    noted = f"FROM turns WHERE id IN (SELECT turn FROM chats WHERE {_AT_CHAT}) AND id"
    ids = "(SELECT value FROM json_each(:held))"
    values = {"chat": _locations(store, chat), "held": json.dumps(list(map(well_formed, held)))}
    with _opened(store) as db:
        fields = "created, json_extract(record, '$.stands_alone'), id"
        others = db.execute(f"SELECT {fields} {noted} NOT IN {ids}", values).fetchall()
        (oldest,) = db.execute(f"SELECT min(created) {noted} IN {ids}", values).fetchone()
    deleted = (created for created, stands_alone, _ in others if not stands_alone and created < (oldest or math.inf))
    start = max(deleted, default=0)
    return list(
        load(store, (key for created, stands_alone, key in others if stands_alone and created > start)).values()
    )


def _fields(record: Record) -> dict[str, Any]:
    """Returns a record as JSON values. The lists of a tool result become one text, which is stored compressed.

    Uncompressed, the lists of a grep over many files would take three times the room of the result itself.
    """
    fields: dict[str, Any] = msgspec.to_builtins(record)
    for exchange in fields["exchanges"]:
        lists = {name: exchange.pop(name) for name in ("quotes", "names", "reported")}
        exchange["files"] = json.dumps(lists, separators=(",", ":"))
    return fields


def _record(fields: dict[str, Any], store: Store) -> Record:
    """Reverses `_fields`, and fills in the facts that a record from the first release lacks."""
    for exchange in fields["exchanges"]:
        exchange.update(json.loads(exchange.pop("files", "{}")))
    if failed := fields.get("failed"):
        failed["folder"] = str(store.after_moves(Path(failed["folder"])))
    record = msgspec.convert({"has_facts": False} | fields, Record)
    return record if record.has_facts else with_facts(record)


def load_details(store: Store, record: Record) -> Details | None:
    with _opened(store) as db:
        row = db.execute("SELECT details FROM turns WHERE id = ?", [record.id]).fetchone()
        return msgspec.convert(_unpack(db, json.loads(row[0])), Details) if row and row[0] else None


def copy_records(source: Store, target: Store) -> None:
    """Adds the records of one store to another."""
    if (source.folder / FILE_NAME).exists():
        with _opened(source) as old, _opened(target, write=True) as new:
            for table, columns in (("turns", "?, ?, ?, ?"), ("texts", "?, ?"), ("chats", "?, ?")):
                rows = old.execute(f"SELECT * FROM {table}")
                new.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({columns})", rows)


def forget(store: Store, chat: Path, held: Iterable[str | None]) -> None:
    """Removes the records of a chat file but for those in `held`, unless another chat holds them."""
    if ids := set(noted_in(store, chat)).difference(held):
        with _opened(store, write=True) as db:
            for turn in ids:
                values = {"turn": turn, "chat": _locations(store, chat)}
                db.execute(f"DELETE FROM chats WHERE turn = :turn AND {_AT_CHAT}", values)
                db.execute("DELETE FROM turns WHERE id = :turn AND id NOT IN (SELECT turn FROM chats)", values)
            _remove_unused_texts(db)


def _remove_unused_texts(db: sqlite3.Connection) -> None:
    rows = db.execute("SELECT record || coalesce(details, '') FROM turns")
    used = {text for (packed,) in rows for text in _TEXT_HASH.findall(packed)}
    db.execute("DELETE FROM texts WHERE hash NOT IN (SELECT value FROM json_each(?))", [json.dumps(list(used))])


def prune(store: Store, limits: RecordLimits) -> None:
    """Removes records that no existing chat holds: the expired ones, then the oldest until the store fits."""
    with _opened(store, write=True) as db:
        places = db.execute("SELECT turn, location FROM chats").fetchall()
        locations = {location for _, location in places}
        existing = {location for location in locations if os.path.exists(_chat_at(store, location))}
        spared = {turn for turn, location in places if location in existing}
        sizes = dict(db.execute("SELECT hash, length(data) FROM texts").fetchall())
        rows = db.execute("SELECT id, created, record || coalesce(details, '') FROM turns ORDER BY created DESC")
        used: set[str] = set()
        room = limits.max_megabytes * 1_000_000
        for turn, created, packed in sorted(rows, key=lambda row: row[0] not in spared):
            texts = set(_TEXT_HASH.findall(packed)) - used
            room -= len(packed) + sum(sizes.get(text, 0) for text in texts)
            if turn in spared or (room >= 0 and created > time.time() - limits.max_days * _DAY):
                used |= texts
            else:
                db.execute("DELETE FROM turns WHERE id = ?", [turn])
                db.execute("DELETE FROM chats WHERE turn = ?", [turn])
        _remove_unused_texts(db)


@contextlib.contextmanager
def _opened(store: Store, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """Opens the store for one transaction and migrates it if need be. A newer or damaged store is left untouched."""
    file = store.folder / FILE_NAME
    try:
        if write and not file.exists():
            (store.make() / FILE_NAME).touch(mode=0o600)
        with contextlib.closing(sqlite3.connect(file, timeout=15, isolation_level=None)) as db:
            if (version := _version(db)) > len(MIGRATIONS):
                raise StoreError(f"{file} was written by a newer Ampersat and is left alone; upgrade to use it")
            if version == 0:
                db.execute("PRAGMA auto_vacuum = FULL")
            db.execute("PRAGMA secure_delete = ON")
            db.execute("BEGIN IMMEDIATE" if write or version < len(MIGRATIONS) else "BEGIN")
            # Asked again under the lock, since another process may have migrated meanwhile.
            for number, step in list(enumerate(MIGRATIONS, 1))[_version(db) :]:
                for statement in (*step, f"PRAGMA user_version = {number}"):
                    db.execute(statement)
            yield db
            db.execute("COMMIT")
    except (sqlite3.OperationalError, OSError) as error:
        raise store.failure(str(error)) from None
    except (sqlite3.Error, zlib.error, ValueError, LookupError, msgspec.ValidationError) as error:
        raise StoreError(f"{file} is damaged ({error}); move it away to start new records") from None


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _pack(db: sqlite3.Connection, value: Any) -> Any:
    """Replaces each short string by `=` and itself, and each long one by `#` and the hash that it is stored under."""
    if isinstance(value, dict):
        return {key: _pack(db, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_pack(db, item) for item in value]
    if not isinstance(value, str):
        return value
    if len(value) <= _INLINE:
        return f"={well_formed(value)}"
    data = well_formed(value).encode()
    digest = hashlib.sha256(data).hexdigest()[:32]
    if not db.execute("SELECT 1 FROM texts WHERE hash = ?", [digest]).fetchone():
        db.execute("INSERT INTO texts VALUES (?, ?)", (digest, zlib.compress(data, 1)))
    return f"#{digest}"


def _unpack(db: sqlite3.Connection, value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unpack(db, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unpack(db, item) for item in value]
    if not isinstance(value, str):
        return value
    if value.startswith("="):
        return value[1:]
    return zlib.decompress(db.execute("SELECT data FROM texts WHERE hash = ?", [value[1:]]).fetchall()[0][0]).decode()
