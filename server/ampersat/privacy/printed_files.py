"""Works out which files the parts of git's output are about, and masks the parts that are about denied files."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath

from ampersat.privacy.denials import Denials
from ampersat.privacy.git_output import Printed, named_folders, printed_by, printed_matches, printed_patches
from ampersat.privacy.masks import Secret, masked

DENIED_FILE = "lines of a denied file"
# In the user's own words, a line such as "a.py:12: why?" or "a.py:12 fails" is a remark, and no match.
_REMARKS = re.compile(r"(?:[^\s:]+(?:(?::\d+(?:-\d+)?)*:(?: \S.*| *)|(?::\d+(?:-\d+)?)+,? \S.*)(?:\n|\Z))+")
_MAX_REMEMBERED = 10_000

_Found = tuple[list[Secret], tuple[Path, ...]]


@dataclass(frozen=True)
class Screened:
    """Text without what git printed for denied files. `files` are the other files whose lines it shows."""

    text: str
    files: tuple[Path, ...]
    withheld: bool


class PrintedFiles:
    """Resolves the paths that git prints, which are relative to a repository's top or to some folder in it."""

    def __init__(self, denials: Denials, tops: tuple[Path, ...], tracked: Callable[[Path], Iterable[Path]]) -> None:
        self._denials, self._tops, self._tracked = denials, tops, tracked
        self._found: dict[object, _Found] = {}

    def denied_patches(self, text: str) -> Iterator[Secret]:
        """Finds the patches of denied files. It is cheap enough for every text."""
        for part in printed_patches(text):
            if any(map(self._denials.refusal, self._meant(part, self._tops))):
                yield Secret(part.start, part.end, DENIED_FILE)

    def screen(self, text: str, folder: Path | None, command: str) -> Screened:
        # A log and the earlier turns are screened again at each pause in typing. The texts themselves are not kept.
        key = hash(text), len(text), folder, command
        if len(self._found) >= _MAX_REMEMBERED:
            self._found = {}
        if (found := self._found.get(key)) is None:
            found = self._found[key] = self._find(text, folder, command)
        denied, files = found
        return Screened(masked(text, denied), files, bool(denied))

    def _find(self, text: str, folder: Path | None, command: str) -> _Found:
        """Returns the parts that are about denied files, and the files that the other parts are about."""
        bases = self._bases(folder, command)
        parts = [(part, self._meant(part, bases)) for part in (*printed_patches(text), *printed_by(command, text))]
        parts += (
            (part, paths)
            for part, paths in _matches_in_files(text, bases)
            if folder or not _REMARKS.fullmatch(text, part.start, part.end)
        )
        denied, files = [], dict[Path, None]()
        for part, paths in parts:
            if any(map(self._denials.refusal, paths)):
                denied.append(Secret(part.start, part.end, DENIED_FILE))
            else:
                files.update(dict.fromkeys(paths))
        return denied, tuple(files)

    def _bases(self, folder: Path | None, command: str) -> tuple[Path, ...]:
        """Returns the folders that a printed path may be relative to. One above `folder` may be a submodule's top."""
        starts = (folder,) if folder else self._tops
        named = [path for name in named_folders(command) for path in _under((*starts, *self._tops), name)]
        around = (above for start in (*starts, *named) for above in start.parents)
        inside = (above for above in around if any(map(above.is_relative_to, self._tops)))
        return tuple(dict.fromkeys((*self._tops, *starts, *named, *inside)))

    def _meant(self, part: Printed, bases: tuple[Path, ...]) -> list[Path]:
        """Returns the files that a part may be about. A path that is under no base may be relative to any folder."""
        meant: list[Path] = []
        for name in part.names:
            paths = _under(bases, name)
            if existing := list(filter(os.path.lexists, paths)):
                meant += existing
            else:
                namesakes = self._by_name.get(PurePath(name).name, ())
                meant += [*paths, *(path for path in namesakes if path.as_posix().endswith(f"/{name}"))]
        return meant

    @functools.cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        by_name = defaultdict(list)
        for path in (path for top in self._tops for path in self._tracked(top)):
            by_name[path.name].append(path)
        return by_name


def _matches_in_files(text: str, bases: tuple[Path, ...]) -> Iterator[tuple[Printed, list[Path]]]:
    """Yields the lines that look like the matches of a grep, where there is a file of that name."""
    folders = list(map(str, bases))

    @functools.lru_cache(maxsize=4096)
    def files(name: str) -> list[Path]:
        # Nearly every line of a log has something like a name, so the quickest test comes first.
        if _is_local(name) and any(os.access(os.path.join(folder, name), os.F_OK) for folder in folders):
            return list(filter(os.path.isfile, _under(bases, name)))
        return []

    for part in printed_matches(text):
        if paths := [path for name in part.names for path in files(name)]:
            yield part, paths


def _under(bases: Iterable[Path], name: str) -> list[Path]:
    return list(dict.fromkeys(Path(os.path.normpath(base / name)) for base in bases)) if _is_local(name) else []


def _is_local(name: str) -> bool:
    """Returns whether a name may be looked up. Merely looking at a network path makes Windows log in to that host."""
    return "\0" not in name and not name.replace("\\", "/").startswith("//")
