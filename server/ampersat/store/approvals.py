"""Stores what the user has allowed for a project: paths outside it, and its redaction hook."""

import hashlib
import json
import os
from pathlib import Path

from ampersat.store.folder import Store


def approved_paths(store: Store) -> frozenset[Path]:
    """Returns the paths outside the project that the user has allowed. A missing or damaged file allows none."""
    try:
        return frozenset(map(Path, json.loads((store.folder / "approvals.json").read_bytes())["paths"]))
    except (OSError, ValueError, KeyError, TypeError):
        return frozenset()


def approve_path(store: Store, path: Path) -> None:
    paths = sorted(map(str, approved_paths(store) | {path}))
    store.write("approvals.json", json.dumps({"format": 1, "paths": paths}, indent=2).encode())


def hook_files(root: Path, command: tuple[str, ...]) -> list[Path]:
    """Returns the project's files that a hook's command names."""
    return [root / word for word in command if (root / word).is_relative_to(root) and os.path.isfile(root / word)]


def _fingerprint(root: Path, command: tuple[str, ...]) -> bytes:
    digest = hashlib.sha256(json.dumps(command).encode())
    for file in hook_files(root, command):
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest().encode()


def is_trusted(store: Store, command: tuple[str, ...]) -> bool:
    """Returns whether the user has trusted this hook command, with the files that it names as they are now."""
    try:
        return (store.folder / "trust").read_bytes() == _fingerprint(store.root, command)
    except OSError:
        return False


def trust(store: Store, command: tuple[str, ...]) -> None:
    store.write("trust", _fingerprint(store.root, command))


def revoke(store: Store) -> None:
    """Withdraws the trust in the project's hook."""
    (store.folder / "trust").unlink(missing_ok=True)
