"""Replaces a file so that a crash or a full disk leaves either the old content or the new."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path


def write_atomically(path: Path, data: bytes, *, unless: Callable[[], bool] = lambda: False) -> bool:
    """Replaces the file's content with `data`, and returns whether it did.

    It writes through symlinks and keeps the file's mode. A new file is private to the user. `unless` is called just
    before the file is replaced, and cancels the write by returning True.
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
