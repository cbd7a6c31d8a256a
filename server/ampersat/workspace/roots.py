"""Finds a project's root folders, and converts between absolute paths and relpaths."""

import functools
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ampersat.libraries.library import SCHEME, Library

if TYPE_CHECKING:
    from ampersat.libraries.installed import Installed, Libraries


def real(path: Path) -> Path:
    """Resolves a path. Unlike `Path.resolve` it never raises, even on a symlink loop."""
    return Path(os.path.realpath(path))


def marked_root(start: Path) -> Path | None:
    """Returns the nearest folder at or above `start` that has `.git` or `.ampersat`."""
    start = real(start)
    marked = (
        folder
        for folder in (start, *start.parents)
        if os.path.exists(folder / ".git") or os.path.isdir(folder / ".ampersat")
    )
    return next(marked, None)


def find_root(start: Path) -> Path:
    """Returns the root of the project around `start`, or `start` itself if nothing marks one."""
    return marked_root(start) or real(start)


def enclosing_roots(start: Path) -> list[Path]:
    """Returns the root around `start`, then each marked folder above it, up to the top of its repository."""
    roots = [find_root(start)]
    while not os.path.exists(roots[-1] / ".git") and (above := marked_root(roots[-1].parent)) and above not in roots:
        roots.append(above)
    return roots


def is_chat(name: str) -> bool:
    return name.lower().endswith(".chat.md")


@dataclass(frozen=True)
class Root:
    """One top folder of a workspace. `prefix` starts its files' relpaths: `name/`, or nothing for a lone root."""

    path: Path
    prefix: str


class Roots:
    """The top folders of a workspace.

    A relpath is a path relative to its root, with forward slashes, after the root's prefix. `path` also knows the
    `lib:` relpaths of the installed libraries, but only a library's own roots give them.
    """

    library: Library | None = None
    """The library that these roots stand for, if they are not a project's."""

    def __init__(self, folders: Iterable[Path]) -> None:
        paths = list(dict.fromkeys(map(real, folders)))
        seen: Counter[str] = Counter()
        roots = []
        for path in paths:
            seen[path.name] += 1
            name = path.name if seen[path.name] == 1 else f"{path.name}-{seen[path.name]}"
            roots.append(Root(path, f"{name}/" if len(paths) > 1 else ""))
        self.all = tuple(roots)

    @property
    def title(self) -> str:
        """What the roots are called in a message."""
        return self.library.title if self.library else "this project"

    def installed(self) -> "Installed":
        """Returns the libraries that are installed now. It blocks."""
        return self._libraries.current()

    @functools.cached_property
    def _libraries(self) -> "Libraries":
        from ampersat.libraries.installed import Libraries

        return Libraries([root.path for root in self.all])

    def holding(self, path: Path) -> Root | None:
        """Returns the innermost root that holds an absolute path. It goes by the name alone, and follows no link."""
        holders = (root for root in self.all if path.is_relative_to(root.path))
        return max(holders, key=lambda root: len(root.path.parts), default=None)

    def relpath(self, path: Path) -> str:
        """Returns the relpath of an absolute path. A path outside the roots stays absolute."""
        root = self.holding(path)
        return root.prefix + path.relative_to(root.path).as_posix() if root else path.as_posix()

    def path(self, relpath: str) -> Path:
        """Returns the absolute path of a relpath. Without a root's prefix, the first root is meant."""
        if relpath.startswith(SCHEME) and not self.library and (found := self.installed().at(relpath)):
            return found[1]
        for root in self.all:
            if f"{relpath}/".startswith(root.prefix):
                return root.path / relpath[len(root.prefix) :]
        return self.all[0].path / relpath


class LibraryRoots(Roots):
    """The one root of an installed library, whose relpaths start with its own prefix unless another is given."""

    library: Library

    def __init__(self, library: Library, prefix: str | None = None) -> None:
        self.library = library
        self.all = (Root(library.folder, library.prefix if prefix is None else prefix),)

    def holding(self, path: Path) -> Root | None:
        return self.all[0] if self.library.holds(path) else None

    def path(self, relpath: str) -> Path:
        """Also takes the library's name with its version where it needs none, and a path within its folder."""
        exact = f"{SCHEME}{self.library.name}@{self.library.version}/"
        if relpath.startswith(exact) or relpath == exact[:-1]:
            return self.library.folder / (relpath[len(exact) :] or self.library.only or "")
        return super().path(relpath)
