"""Removes, once a day, the expired records, checkpoints and picks, and what deleted projects left, but never a chat."""

import contextlib
import os
import shutil
import time
from pathlib import Path

from ampersat.errors import StoreError
from ampersat.settings.home import cache_folder, project_id, state_folder
from ampersat.settings.schema import RecordLimits
from ampersat.store import chat_values, chats, checkpoints, identity, record_store
from ampersat.store.folder import Store, all_stores

_DAY = 86_400
_KEPT = (chats.FOLDER, chats.TRASH, record_store.FILE_NAME, identity.FILE_NAME, identity.ROOT_FILE_NAME)


def prune_daily(store: Store, limits: RecordLimits) -> None:
    """Prunes this project's records, and then what belongs to no project, unless that was done within the last day."""
    if _is_older(store.folder / "pruned", _DAY):
        _prune_records(store, limits)
        checkpoints.prune(store)
        _prune_chat_values(store, limits)
        store.write("pruned", b"")
    if _is_older(stamp := state_folder() / "pruned", _DAY):
        with store.writing():
            stamp.touch(mode=0o600)
        _prune_deleted(limits)


def _prune_records(store: Store, limits: RecordLimits) -> None:
    chats.note_unnamed_chats(store)
    record_store.prune(store, limits)


def _prune_chat_values(store: Store, limits: RecordLimits) -> None:
    """A chat that has a pick but no reply yet may be in no list, so its values get at least a day."""
    known = filter(os.path.exists, (*record_store.noted_chats(store), *chats.unnamed_chats(store)))
    chat_values.prune(store, known, time.time() - max(limits.max_days, 1) * _DAY)


def _prune_deleted(limits: RecordLimits) -> None:
    # With a limit of no days, an index that is in use right now would count as unused.
    seconds, kept_indexes = max(limits.max_days, 1) * _DAY, set()
    for store in all_stores():
        if _is_unused(store.folder, seconds) and _is_deleted(store):
            # A store that is damaged, or is from a later release, is left as it is.
            with contextlib.suppress(StoreError, OSError):
                _clear(store, limits)
        else:
            kept_indexes.add(project_id(store.root))
    # An index is only a cache, and does not say whose it is. So any other goes once it is unused for as long.
    for index in cache_folder().glob("index-v*/*"):
        if index.name not in kept_indexes and _is_unused(index, seconds):
            shutil.rmtree(index, ignore_errors=True)


def _is_deleted(store: Store) -> bool:
    """Returns whether a project is gone from a disk that is there. If it is found nearby, its state follows it."""
    if moved := store.identity.moved_to():
        Store(moved)
        return False
    if os.path.exists(store.root):
        return store.identity.is_replaced() and Store(store.root).folder != store.folder
    return store.identity.is_missing()


def _clear(store: Store, limits: RecordLimits) -> None:
    """Removes all but a deleted project's chats and their records, or the whole folder if it has none."""
    # This raises for records that cannot be read, before anything is removed.
    record_store.noted_chats(store)
    for path in (path for path in store.folder.iterdir() if not path.name.startswith(_KEPT)):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    if (store.folder / record_store.FILE_NAME).exists():
        _prune_records(store, limits)
    if not chats.holds_any(store) and not record_store.noted_chats(store):
        shutil.rmtree(store.folder)


def _is_unused(folder: Path, seconds: float) -> bool:
    return all(_is_older(path, seconds) for path in (folder, *folder.glob("*")))


def _is_older(path: Path, seconds: float) -> bool:
    """Returns whether a file was last changed that long ago, or is absent."""
    try:
        return path.stat().st_mtime < time.time() - seconds
    except OSError:
        return True
