"""Finds a project's root folders, and converts between absolute paths and relpaths."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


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

    A relpath is a path relative to its root, with forward slashes, after the root's prefix.
    """

    def __init__(self, folders: Iterable[Path]) -> None:
        paths = list(dict.fromkeys(map(real, folders)))
        seen: Counter[str] = Counter()
        roots = []
        for path in paths:
            seen[path.name] += 1
            name = path.name if seen[path.name] == 1 else f"{path.name}-{seen[path.name]}"
            roots.append(Root(path, f"{name}/" if len(paths) > 1 else ""))
        self.all = tuple(roots)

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
        for root in self.all:
            if f"{relpath}/".startswith(root.prefix):
                return root.path / relpath[len(root.prefix) :]
        return self.all[0].path / relpath
