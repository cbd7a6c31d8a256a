"""Defines Library, and the `lib:` relpaths by which its files are named."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

SCHEME = "lib:"
NOT_ITS_OWN = frozenset({"node_modules", "__pycache__", ".git"})
"""Folders inside a library that are no part of it."""

Family = Literal["python", "javascript", "rust", "go"]

_VERSION_IN_RELPATH = re.compile(r"(?<=[^:])@[^/]*")


@dataclass(frozen=True)
class Library:
    """One installed package, or one importable part of a Python distribution."""

    family: Family
    name: str
    """What follows `lib:`, such as `yaml`, `google/protobuf`, `@types/node` or `github.com/spf13/cobra`."""
    module: str
    """The name by which it is imported, with slashes. A package of types has that of the package which it describes."""
    package: str
    """The name by which it was installed, such as `PyYAML`."""
    version: str
    folder: Path
    """The resolved folder that holds its files."""
    only: str | None = None
    """Its one file in `folder`, if it is a single module such as `six.py`."""
    entries: tuple[str, ...] = ()
    """The files in `folder` at which an import of it may begin, if its manifest names them."""
    only_types: bool = False
    linked: Path | None = None
    """The path that the user must approve, if only the project's own files say that the library is there."""
    is_second: bool = False
    """Whether another library has its name, so that its relpaths have its version too."""

    @property
    def title(self) -> str:
        """How it is named to the user and to the model, as in `httpx 0.28.1`."""
        return f"{self.package} {self.version}"

    @property
    def prefix(self) -> str:
        """The start of its files' relpaths, which stands for `folder`."""
        if self.is_second:
            return f"{SCHEME}{self.name}@{self.version}/"
        return f"{SCHEME}{self.name[: self.name.rfind('/') + 1]}" if self.only else f"{SCHEME}{self.name}/"

    @property
    def relpath(self) -> str:
        """The relpath of the whole library: that of its folder, with a slash at the end, or of its one file."""
        return self.prefix + (self.only or "")

    @functools.cached_property
    def path(self) -> Path:
        return self.folder / (self.only or "")

    def holds(self, path: Path) -> bool:
        """Returns whether an absolute path is part of the library. It goes by the name alone, and follows no link."""
        return path.is_relative_to(self.path) and NOT_ITS_OWN.isdisjoint(path.parts[len(self.path.parts) :])


def without_version(relpath: str) -> str:
    """Turns `lib:syn@1.0.109/src/lib.rs` into `lib:syn/src/lib.rs`."""
    return _VERSION_IN_RELPATH.sub("", relpath, count=1)
