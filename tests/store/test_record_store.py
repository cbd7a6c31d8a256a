import contextlib
import dataclasses
import json
import random
import sqlite3
import time
from pathlib import Path

import pytest

from ampersat.errors import StoreError
from ampersat.settings.schema import RecordLimits
from ampersat.store import record_store
from ampersat.store.folder import Store
from ampersat.store.records import Record, SentAttachment, SentMention
from tests.support.model_server import words_in

# A project and its state as format 1 wrote them. Every later release must open them, so they never change.
SAMPLE = Path(__file__).parent / "samples" / "format-1"
DAY = 86_400


@pytest.fixture
def store(sandbox):
    return Store(sandbox.root)


def record(name, age=0, text="x"):
    return Record(
        name, time.time() - age * DAY, "a/b", (SentMention("@a", (SentAttachment("a", text),)),), ending="complete"
    )


def opened(store):
    return contextlib.closing(sqlite3.connect(store.make() / record_store.FILE_NAME, isolation_level=None))


@pytest.fixture
def sample(sandbox, store):
    files = (path for path in (SAMPLE / "project").rglob("*") if path.is_file())
    sandbox.write({path.relative_to(SAMPLE / "project"): path.read_bytes() for path in files})
    with opened(store) as db:
        db.executescript((SAMPLE / "records.sql").read_text("utf-8"))
    return sandbox


def test_the_stored_sample_opens_whole(sample):
    sample.settings(sources=["rules", "memory"])
    done = sample.send("What was the timeout decision?")
    assert "no record" not in done.stderr and "warning" not in done.stderr
    for kept in ("TIMEOUT = 30", "+TIMEOUT = 45", "1 failed", "Timeouts are in seconds", "read_file(", "# Retries"):
        assert kept in sample.model.last
    first = json.loads(sample.run("explain", "a.chat.md", "--json", "--turn", "1").stdout)
    assert "TIMEOUT = 30" in words_in(first["request"]) and first["exchanges"][0]["name"] == "read_file"


def test_a_migration_runs_once_and_keeps_every_record(sample, store, monkeypatch):
    with opened(store) as db:
        ids = [name for (name,) in db.execute("SELECT id FROM turns")]
    before = record_store.load(store, ids)
    steps = (*record_store.MIGRATIONS, ("ALTER TABLE texts ADD COLUMN size INTEGER",))
    monkeypatch.setattr(record_store, "MIGRATIONS", steps)
    assert record_store.load(store, ids) == record_store.load(store, ids) == before and len(before) == 2
    with opened(store) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (len(steps),)


def test_a_migration_that_fails_changes_nothing(store, monkeypatch):
    record_store.save(store, record("a"))
    before = (store.folder / record_store.FILE_NAME).read_bytes()
    monkeypatch.setattr(record_store, "MIGRATIONS", (*record_store.MIGRATIONS, ("DELETE FROM turns", "BROKEN")))
    with pytest.raises(StoreError):
        record_store.load(store, ["a"])
    assert (store.folder / record_store.FILE_NAME).read_bytes() == before


@pytest.mark.parametrize("cause", ["newer Ampersat", "is damaged"])
def test_a_store_that_cannot_be_used_is_left_untouched_and_the_chat_goes_on(sandbox, store, cause):
    sandbox.send("First")
    file = store.folder / record_store.FILE_NAME
    if cause == "is damaged":
        file.write_bytes(b"garbage" * 1000)
    else:
        with opened(store) as db:
            db.execute("PRAGMA user_version = 99")
    before = file.read_bytes()
    assert cause in sandbox.send("Second").stderr
    assert file.read_bytes() == before and sandbox.read().count("Understood.") == 2


def test_a_record_reads_back_and_only_the_user_can_read_it(store):
    saved = record("a", text="é😀\0" * 500)
    image = SentAttachment("b.png", "#not a hash", image=("image/png", b"\x89PNG" * 99, 2, 3), shown=((1, 2),))
    saved = dataclasses.replace(saved, changes=(image,), pile={"draft": 3}, price=0.5)
    record_store.save(store, saved)
    assert record_store.load(store, ["a", "unknown"]) == {"a": saved}
    assert [path.stat().st_mode & 0o077 for path in (store.folder, *store.folder.iterdir())] == [0, 0, 0]


def test_pruning_takes_the_old_and_then_the_oldest_but_spares_chats_that_exist(sandbox, store):
    bulk = {name: random.Random(name).randbytes(400_000).hex() for name in ("new", "newer", "newest")}
    records = [record("kept", 200), record("old", 200), record("orphan", 200)]
    records += [record(name, 3 - n, text) for n, (name, text) in enumerate(bulk.items())]
    for each in records:
        record_store.save(store, each)
    sandbox.write({"a.chat.md": ""})
    record_store.note_chat(store, sandbox.root / "a.chat.md", ["kept"])
    record_store.note_chat(store, sandbox.root / "deleted.chat.md", ["orphan"])
    record_store.prune(store, RecordLimits(max_days=90, max_megabytes=1))
    assert record_store.load(store, [each.id for each in records]).keys() == {"kept", "newer", "newest"}
    assert (store.folder / record_store.FILE_NAME).stat().st_size < 1_100_000
