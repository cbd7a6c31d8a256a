"""Lists the folders and files under the roots, and updates that listing folder by folder."""

import bisect
import contextlib
import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ampersat.gitignore import Rules
from ampersat.index.paths.ignore import JUNK_MARKS, OUTSIDE_GIT, GitRules, git_rules, home_folder, with_own_rules
from ampersat.index.paths.watch import Watch
from ampersat.libraries.library import NOT_ITS_OWN, Library
from ampersat.settings import home
from ampersat.workspace.roots import Roots, is_chat, real

MAX_FILES = 2_000_000
_SYSTEM_FOLDERS = ("/proc", "/sys", "/dev", "/run")
_NOT_SOURCE = (".map", ".min.js", ".pyc")


class Folder(NamedTuple):
    """One listed folder.

    `files` are sorted relpaths, and `folders` are prefixes: relpaths with a slash at the end. `inherited` are the
    ignore rules from above, and `rules` include the folder's own.
    """

    path: str
    inherited: Rules
    rules: Rules
    files: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()

    def holds(self, relpath: str) -> bool:
        at = bisect.bisect_left(self.files, relpath)
        return self.files[at : at + 1] == (relpath,)


@dataclass
class TreeChanges:
    """What one step of listing found.

    `files` and `folders` map a relpath to True if it has appeared, and to False if it has gone. `written` files may
    have new content.
    """

    files: dict[str, bool] = field(default_factory=dict)
    folders: dict[str, bool] = field(default_factory=dict)
    written: Sequence[str] = ()

    def extend(self, later: "TreeChanges") -> None:
        """Adds later changes. An entry that has both appeared and gone is dropped."""
        for known, more in ((self.files, later.files), (self.folders, later.folders)):
            for relpath, exists in more.items():
                if known.pop(relpath, None) is None:
                    known[relpath] = exists


