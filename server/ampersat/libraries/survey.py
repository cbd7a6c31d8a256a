"""Holds one search for libraries: the folders to look in, what was found, and what would make that outdated."""

import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ampersat.libraries.library import Library
from ampersat.stamps import Stamp, stamp_of

_MAX_DEPTH = 4
_MAX_FOLDERS = 2000
_MAX_BYTES = 20_000_000
_NOT_ENTERED = frozenset({"node_modules", "target", "vendor", "__pycache__", "testdata", "fixtures"})
ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})
# Names and versions come from files that anybody may have written, and become paths and labels.
_NAME = re.compile(r"@?\w[\w.~+-]*(?:/\w[\w.~+-]*)*")
_VERSION = re.compile(r"[\w.!+-]{1,80}")


class Survey:
    """The state of one search. Each package manager's module adds to it.

    `folders` are the places where a manifest or an environment may lie, with their entries' names: the roots, the
    folders above them in their repository, and those a few levels below. `found` pairs each library with the folder
    whose code uses it, the likeliest first. `absent` says why a library of some name cannot be read. `stamps` are those
    of the paths that the result depends on.
    """

    def __init__(self, roots: Sequence[Path]) -> None:
        self.roots = roots
        self.found: list[tuple[Library, Path]] = []
        self.absent: dict[str, str] = {}
        self.notes: list[str] = []
        self.stamps: dict[Path, Stamp | None] = {}
        self.folders = {folder: names(folder) for root in roots for folder in _up_to_top(root)}
        self.folders.update(_below(roots))

    def having(self, *marks: str) -> Iterator[Path]:
        """Yields the folders that have an entry with one of these names."""
        return (folder for folder, entries in self.folders.items() if not entries.isdisjoint(marks))

    def watch(self, *paths: Path) -> None:
        """Notes that the search must be made again if one of these files or folders changes, appears or goes."""
        self.stamps.update((path, stamp_of(path)) for path in paths)

    def add(self, library: Library, user: Path, *stores: Path) -> None:
        """Adds a library for the code in the folder `user`. `stores` are where its package manager keeps libraries.

        A link or a manifest may lead out of those. If it leads into the project, this is the project's own code. Any
        other place needs the user's approval, since a cloned project could name any folder on the machine.
        """
        if not _NAME.fullmatch(library.name):
            return
        version = library.version if _VERSION.fullmatch(library.version) else "unversioned"
        package = library.package if _NAME.fullmatch(library.package) else library.name
        library = replace(library, version=version, package=package, folder=Path(os.path.realpath(library.folder)))
        if not any(map(library.folder.is_relative_to, stores)):
            if root := next(filter(library.folder.is_relative_to, self.roots), None):
                own = library.path.relative_to(root).as_posix()
                self.absent.setdefault(library.name, f"{library.name} is this project's own code; mention it in {own}")
                return
            library = replace(library, linked=library.linked or library.path)
        self.found.append((library, user))


def names(folder: Path) -> frozenset[str]:
    """Returns the names of a folder's entries, or none if it cannot be listed."""
    try:
        return frozenset(os.listdir(folder))
    except (OSError, ValueError):
        return frozenset()


def subfolders(folder: Path) -> list[str]:
    """Returns the names of the folders in a folder, in order. A link is not one."""
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.name for entry in entries if entry.is_dir(follow_symlinks=False))
    except (OSError, ValueError):
        return []


def text_of(file: Path) -> str:
    """Returns a manifest's text, or nothing if it is missing, unreadable or no regular file."""
    try:
        if not os.path.isfile(file):
            return ""
        with file.open("rb") as opened:
            return opened.read(_MAX_BYTES).decode("utf-8-sig", "replace")
    except OSError:
        return ""


def folder_in(variable: str) -> Path | None:
    """Returns the resolved folder that an environment variable names."""
    value = os.environ.get(variable)
    return Path(os.path.realpath(os.path.expanduser(value))) if value else None


def _up_to_top(root: Path) -> list[Path]:
    """Returns a root and the folders above it, as far as the top of its repository if it is in one."""
    folders = [root, *root.parents]
    top = next((at for at, folder in enumerate(folders) if os.path.exists(folder / ".git")), 0)
    return folders[: top + 1]


def _below(roots: Sequence[Path]) -> Iterator[tuple[Path, frozenset[str]]]:
    """Yields folders breadth first. A hidden one may be an environment, but holds no further project."""
    waiting = deque((root, 0) for root in roots)
    for _ in range(_MAX_FOLDERS):
        if not waiting:
            return
        folder, depth = waiting.popleft()
        entries = names(folder)
        yield folder, entries
        is_closed = depth and (folder.name.startswith(".") or not entries.isdisjoint(ENVIRONMENT_MARKS))
        if depth < _MAX_DEPTH and not is_closed:
            waiting += ((folder / name, depth + 1) for name in subfolders(folder) if name not in _NOT_ENTERED)
