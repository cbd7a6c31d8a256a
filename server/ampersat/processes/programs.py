"""Finds the program that a command names, without looking in the working directory, which may be a cloned project."""

import errno
import os
from pathlib import Path


def find_program(name: str, folder: Path | None = None) -> str:
    """Returns a program's absolute path, or raises FileNotFoundError.

    A bare name is looked up in the absolute folders of PATH. Left to itself, Windows would try the working directory
    first, and so would any system for a `.` or an empty entry in PATH. Any other name is relative to `folder`, which
    by default is the user's home.
    """
    files = _candidates(name, folder)
    # A file that may not be executed is still returned, so that starting it fails with the true cause.
    if found := next(filter(_is_executable, files), None) or next(iter(files), None):
        return found
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)


def installed_program(name: str, folder: Path | None = None) -> str | None:
    """Returns the path that `find_program` gives if that program can be run, and otherwise None."""
    return next(filter(_is_executable, _candidates(name, folder)), None)


def child_environment() -> dict[str, str]:
    """Returns this process's variables, changed so that a child finds no program or module in its working directory."""
    environment = dict(os.environ, NoDefaultCurrentDirectoryInExePath="1")
    for name in ("PATH", "PYTHONPATH"):
        # An empty PATH would itself mean the working directory.
        if folders := list(filter(os.path.isabs, environment.pop(name, "").split(os.pathsep))):
            environment[name] = os.pathsep.join(folders)
    return environment


def _candidates(name: str, folder: Path | None) -> list[str]:
    name = os.path.expanduser(name)
    base = os.path.abspath(folder or Path.home())
    places = [base] if os.path.dirname(name) else filter(os.path.isabs, os.get_exec_path())
    paths = (os.path.join(place, name + ending) for place in places for ending in _endings(name))
    return list(filter(os.path.isfile, paths))


def _endings(name: str) -> list[str]:
    """Returns what may be added to a name. Windows runs only files that end as PATHEXT says, such as npm's `.cmd`."""
    if os.name != "nt":
        return [""]
    endings = list(filter(None, os.environ.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").upper().split(";")))
    return [""] if name.upper().endswith(tuple(endings)) else endings


def _is_executable(path: str) -> bool:
    return os.access(path, os.X_OK)
