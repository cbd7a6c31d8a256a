"""Tells folders apart without their paths, so that one is known again after it has been moved or renamed."""

import contextlib
import ctypes
import itertools
import os
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_MAX_DEPTH = 3
_MAX_FOLDERS = 2000
# From <linux/stat.h> and <fcntl.h>. They are the same on every architecture.
_AT_FDCWD, _STATX_BTIME, _STATX_BYTES, _BTIME_OFFSET = -100, 0x800, 256, 80


class Mark(NamedTuple):
    """A folder's inode number, and the time of its creation in nanoseconds, or 0 if its file system keeps none.

    A move within a disk keeps both, and a copy gets others. The number alone proves little, since a new folder often
    gets that of one which was just deleted. The device's number is left out, as it can change at a restart.
    """

    inode: int
    born: int


def mark_of(folder: Path) -> Mark | None:
    try:
        status = os.stat(folder)
    except OSError:
        return None
    return Mark(status.st_ino, _born(folder, status))


def marks_above(folder: Path) -> Iterator[Mark]:
    """Yields the marks of the folders that hold `folder`, nearest first, up to the top of its disk."""
    for inner, outer in zip((folder, *folder.parents), folder.parents, strict=False):
        if os.path.ismount(inner) or not (mark := mark_of(outer)):
            return
        yield mark


def find_marked(mark: Mark, start: Path) -> Path | None:
    """Looks for a folder a few levels below `start`, and then below its parent. It gives up after some thousands."""
    nearby = itertools.chain(_folders_below(start), () if os.path.ismount(start) else _folders_below(start.parent))
    same_inode = (Path(entry) for entry in nearby if entry.inode() == mark.inode)
    return next((folder for folder in same_inode if mark_of(folder) == mark), None)


def _folders_below(top: Path) -> Iterator[os.DirEntry[str]]:
    """Yields folders, the shallowest first. It enters no other disk, and no hidden folder, such as the trash."""
    waiting = [(top, 1)]
    for folder, depth in itertools.islice(waiting, _MAX_FOLDERS):
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            if folder == top or not os.path.ismount(folder):
                inner = [entry for entry in entries if entry.is_dir(follow_symlinks=False)]
                yield from inner
                waiting += [(Path(entry), depth + 1) for entry in inner if depth < _MAX_DEPTH and entry.name[0] != "."]


def _born(folder: Path, status: os.stat_result) -> int:
    if sys.platform == "win32":
        # Before Python 3.12, the time of creation has the name that other systems use for the last change.
        return getattr(status, "st_birthtime_ns", status.st_ctime_ns)
    if sys.platform != "linux":
        return max(0, int(getattr(status, "st_birthtime", 0) * 1e9))
    # Python's `stat` does not ask Linux for it.
    statx, answer = getattr(ctypes.CDLL(None), "statx", None), ctypes.create_string_buffer(_STATX_BYTES)
    if not statx or statx(_AT_FDCWD, os.fsencode(folder), 0, _STATX_BTIME, answer):
        return 0
    seconds, nanoseconds = struct.unpack_from("qI", answer, _BTIME_OFFSET)
    return int(seconds * 10**9 + nanoseconds) if struct.unpack_from("I", answer)[0] & _STATX_BTIME else 0
