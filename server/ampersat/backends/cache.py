"""Small facts about models, kept between runs. Losing one costs only a question or a worse estimate."""

import contextlib
import hashlib
from pathlib import Path
from typing import TypeVar

import msgspec

from ampersat.atomic import write_atomically
from ampersat.settings.home import cache_folder

T = TypeVar("T")

_unwritten: dict[Path, bytes] = {}


def _file(kind: type, subject: tuple[object, ...]) -> Path:
    digest = hashlib.sha256(ascii(subject).encode()).hexdigest()[:24]
    return cache_folder() / "models" / f"{kind.__name__.strip('_').lower()}-{digest}.json"


def recall(kind: type[T], *subject: object) -> T | None:
    file = _file(kind, subject)
    try:
        return msgspec.json.decode(_unwritten.get(file) or file.read_bytes(), type=kind)
    except (OSError, ValueError, msgspec.DecodeError):
        return None


def remember(fact: object, *subject: object) -> None:
    """If the cache cannot be written, the fact still holds for this run."""
    file = _file(type(fact), subject)
    _unwritten[file] = data = msgspec.json.encode(fact)
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, data)
        _unwritten.pop(file, None)
