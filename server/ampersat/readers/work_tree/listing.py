"""Lists a folder's files with their sizes, times and modes, as they are at this moment. It reads none of them."""

import contextlib
import os
import stat
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from ampersat.gitignore import Rules
from ampersat.index.paths.ignore import JUNK_MARKS, OUTSIDE_GIT, git_rules, home_folder, with_own_rules
from ampersat.settings.home import cache_folder, state_folder
from ampersat.store.checkpoints import FileState
from ampersat.workspace.roots import is_chat, real

MAX_FILES = 200_000


@dataclass
class Listing:
    """`files` are by their paths from the top, and include ignored ones. `folders` and `skipped` end with a slash.

    A folder is skipped if it is ignored, was made by a tool, cannot be read, or comes after too many files.
    """

    files: dict[str, FileState] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def list_files(top: Path) -> Listing:
    """Lists all but chats and `.git`, shallow folders first. It follows no link."""
    listing, home = Listing(), home_folder()
    own = {str(real(folder)) for folder in (state_folder(), cache_folder())}
    waiting: deque[tuple[str, str, Rules]] = deque([("", str(top), OUTSIDE_GIT)])
    while waiting:
        prefix, folder, rules = waiting.popleft()
        entries = None if folder in own or len(listing.files) > MAX_FILES else _entries(folder)
        if entries is None or (prefix and not JUNK_MARKS.isdisjoint(entries)):
            listing.skipped.append(prefix)
            continue
        listing.folders.append(prefix)
        if entries.pop(".git", None) or not prefix:
            rules = found.rules if (found := git_rules(Path(folder))) else OUTSIDE_GIT
        rules = with_own_rules(rules, folder, is_home=folder == home, has_gitignore=".gitignore" in entries)
        kept_files = set(rules.kept(entries, folders=False))
        for name, status in entries.items():
            if not stat.S_ISDIR(status.st_mode):
                if not is_chat(name) and (state := _state(status)):
                    listing.files[prefix + name] = state if name in kept_files else state._replace(no_copy="ignored")
            elif rules.kept([name], folders=True):
                waiting.append((f"{prefix}{name}/", os.path.join(folder, name), rules.inside(name)))
            else:
                listing.skipped.append(f"{prefix}{name}/")
    return listing


def state_at(path: Path) -> FileState | None:
    """Returns the state of one file or link, or None if there is none."""
    try:
        return _state(path.lstat())
    except OSError:
        return None


def _state(status: os.stat_result) -> FileState | None:
    is_link = stat.S_ISLNK(status.st_mode)
    if not (is_link or stat.S_ISREG(status.st_mode)):
        return None
    times = status.st_mtime_ns, status.st_ctime_ns
    return FileState(status.st_size, *times, stat.S_IMODE(status.st_mode), None, "link" if is_link else None)


def _entries(folder: str) -> dict[str, os.stat_result] | None:
    found = {}
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                with contextlib.suppress(OSError):
                    found[entry.name] = entry.stat(follow_symlinks=False)
    except OSError:
        return None
    return found
