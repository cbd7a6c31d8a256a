"""Joins two state folders that belong to one project."""

import contextlib
import os
import shutil
from pathlib import Path

from ampersat.errors import AmpersatError, RefusedError
from ampersat.store import approvals, chats, record_store
from ampersat.store.folder import PICKS_FOLDER, TRUST_FILE_NAME, Store, all_stores, projects_folder
from ampersat.store.identity import write_identity
from ampersat.workspace.roots import find_root

_LOCK_SECONDS = 60


def open_store(root: Path) -> Store:
    """Returns a project's Store, joined with any others that the first release made for other spellings of its path."""
    store = Store(root)
    for twin in _others(store):
        if not twin.identity.mark and twin.identity.is_at(root):
            # If this fails, the other folder is still there for the next start.
            with contextlib.suppress(AmpersatError):
                _merge(twin, store, keeps_approvals=True)
    return store


def left_behind(store: Store) -> list[Store]:
    """Returns the stores that have chats and may be this project's, since their own project is not at its path."""
    with_chats = (other for other in _others(store) if chats.unnamed_chats(other))
    return [other for other in with_chats if other.root == store.root or not os.path.lexists(other.root)]


def take_over(store: Store, old_root: Path) -> None:
    """Gives a project the state of the one that was at `old_root`, except for what the user allowed there."""
    is_project = old_root.exists() and find_root(old_root) == old_root
    in_use = Store(old_root).folder if is_project else None
    found = [other for other in _others(store) if other.identity.is_at(old_root)]
    if not found:
        raise RefusedError(f"nothing else is stored for {old_root}; give the path at which the project was last used")
    if not (sources := [other for other in found if other.folder != in_use]):
        raise RefusedError(f"{old_root} is still there and keeps its chats; move or delete it first")
    for source in sources:
        _merge(source, store, keeps_approvals=False)


def _others(store: Store) -> list[Store]:
    return [other for other in all_stores() if other.folder != store.folder]


def _merge(source: Store, target: Store, *, keeps_approvals: bool) -> None:
    """Moves what one state folder holds into another, and then removes it. After a kill it can be run again."""
    from filelock import FileLock

    with target.writing(), FileLock(projects_folder() / "merging.lock", timeout=_LOCK_SECONDS, mode=0o600):
        target.make()
        target.identity = target.identity.once_at(source.identity)
        write_identity(target.folder, target.identity)
        if not source.folder.exists():
            return
        record_store.copy_records(source, target)
        for folder in (chats.FOLDER, chats.TRASH):
            for chat in chats.unnamed_chats(source, folder):
                chats.move_chat(source, chat, target, folder)
        chats.note_unnamed_chats(target)
        if keeps_approvals:
            for path in approvals.approved_paths(source):
                approvals.approve_path(target, path)
        trust = list(source.folder.glob(TRUST_FILE_NAME)) if keeps_approvals else []
        inner = (file for file in source.folder.glob("*/*") if keeps_approvals or file.parent.name != PICKS_FOLDER)
        for file in (*inner, *trust):
            within = file.relative_to(source.folder)
            if not (new := target.make(*within.parent.parts) / file.name).exists():
                file.rename(new)
        shutil.rmtree(source.folder)
