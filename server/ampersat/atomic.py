"""Replacing a file so that a crash or a full disk leaves either the old content or the new."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path


def write_atomically(path: Path, data: bytes, *, unless: Callable[[], bool] = lambda: False) -> bool:
    """Writes through symlinks and keeps the file's mode; a new file is private to the user.

    `unless` is asked at the last moment, and calls the write off. Returns whether it was written.
    """
    target = Path(os.path.realpath(path))
    handle, name = tempfile.mkstemp(dir=target.parent, prefix=".ampersat-", suffix=".tmp")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, name)
        if unless():
            return False
        os.replace(name, target)
        return True
    finally:
        Path(name).unlink(missing_ok=True)
