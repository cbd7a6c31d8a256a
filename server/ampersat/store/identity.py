"""Says which project a state folder belongs to, and whether that project has been moved, replaced or deleted.

All of it is kept in the state folder, and nothing in the project. docs/settings.md lists the cases.
"""

import contextlib
import json
import os
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from ampersat.atomic import write_atomically
from ampersat.errors import UnreadableError
from ampersat.store.marks import Mark, find_marked, mark_of, marks_above
from ampersat.workspace.git import git

FILE_NAME = "identity.json"
# This holds only the project's path. Editors read it, and it is all that the first release wrote.
ROOT_FILE_NAME = "root"
_MAX_COMMITS = 1000


@dataclass(frozen=True)
class Identity:
    """A project as it was last seen. These fields are a stored format: add new ones with defaults.

    `path` is its root, and `former` are its earlier roots. `mark` is that of the root, or None in a state folder from
    the first release. `above` are the marks of the folders that hold it. `commit` is an old commit of its repository,
    which another clone would have too. `cloned_at` is the time of a file that git writes only once in each clone.
    """

    path: str
    former: tuple[str, ...] = ()
    mark: Mark | None = None
    above: tuple[Mark, ...] = ()
    commit: str | None = None
    cloned_at: int | None = None

    @property
    def root(self) -> Path:
        return Path(self.path)

    def is_at(self, root: Path) -> bool:
        """Returns whether `root` is its path. Where file names ignore case, that may be spelled in another case."""
        return self.root == root or (self.path.casefold() == str(root).casefold() and _is_same(self.root, root))

    def is_folder(self, root: Path, mark: Mark) -> bool:
        """Returns whether `root`, which has this mark, is the project's own folder, under whatever name."""
        if self.mark != mark:
            return False
        # A snapshot of a whole disk has the same marks.
        if mark_of(self.root) == mark and not _is_same(self.root, root):
            return False
        return bool(mark.born) or (_has_commit(root, self.commit) if self.commit else self.is_at(root))

    def is_restored_at(self, root: Path, mark: Mark) -> bool:
        """Returns whether `root` is another folder that stands for the project at its path, as a fresh clone does."""
        if not self.mark or not self.is_at(root) or self.moved_to():
            return False
        if self.commit:
            return _has_commit(root, self.commit)
        # Without a history, the path decides wherever marks say nothing: on a new disk, or one that keeps no marks.
        return self.mark.born in (0, mark.born) or not self._surviving_parent()

    def is_moved_from_another_disk(self, root: Path) -> bool:
        """Returns whether `root` is this very clone, which was copied to another disk and deleted from its own."""
        if not self.commit or not self.cloned_at or self.cloned_at != _cloned_at(root):
            return False
        parent = self._surviving_parent()
        is_other_disk = parent is not None and parent.stat().st_dev != root.stat().st_dev
        return is_other_disk and self.is_missing() and not self.moved_to() and _has_commit(root, self.commit)

    def is_missing(self) -> bool:
        """Returns whether nothing is at the project's path, although its disk is there."""
        if os.path.lexists(self.root):
            return False
        if self.mark:
            return self._surviving_parent() is not None
        # The folder on which a disk is mounted is empty or absent without it, and the one above that is the system's.
        with contextlib.suppress(OSError):
            return os.access(self.root.parent, os.W_OK) and bool(os.listdir(self.root.parent))
        return False

    def is_replaced(self) -> bool:
        """Returns whether another folder is at the project's path, on the same disk."""
        return mark_of(self.root) not in (None, self.mark) and self._surviving_parent() is not None

    def moved_to(self) -> Path | None:
        """Returns the project's folder if it has left its path, and is found near it."""
        if not (self.mark and self.mark.born) or mark_of(self.root) == self.mark:
            return None
        parent = self._surviving_parent()
        return find_marked(self.mark, parent) if parent else None

    def seen_at(self, root: Path) -> "Identity":
        """Returns the identity of this project, now that it is at `root`. It runs git until there is a commit."""
        mark, here = mark_of(root), self.root if self.is_at(root) else root
        commit = (self.commit if mark == self.mark else None) or _old_commit(root)
        seen = Identity(str(here), self.former, mark, tuple(marks_above(here)), commit, _cloned_at(root))
        return seen.once_at(self)

    def once_at(self, other: "Identity") -> "Identity":
        """Returns this identity with the paths of `other` among its former ones."""
        paths = dict.fromkeys((*self.former, *other.former, other.path))
        return replace(self, former=tuple(path for path in paths if path != self.path))

    def _surviving_parent(self) -> Path | None:
        """Returns the nearest folder that held the project and is still there. There is none if its disk is absent."""
        parents = zip(self.root.parents, self.above, strict=False)
        return next((parent for parent, mark in parents if mark_of(parent) == mark), None)


def read_identity(folder: Path) -> Identity | None:
    """Returns the identity in a state folder. If that is absent or damaged, only the project's path is known."""
    with contextlib.suppress(OSError, ValueError):
        return msgspec.convert(json.loads((folder / FILE_NAME).read_bytes()), Identity)
    with contextlib.suppress(OSError):
        return Identity(os.fsdecode((folder / ROOT_FILE_NAME).read_bytes()))
    return None


def write_identity(folder: Path, identity: Identity) -> None:
    """Writes an identity into its state folder. After a kill in between, the project is found as it was before."""
    write_atomically(folder / ROOT_FILE_NAME, os.fsencode(identity.path))
    # Unlike msgspec, the standard library can write the lone surrogates that a path may hold.
    write_atomically(folder / FILE_NAME, json.dumps(msgspec.to_builtins(identity)).encode())


def _is_same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False


def _old_commit(root: Path) -> str | None:
    """Returns the repository's first commit or, to stay quick in a long history, an old one."""
    with contextlib.suppress(UnreadableError):
        if os.path.exists(root / ".git"):
            return git(root, "log", "--first-parent", f"-n{_MAX_COMMITS}", "--format=%H").decode().split()[-1]
    return None


def _has_commit(root: Path, commit: str) -> bool:
    if not os.path.exists(root / ".git"):
        return False
    try:
        return bool(git(root, "rev-parse", "--verify", "--quiet", f"{commit}^{{commit}}", ok_codes=(0, 1)))
    except UnreadableError:
        # A git that is missing, or distrusts the folder's owner, is no reason to hide a project's chats.
        return True


def _cloned_at(root: Path) -> int | None:
    """Returns a time that `mv` keeps and `git clone` does not. In a linked worktree, `.git` is itself such a file."""
    try:
        return (root / ".git" / "description" if (root / ".git").is_dir() else root / ".git").stat().st_mtime_ns
    except OSError:
        return None
