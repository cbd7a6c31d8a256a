"""Replaces a file so that a crash or a full disk leaves either the old content or the new."""

import contextlib
import os
import stat
from collections.abc import Callable
from pathlib import Path

_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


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
    the file is replaced, and cancels the write by returning True. A kill may leave a `prefix*.tmp` beside it.
    """
    target = Path(os.path.realpath(path))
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
        if unless():
            return False
        os.replace(temporary, target)
        return True
    finally:
        temporary.unlink(missing_ok=True)
