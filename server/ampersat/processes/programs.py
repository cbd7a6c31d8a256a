"""Finds the program that a command names, without looking in the working directory, which may be a cloned project."""

import errno
import os
import shutil
from pathlib import Path


def find_program(name: str, folder: Path | None = None) -> str:
    """Returns a program's absolute path, or raises FileNotFoundError.

    A bare name is looked up in the absolute folders of PATH. Left to itself, Windows would try the working directory
    first, and so would any system for a `.` or an empty entry in PATH. Any other name is relative to `folder`, which
    by default is the user's home.
    """
    name = os.path.expanduser(name)
    places = [str(folder or Path.home())] if os.path.dirname(name) else filter(os.path.isabs, os.get_exec_path())
    # Windows finds npm's .cmd files only by their full name. Before Python 3.12, `which` adds no ending to a path.
    endings = [*os.environ.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").split(";"), ""] if os.name == "nt" else [""]
    paths = [os.path.join(place, name + ending) for place in places for ending in endings]
    # A file that may not be executed is still returned, so that starting it fails with the true cause.
    if found := next(filter(shutil.which, paths), None) or next(filter(os.path.isfile, paths), None):
        return found
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
