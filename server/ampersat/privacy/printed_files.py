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
# In the user's own words, a line such as "a.py:12: why?" is a remark. Git puts no space before the file's text.
_REMARKS = re.compile(r"(?:[^\s:]+(?::\d+)*:(?: \S.*| *)(?:\n|\Z))+")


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

    def denied_patches(self, text: str) -> Iterator[Secret]:
        """Finds the patches of denied files. It is cheap enough for every text."""
        for part in printed_patches(text):
            if any(map(self._denials.refusal, self._meant(part, self._tops))):
                yield Secret(part.start, part.end, DENIED_FILE)

    def screen(self, text: str, folder: Path | None, command: str) -> Screened:
        bases = self._bases(folder, command)
        existing = functools.cache(lambda name: list(filter(os.path.isfile, _under(bases, name))))
        parts = [(part, self._meant(part, bases)) for part in (*printed_patches(text), *printed_by(command, text))]
        for part in printed_matches(text):
            if folder or not _REMARKS.fullmatch(text, part.start, part.end):
                parts.append((part, [path for name in part.names for path in existing(name)]))
        denied, files = [], dict[Path, None]()
        for part, paths in parts:
            if any(map(self._denials.refusal, paths)):
                denied.append(Secret(part.start, part.end, DENIED_FILE))
            else:
                files.update(dict.fromkeys(paths))
        return Screened(masked(text, denied), tuple(files), bool(denied))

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


def _under(bases: Iterable[Path], name: str) -> list[Path]:
    # Merely looking at a network path makes Windows log in to that host.
    if "\0" in name or name.replace("\\", "/").startswith("//"):
        return []
    return list(dict.fromkeys(Path(os.path.normpath(base / name)) for base in bases))
