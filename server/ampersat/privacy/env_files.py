"""Finds a project's `.env` files. Git usually ignores them, so the index of paths does not have them."""

import os
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ampersat.gitignore import Patterns
from ampersat.privacy.denials import ENV_FILES

MAX_FOLDERS = 1000
# What these hold is not the project's own. Nor is a folder that has one of the marks.
_SKIPPED = frozenset({".git", ".hg", "node_modules", "bower_components", "site-packages", "__pycache__", ".cache"})
_MARKS = frozenset({"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"})
# A folder's time may not change for a second change within one tick of the file system's clock.
_TICK_NANOSECONDS = 2_000_000_000


@dataclass(frozen=True)
class _Listing:
    changed_at: int | None
    folders: tuple[str, ...] = ()
    env_files: tuple[str, ...] = ()


class EnvFiles:
    """Searches the `MAX_FOLDERS` folders nearest to each top. A folder is listed again only after it has changed."""

    def __init__(self) -> None:
        self._patterns = Patterns(ENV_FILES)
        self._listings: dict[str, _Listing] = {}

    def under(self, tops: Iterable[Path]) -> list[Path]:
        listings: dict[str, _Listing] = {}
        found = {file for top in tops for file in self._search(str(top), listings)}
        self._listings = listings
        return sorted(map(Path, found))

    def _search(self, top: str, listings: dict[str, _Listing]) -> Iterator[str]:
        waiting = deque([top])
        for _ in range(MAX_FOLDERS):
            if not waiting:
                return
            folder = waiting.popleft()
            listings[folder] = listing = listings.get(folder) or self._listing(folder, is_top=folder == top)
            waiting += listing.folders
            yield from listing.env_files

    def _listing(self, folder: str, *, is_top: bool) -> _Listing:
        try:
            changed_at = os.stat(folder).st_mtime_ns
            if (known := self._listings.get(folder)) and known.changed_at == changed_at:
                return known
            with os.scandir(folder) as listed:
                entries = {entry.name: entry for entry in listed}
            folders = [e.path for e in entries.values() if e.is_dir(follow_symlinks=False) and e.name not in _SKIPPED]
        except OSError:
            return _Listing(None)
        stamp = changed_at if time.time_ns() - changed_at > _TICK_NANOSECONDS else None
        if not is_top and not _MARKS.isdisjoint(entries):
            return _Listing(stamp)
        names = (name for name in entries if ".env" in name.lower() and self._patterns.matches(name.lower()))
        return _Listing(stamp, tuple(sorted(folders)), tuple(entries[name].path for name in names))