class Tree:
    """The listing of all that is not ignored, with each folder under its prefix.

    One thread at a time changes it. Others may read `folders`, whose values are replaced whole.
    """

    def __init__(self, roots: Roots) -> None:
        self.folders: dict[str, Folder] = {}
        self.watch = Watch()
        self.size = 0
        self.overflowed = False
        self._roots = roots
        self._prefixes: dict[str, str] = {}
        self._repositories: dict[str, GitRules | None] = {}
        self._home = home_folder()
        own = (home.state_folder(), home.cache_folder())
        # A walk does not enter these from above. Each root has a walk of its own.
        self._boundaries = {
            *(str(root.path) for root in roots.all),
            *(str(real(path)) for path in own),
            *_SYSTEM_FOLDERS,
        }

    def list_all(self) -> Iterator[TreeChanges]:
        """Lists everything, shallow folders first, and yields after each folder."""
        self._repositories.clear()
        yield from self._walk([(root.prefix, str(root.path), OUTSIDE_GIT) for root in self._roots.all], deep=True)

    def update(self, paths: Iterable[str], hinted: Iterable[str] = ()) -> Iterator[TreeChanges]:
        """Updates the listing after something happened at `paths`.

        A folder among them may have been replaced by another of the same name, so all of it is listed again. A `hinted`
        folder has only its own entries checked.
        """
        paths = set(paths)
        every = paths.union(hinted)
        again = self._with_stale_rules(every)
        written = []
        for path in every:
            parent, name = os.path.split(path)
            if path in self._prefixes:
                again.add(self._prefixes[path])
            if (prefix := self._prefixes.get(parent)) is None:
                again.update(self._nearest(parent))
            elif self.folders[prefix].holds(prefix + name) and os.path.isfile(path):
                written.append(prefix + name)
            elif self._may_matter(prefix, name):
                again.add(prefix)
        yield TreeChanges(written=written)
        for prefix in sorted(again):
            if folder := self.folders.get(prefix):
                replaced = folder.path in paths
                yield from self._walk([(prefix, folder.path, folder.inherited)], deep=replaced, written=replaced)

    def under(self, prefix: str) -> Iterator[Folder]:
        """Yields a folder and all the folders in it, shallow ones first."""
        waiting = deque([prefix])
        while waiting:
            if folder := self.folders.get(waiting.popleft()):
                waiting += folder.folders
                yield folder

    def _nearest(self, path: str) -> list[str]:
        """Returns the prefix of the nearest listed folder above a path, unless the way down from it is ignored.

        An editor may report a new file without the new folders above it.
        """
        while (parent := os.path.dirname(path)) != path:
            if (prefix := self._prefixes.get(parent)) is not None:
                name = os.path.basename(path)
                return (
                    [prefix]
                    if name != ".git" and path not in self._boundaries and self._may_matter(prefix, name)
                    else []
                )
            path = parent
        return []

    def _may_matter(self, prefix: str, name: str) -> bool:
        """Returns whether a change to this entry could change the folder's listing."""
        folder = self.folders[prefix]
        if name in (".git", ".gitignore") or folder.holds(prefix + name) or f"{prefix}{name}/" in self.folders:
            return True
        is_folder = os.path.isdir(os.path.join(folder.path, name))
        return bool(folder.rules.kept([name], folders=is_folder)) and (is_folder or not is_chat(name))

    def _with_stale_rules(self, paths: set[str]) -> set[str]:
        """Returns the folders to list again because a file that their rules come from has changed."""
        owners = [os.path.dirname(path) for path in paths if os.path.basename(path) in (".git", ".gitignore")]
        stale = {self._prefixes[owner] for owner in owners if owner in self._prefixes}
        holders = {str(above) for owner in owners for above in Path(owner, "_").parents}
        for top, known in list(self._repositories.items()):
            if top in holders or (known and not paths.isdisjoint(map(str, known.sources))):
                del self._repositories[top]
                stale.add(self._prefixes[top])
        return stale

    def _walk(
        self, starts: list[tuple[str, str, Rules]], *, deep: bool, written: bool = False
    ) -> Iterator[TreeChanges]:
        """Lists the `starts`, and the subfolders that are new or have new rules. With `deep`, it lists all."""
        waiting = deque(starts)
        while waiting:
            prefix, path, inherited = waiting.popleft()
            old = self.folders.get(prefix)
            if deep or not old or not old.files:
                # The watch comes first, so that nothing can happen unseen between the two.
                self.watch.add(path)
            new = self.folders[prefix] = self._read(prefix, path, inherited, old)
            self._prefixes[path] = prefix
            changes = self._compare(prefix, old, new)
            changes.written = new.files if written else ()
            self.size += 2 * sum(changes.files.values()) - len(changes.files)
            above = path.rstrip(os.sep) + os.sep
            for child in new.folders:
                known = self.folders.get(child)
                if deep or not known or not old or old.rules != new.rules:
                    name = child[len(prefix) : -1]
                    rules = new.rules.inside(name)
                    if deep or not known or known.inherited != rules:
                        waiting.append((child, above + name, rules))
            yield changes

    def _compare(self, prefix: str, old: Folder | None, new: Folder) -> TreeChanges:
        """Returns what has changed in a folder, and forgets the subfolders that are gone."""
        if not old:
            return TreeChanges(dict.fromkeys(new.files, True), {prefix[:-1]: True} if prefix else {})
        now = set(new.files)
        changes = TreeChanges({relpath: relpath in now for relpath in now.symmetric_difference(old.files)})
        for gone in [folder for child in set(old.folders).difference(new.folders) for folder in self.under(child)]:
            changes.files.update(dict.fromkeys(gone.files, False))
            changes.folders[self._prefixes[gone.path][:-1]] = False
            del self.folders[self._prefixes.pop(gone.path)]
            self._repositories.pop(gone.path, None)
            self.watch.remove(gone.path)
        return changes

    def _read(self, prefix: str, path: str, inherited: Rules, old: Folder | None) -> Folder:
        files, folders = _entries(path)
        if library := self._roots.library:
            return _in_library(library, prefix, path, files, folders)
        is_root = path in self._boundaries
        rules = inherited
        if is_root or ".git" in files or ".git" in folders:
            rules = self._rules_of_git(path) or OUTSIDE_GIT
        rules = with_own_rules(rules, path, is_home=path == self._home, has_gitignore=".gitignore" in files)
        if not (rules.in_git or is_root or JUNK_MARKS.isdisjoint(files + folders)):
            return Folder(path, inherited, rules)
        if self.size - len(old.files if old else ()) + len(files) > MAX_FILES:
            self.overflowed = True
            return old or Folder(path, inherited, rules)
        relpaths = [prefix + name for name in rules.kept(files, folders=False) if name != ".git" and not is_chat(name)]
        if old:
            # The matcher holds the old strings, and equal new ones would double the memory.
            relpaths = list(map(dict(zip(old.files, old.files, strict=True)).get, relpaths, relpaths))
        above, names = path.rstrip(os.sep) + os.sep, sorted(rules.kept(folders, folders=True)) if folders else ()
        prefixes = [f"{prefix}{name}/" for name in names if name != ".git" and above + name not in self._boundaries]
        return Folder(path, inherited, rules, tuple(sorted(relpaths)), tuple(prefixes))

    def _rules_of_git(self, path: str) -> Rules | None:
        if path not in self._repositories:
            known = self._repositories[path] = git_rules(Path(path))
            for folder in filter(os.path.isdir, (source.parent for source in known.sources) if known else ()):
                self.watch.add(str(folder))
        known = self._repositories[path]
        return known.rules if known else None


def _in_library(library: Library, prefix: str, path: str, files: list[str], folders: list[str]) -> Folder:
    """Lists a library's folder. Git has no say there: what it ignores, such as `dist/`, is what gets installed."""
    if library.only:
        files, folders = [library.only], []
    relpaths = (prefix + name for name in sorted(files) if not name.endswith(_NOT_SOURCE) and not is_chat(name))
    prefixes = (f"{prefix}{name}/" for name in sorted(folders) if name not in NOT_ITS_OWN)
    return Folder(path, OUTSIDE_GIT, OUTSIDE_GIT, tuple(relpaths), tuple(prefixes))


def _entries(path: str) -> tuple[list[str], list[str]]:
    """Returns the names of a folder's files and subfolders. A link to a folder is neither: it may loop or lead out."""
    files: list[str] = []
    folders: list[str] = []
    with contextlib.suppress(OSError), os.scandir(path) as entries:
        for entry in entries:
            try:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.name)
                elif entry.is_file():
                    files.append(entry.name)
            except OSError:
                continue
    return files, folders
