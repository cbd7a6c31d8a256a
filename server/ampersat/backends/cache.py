"""Keeps small facts about models on disk between runs.

Losing one costs only a request to a server or a worse estimate. A value's class gives its file the name and its JSON
the keys, so renaming the class or a field discards what users have cached.
"""

import contextlib
import hashlib
from pathlib import Path
from typing import TypeVar

import msgspec

from ampersat.atomic import write_atomically
from ampersat.settings.home import cache_folder

T = TypeVar("T")

# Values whose files could not be written. They still hold for this run.
_unwritten: dict[Path, bytes] = {}


def _file(kind: type, key: tuple[object, ...]) -> Path:
    digest = hashlib.sha256(ascii(key).encode()).hexdigest()[:24]
    return cache_folder() / "models" / f"{kind.__name__.strip('_').lower()}-{digest}.json"


def load(kind: type[T], *key: object) -> T | None:
    """Returns the value of this class that was stored under `key`, or None."""
    file = _file(kind, key)
    try:
        return msgspec.json.decode(_unwritten.get(file) or file.read_bytes(), type=kind)
    except (OSError, ValueError, msgspec.DecodeError):
        return None


def store(value: object, *key: object) -> None:
    """Stores a value under its class and `key`. If the disk refuses it, it is kept in memory."""
    file = _file(type(value), key)
    _unwritten[file] = data = msgspec.json.encode(value)
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, data)
        _unwritten.pop(file, None)
