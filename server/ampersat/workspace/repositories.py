"""Finds the git repository around a folder, and the settings that decide what it ignores."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

from ampersat.errors import UnreadableError
from ampersat.workspace.git import git

_Stamp = tuple[int, ...]


@dataclass(frozen=True)
class Repository:
    """A git repository, as seen from a folder in it.

    `steps` are the names that lead from `top` down to that folder. `index` is git's list of tracked files.
    `user_excludes` is the file that `core.excludesfile` names, and `excludes` is `info/exclude`. `any_case` is
    `core.ignorecase`. All of this stays true until one of the `config_files` changes.
    """

    top: Path
    steps: tuple[str, ...]
    index: Path
    user_excludes: Path
    excludes: Path
    any_case: bool
    config_files: tuple[str, ...]


def find_repository(folder: Path) -> Repository | None:
    """Asks git about the repository that `folder` lies in or is the top of. Returns None if there is none."""
    marks = [os.path.join(above, ".git") for above in (folder, *folder.parents)]
    if not any(map(os.path.lexists, marks)):
        return None
    try:
        asked = git(folder, "rev-parse", "--show-prefix", "--git-path", "index", "--git-path", "info/exclude")
        listed = os.fsdecode(git(folder, "config", "-z", "--show-origin", "--list")).split("\0")
    except UnreadableError:
        return None
    prefix, index, excludes = os.fsdecode(asked).split("\n")[:3]
    steps = tuple(prefix.split("/")[:-1])
    top = Path(os.path.normpath(folder.joinpath(*[".."] * len(steps))))
    settings = dict(entry.partition("\n")[::2] for entry in listed[1::2])
    user_folder = os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")
    # The user's own files are named too, since git lists only those that exist and have entries.
    user_files = os.environ.get("GIT_CONFIG_GLOBAL") or os.path.expanduser("~/.gitconfig"), f"{user_folder}/config"
    origins = {os.path.join(top, origin.removeprefix("file:")) for origin in listed[::2] if origin.startswith("file:")}
    return Repository(
        top,
        steps,
        Path(os.path.normpath(folder / index)),
        top / os.path.expanduser(settings.get("core.excludesfile", os.path.join(user_folder, "ignore"))),
        Path(os.path.normpath(folder / excludes)),
        settings.get("core.ignorecase", "").lower() in ("true", "yes", "on", "1"),
        (*marks[: len(steps) + 1], *origins.union(user_files)),
    )


class Repositories:
    """Remembers what `find_repository` found, so that git runs again only after its configuration has changed."""

    def __init__(self) -> None:
        self._known: dict[Path, tuple[Repository, list[_Stamp]]] = {}

    def around(self, folder: Path) -> Repository | None:
        known = self._known.get(folder)
        if known and known[1] == _stamps(known[0]):
            return known[0]
        if found := find_repository(folder):
            self._known[folder] = found, _stamps(found)
        return found


def _stamps(repository: Repository) -> list[_Stamp]:
    return [_stamp(file) for file in repository.config_files]


def _stamp(path: str) -> _Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    # The times of a `.git` folder change with nearly every git command.
    times = () if stat.S_ISDIR(status.st_mode) else (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return status.st_ino, *times
