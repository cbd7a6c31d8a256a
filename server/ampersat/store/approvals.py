"""Stores what the user has allowed for a project: paths outside it, and its redaction hook."""

import contextlib
import functools
import hashlib
import json
import os
import re
from pathlib import Path

from ampersat.errors import StoreError
from ampersat.store.folder import APPROVALS_FILE_NAME, TRUST_FILE_NAME, Store
from ampersat.store.hook_files import MAX_FILES, HookFiles, hook_files

_LARGE_BYTES = 1_000_000
_PARENT_FOLDER = re.compile(r"""(?<![^\s"'=:/\\])\.\.(?![^\s"';&|/\\])""")


def approved_paths(store: Store) -> frozenset[Path]:
    """Returns the paths outside the project that the user has allowed. A missing or damaged file allows none."""
    try:
        return frozenset(map(Path, json.loads((store.folder / APPROVALS_FILE_NAME).read_bytes())["paths"]))
    except (OSError, ValueError, KeyError, TypeError):
        return frozenset()


def approve_path(store: Store, path: Path) -> None:
    paths = sorted(map(str, approved_paths(store) | {path}))
    store.write(APPROVALS_FILE_NAME, json.dumps({"format": 1, "paths": paths}, indent=2).encode())


def fingerprint(root: Path, command: tuple[str, ...]) -> bytes:
    """Returns a digest of a hook's command and of the project's files that it may run."""
    files = hook_files(root, command)
    digest = hashlib.sha256(_first_fingerprint(command, files))
    for file in files.others:
        digest.update(os.fsencode(file.relative_to(root).as_posix()) + b"\0" + _digest(file))
    return digest.hexdigest().encode()


def _first_fingerprint(command: tuple[str, ...], files: HookFiles) -> bytes:
    """Returns the digest as the first release stored it, which covers only the files that are arguments."""
    digest = hashlib.sha256(json.dumps(command).encode())
    for file in files.arguments:
        digest.update(_digest(file))
    return digest.hexdigest().encode()


def _digest(file: Path) -> bytes:
    status = file.stat()
    # A quick edit may leave a file's times as they were, so only a file that is slow to read goes by them.
    read = _read_digest if status.st_size > _LARGE_BYTES else _read_digest.__wrapped__
    return read(file, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@functools.lru_cache(maxsize=MAX_FILES)
def _read_digest(file: Path, stamp: tuple[int, ...]) -> bytes:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").digest()


def is_trusted(store: Store, command: tuple[str, ...]) -> bool:
    """Returns whether the user has trusted this hook command, with the files that it may run as they are now."""
    try:
        stored = (store.folder / TRUST_FILE_NAME).read_bytes()
        return stored == _trusted_value(store, command) or _upgraded(store, command)
    except OSError:
        return False


def _trusted_value(store: Store, command: tuple[str, ...]) -> bytes:
    return fingerprint(store.root, command) + _place(store, command)


def _place(store: Store, command: tuple[str, ...]) -> bytes:
    """Returns a moved project's path if its hook has a path like `../redact`, which means another file there."""
    is_tied = store.identity.former and any(map(_PARENT_FOLDER.search, command))
    return os.fsencode(store.identity.path) if is_tied else b""


def _upgraded(store: Store, command: tuple[str, ...]) -> bool:
    """Renews an approval from the first release, unless a file that it did not cover has changed since it was given."""
    stored, files = store.folder / TRUST_FILE_NAME, hook_files(store.root, command)
    changed_at = (max(status.st_mtime_ns, status.st_ctime_ns) for status in map(os.stat, files.others))
    if (
        stored.read_bytes() != _first_fingerprint(command, files) + _place(store, command)
        or max(changed_at, default=0) > stored.stat().st_mtime_ns
    ):
        return False
    with contextlib.suppress(StoreError):
        trust(store, command)
    return True


def trust(store: Store, command: tuple[str, ...]) -> None:
    store.write(TRUST_FILE_NAME, _trusted_value(store, command))


def revoke(store: Store) -> None:
    """Withdraws the trust in the project's hook."""
    (store.folder / TRUST_FILE_NAME).unlink(missing_ok=True)
