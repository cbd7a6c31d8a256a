"""Hides a secret in a file's name from a record, in a form that still leads to the file.

A record needs the true names to check them against later denials. So each part of a relpath that a mask would change is
stored as a hash, and found again by listing its folder.
"""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

_SEAL = "[masked: name "


def sealed(relpath: str, masked: str) -> str:
    """Returns the relpath with a hash in place of each part that its `masked` form lacks."""
    kept = set(masked.split("/"))
    return "/".join(part if part in kept or is_sealed(part) else _hashed(part) for part in relpath.split("/"))


def is_sealed(relpath: str) -> bool:
    return _SEAL in relpath


def unsealed(relpath: str, path_of: Callable[[str], Path]) -> str:
    """Reverses `sealed`. A part stays sealed if nothing on disk has its name any more."""
    done = ""
    for part in relpath.split("/"):
        names = _listed(path_of(done)) if is_sealed(part) else ()
        done += next((name for name in names if _hashed(name) == part), part) + "/"
    return done[:-1]


def _hashed(name: str) -> str:
    return f"{_SEAL}{hashlib.sha256(name.encode(errors='surrogatepass')).hexdigest()[:24]}]"


def _listed(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except (OSError, ValueError):
        return []
