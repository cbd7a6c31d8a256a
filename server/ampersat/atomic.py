"""Replaces a file so that a crash or a full disk leaves either the old content or the new."""

import contextlib
import errno
import os
import re
import stat
import time
from collections.abc import Callable
from pathlib import Path

_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_TEMPORARY = re.compile(r"\.ampersat-([a-z]+-)?[0-9a-f]{16}\.tmp")
_ABANDONED_SECONDS = 60
# Windows gives these codes for replacing a file that is open, as a virus scanner often has it for a moment.
_OPEN_ELSEWHERE = (5, 32)
_WAITS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 0)


def write_atomically(
    path: Path,
    data: bytes,
    *,
    unless: Callable[[], bool] = lambda: False,
    private: bool = True,
    mode: int | None = None,
    prefix: str = ".ampersat-",
) -> bool:
    """Replaces the file's content with `data`, and returns whether it did.

    It writes through symlinks, and keeps the file's owner if it may, and its mode unless `mode` is given. A new file is
    private to the user if `private`, and otherwise has the mode that the umask gives. `unless` is called just before
    the file is replaced, and cancels the write by returning True.

    A kill may leave a `prefix*.tmp` beside the file. A later write to that folder removes it.
    """
    target = Path(os.path.realpath(path))
    _remove_abandoned(target.parent)
    old = target.stat() if target.exists() else None
    mode = stat.S_IMODE(old.st_mode) if old and mode is None else mode
    temporary = target.with_name(f"{prefix}{os.urandom(8).hex()}.tmp")
    try:
        with os.fdopen(os.open(temporary, _NEW_FILE, 0o600 if private or mode is not None else 0o666), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if old and hasattr(os, "chown"):
            with contextlib.suppress(OSError):
                os.chown(temporary, old.st_uid, old.st_gid)
        if mode is not None:
            temporary.chmod(mode)
        return _replace(temporary, target, unless)
    finally:
        temporary.unlink(missing_ok=True)


def _replace(temporary: Path, target: Path, unless: Callable[[], bool]) -> bool:
    for wait in _WAITS:
        if unless():
            return False
        try:
            os.replace(temporary, target)
            return True
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _OPEN_ELSEWHERE:
                raise
        time.sleep(wait)
    raise PermissionError(errno.EACCES, "it is read-only or open in another program", str(target))


def _remove_abandoned(folder: Path) -> None:
    """Deletes the temporary files that killed processes left. A recent one may belong to a write that is under way."""
    with contextlib.suppress(OSError):
        for name in filter(_TEMPORARY.fullmatch, os.listdir(folder)):
            with contextlib.suppress(OSError):
                if time.time() - (folder / name).lstat().st_mtime > _ABANDONED_SECONDS:
                    (folder / name).unlink()
