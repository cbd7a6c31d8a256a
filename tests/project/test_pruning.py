import contextlib
import os
import shutil
import sqlite3
import time

import pytest

from ampersat.project.pruning import prune_daily
from ampersat.settings.schema import RecordLimits
from ampersat.store import identity, record_store
from ampersat.store.agent_picks import pick_agent, picks_of
from ampersat.store.chats import delete_chat, new_chat
from ampersat.store.folder import Store


@pytest.fixture
def store(sandbox):
    """That of a project on what stands for a disk, with an index and a chat of its own."""
    sandbox.root = sandbox.root.with_name("disk") / "project"
    sandbox.commit({"a.py": "def heron():\n    pass\n", "../other/b.py": ""})
    sandbox.send("See @a.py")
    sandbox.run("index")
    return Store(sandbox.root)


def prune_after(sandbox, days):
    """Prunes from another project, when all that is stored is that many days old."""
    then = time.time() - days * 86_400
    for file in sandbox.home.rglob(record_store.FILE_NAME):
        with contextlib.closing(sqlite3.connect(file)) as db, db:
            db.execute("UPDATE turns SET created = ?", [then])
    for path in sandbox.home.rglob("*"):
        os.utime(path, (then, then))
    prune_daily(Store(sandbox.home), RecordLimits())


def kept(sandbox, store):
    """The numbers of records and of indexes."""
    indexes = len(list(sandbox.home.rglob("index.sqlite")))
    if not (store.folder / record_store.FILE_NAME).exists():
        return 0, indexes
    with contextlib.closing(sqlite3.connect(store.folder / record_store.FILE_NAME)) as db:
        return db.execute("SELECT count(*) FROM turns").fetchone()[0], indexes


@pytest.mark.parametrize("is_released", [False, True])
def test_a_deleted_project_leaves_nothing_after_ninety_days(sandbox, store, is_released):
    if is_released:
        (store.folder / identity.FILE_NAME).unlink()
    shutil.rmtree(sandbox.root)
    prune_after(sandbox, 89)
    assert kept(sandbox, store) == (1, 1)
    prune_after(sandbox, 91)
    assert kept(sandbox, store) == (0, 0) and not store.folder.exists()


@pytest.mark.parametrize(("days", "is_kept"), [(89, True), (91, False)])
def test_the_picks_of_a_chat_that_is_gone_last_as_long_as_its_records(sandbox, store, days, is_kept):
    chats = sandbox.root / "a.chat.md", new_chat(store, "My notes"), sandbox.root / "gone.chat.md"
    for chat in chats:
        pick_agent(store, chat, "acp/codex")
    prune_after(sandbox, days)
    prune_daily(store, RecordLimits())
    assert [bool(picks_of(store, chat).agents) for chat in chats] == [True, True, is_kept]


def test_a_deleted_project_keeps_its_unnamed_chats_with_their_records(sandbox, store):
    chat = new_chat(store, "My notes")
    sandbox.run("send", str(chat))
    chat = chat.rename(chat.with_name("by-hand.chat.md"))
    sandbox.run("run", "--", "echo", "heron")
    sandbox.ask("Why?")
    shutil.rmtree(sandbox.root.parent)
    prune_after(sandbox, 400)
    assert "My notes" in chat.read_text() and kept(sandbox, store) == (1, 0)
    assert not (store.folder / "terminal").exists()


def test_a_deleted_project_keeps_the_chats_in_its_trash(sandbox, store):
    chat = delete_chat(store, (sandbox.root / "a.chat.md").rename(sandbox.root / ".hidden.chat.md"))
    shutil.rmtree(sandbox.root)
    prune_after(sandbox, 400)
    assert chat.exists() and kept(sandbox, store) == (0, 0)


def test_a_project_that_another_has_replaced_counts_as_deleted(sandbox, store):
    shutil.rmtree(sandbox.root)
    sandbox.commit({"c.py": "z = 1\n"})
    prune_after(sandbox, 400)
    assert not store.folder.exists()


def test_a_project_that_is_merely_unused_or_has_moved_nearby_keeps_its_records(sandbox, store):
    prune_after(sandbox, 400)
    assert kept(sandbox, store) == (1, 1)
    sandbox.root.parent.rename(sandbox.root.parent.with_name("renamed"))
    prune_after(sandbox, 400)
    assert kept(sandbox, store)[0] == 1


@pytest.mark.parametrize("is_released", [False, True])
def test_a_project_on_a_disk_that_is_not_mounted_keeps_everything(sandbox, store, monkeypatch, is_released):
    disk = sandbox.root.parent
    monkeypatch.setattr(os.path, "ismount", lambda path: path == disk)
    Store(sandbox.root)
    if is_released:
        (store.folder / identity.FILE_NAME).unlink()
    disk.rename(disk.with_name(".unmounted"))
    disk.mkdir()
    prune_after(sandbox, 400)
    assert kept(sandbox, store) == (1, 1)


def test_a_deleted_projects_records_from_a_later_release_are_left_alone(sandbox, store):
    with contextlib.closing(sqlite3.connect(store.folder / record_store.FILE_NAME)) as db:
        db.execute("PRAGMA user_version = 99")
    shutil.rmtree(sandbox.root)
    prune_after(sandbox, 400)
    assert kept(sandbox, store)[0] == 1
