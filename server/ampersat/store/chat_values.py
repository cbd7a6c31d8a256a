"""Stores small values that belong to one chat: what the user picked for it, and its agent's session.

A chat file may come with a cloned repository, so these are kept in the state folder, by the chat's path.
"""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, TypeVar, get_args

import msgspec

from ampersat.store.folder import PICKS_FOLDER, Store
from ampersat.workspace.roots import real

T = TypeVar("T")
Kind = Literal["picks", "agentsession"]


def load(store: Store, chat: Path | None, kind: Kind, shape: type[T]) -> T | None:
    """A missing or damaged file gives None."""
    try:
        return msgspec.json.decode(_file(store, chat, kind).read_bytes(), type=shape)
    except (OSError, ValueError, msgspec.DecodeError):
        return None


def save(store: Store, chat: Path | None, kind: Kind, value: object) -> None:
    store.make(PICKS_FOLDER)
    store.write(_name(store, chat, kind), msgspec.json.encode(value))


def forget(store: Store, chat: Path | None, kinds: Iterable[Kind] = get_args(Kind)) -> None:
    with store.writing():
        for kind in kinds:
            _file(store, chat, kind).unlink(missing_ok=True)


def copy(store: Store, chat: Path | None, new: Path, kinds: Iterable[Kind] = get_args(Kind)) -> None:
    """Replaces the values of the chat `new` by those of `chat`."""
    for kind in kinds:
        if value := load(store, chat, kind, dict):
            save(store, new, kind, value)
        else:
            forget(store, new, [kind])


def prune(store: Store, chats: Iterable[Path], before: float) -> None:
    """Removes the values that were last written before this time, unless they belong to one of these chats."""
    kept = {_file(store, chat, kind) for chat in chats for kind in get_args(Kind)}
    for file in set((store.folder / PICKS_FOLDER).glob("*.json")) - kept:
        with contextlib.suppress(OSError):
            if file.stat().st_mtime < before:
                file.unlink()


def _file(store: Store, chat: Path | None, kind: Kind) -> Path:
    return store.folder / _name(store, chat, kind)


def _name(store: Store, chat: Path | None, kind: Kind) -> str:
    """Chats without a file share one name."""
    return f"{PICKS_FOLDER}/{store.digest_of(real(chat) if chat else Path())[:24]}.{kind}.json"
