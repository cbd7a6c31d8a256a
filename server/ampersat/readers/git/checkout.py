"""Reads the git status and diffs of one project root. A root that is a subfolder gets only its own files."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from ampersat.errors import UnreadableError
from ampersat.readers.git.changes import Change, loose_renames, read_changes, unmoved_submodule
from ampersat.readers.git.patch import GitPatch, masked_patch
from ampersat.workspace.files import MAX_FILE_BYTES, Workspace
from ampersat.workspace.git import git
from ampersat.workspace.roots import is_chat, real

MAX_PATCH_BYTES = 1_000_000
MAX_DIFF_BYTES = 8_000_000

_STATUS = re.compile(rb"(R.|.R|C.|.C) ([^\0]+)\0([^\0]+)\0|(..) ([^\0]+)\0")
_SUBMODULE = re.compile(rb"\x00160000 (\w+) 0\t([^\0]+)")


@dataclass(frozen=True)
class Diff:
    """The changes between two versions, by file.

    `denied` holds the paths that the gate refused. `partial` means that the root is a subfolder of the repository, so
    changes outside it are missing.
    """

    patches: tuple[GitPatch, ...]
    denied: tuple[Path, ...]
    partial: bool


@dataclass(frozen=True)
class StatusEntry:
    """One line of `git status`: its two-letter code, its path, and the old path of a renamed or copied file."""

    code: str
    path: Path
    before: Path | None = None

    @property
    def untracked(self) -> bool:
        return self.code == "??"


@dataclass(frozen=True)
class Checkout:
    """A project's `root` in a git working tree whose top folder is `top`."""

    root: Path
    top: Path
    workspace: Workspace

    @staticmethod
    def at(root: Path, workspace: Workspace) -> "Checkout":
        """Returns the checkout that holds `root`. Raises UnreadableError if it is in no repository."""
        top = git(root, "rev-parse", "--show-toplevel").removesuffix(b"\n")
        return Checkout(real(root), real(Path(os.fsdecode(top))), workspace)

    def text(self, *arguments: str, ok_codes: tuple[int, ...] = (0,)) -> str:
        """Runs git in the root and returns its output. `ok_codes` lists the exit codes that are not errors."""
        return git(self.root, *arguments, ok_codes=ok_codes).decode(errors="replace").replace("\r\n", "\n").rstrip()

    def commit(self, ref: str) -> str | None:
        """Returns the hash of the commit that a ref names, or None.

        Other git commands are given only such hashes, so nothing that the user types can be taken for an option.
        """
        if not ref or ref.startswith(("-", "^")):
            return None
        try:
            found = self.text("rev-parse", "--verify", "-q", "--end-of-options", f"{ref}^{{commit}}")
        except UnreadableError:
            return None
        return found if re.fullmatch(r"[0-9a-f]{40,64}", found) else None

    def tree(self, ref: str) -> str:
        """Returns the ref's commit hash, or else the empty tree's, which is the base for a first commit's diff."""
        return self.commit(ref) or self.text("hash-object", "-t", "tree", "--stdin")

    def refuses(self, path: Path | None) -> bool:
        """Returns whether the gate denies the path."""
        return path is not None and self.workspace.gate.refusal(path) is not None

    def status(self, untracked: str = "normal") -> tuple[str | None, list[StatusEntry]]:
        """Returns git's description of the branch (None if HEAD is detached) and the entries within the root.

        The entries have not passed the gate. A submodule is among them only if it is at another commit.
        """
        listing = git(self.root, "status", "--porcelain", "-z", "--branch", f"--untracked-files={untracked}", "--", ".")
        branch, _, rest = listing.partition(b"\0")
        entries = [
            StatusEntry((renamed or code).decode(), self._path(new or name), self._path(old) if old else None)
            for renamed, new, old, code, name in _STATUS.findall(rest)
        ]
        detached = branch.startswith(b"## HEAD (no branch)")
        return None if detached else branch.decode(errors="replace").removeprefix("## "), entries

    def edited_submodules(self) -> dict[Path, str]:
        """Returns the submodules whose tracked files have uncommitted changes, each with its commit in the index.

        Git is not allowed to look into them by itself, since it would run the filters that they configure.
        """
        listed = _SUBMODULE.findall(b"\0" + git(self.root, "ls-files", "-z", "--stage"))
        submodules = {self.root / os.fsdecode(name): commit.decode() for commit, name in listed}
        return {path: commit for path, commit in submodules.items() if self._is_edited(path)}

    def diff(self, base: str, end: str | None = None, *, staged: bool = False, only: tuple[Path, ...] = ()) -> Diff:
        """Returns the changes from `base` to the commit `end`, to the index if `staged`, or else to the working tree.

        Denied files are left out. So are chats, or a chat would quote itself. It uses git's plumbing commands, because
        `git diff` locks the index and its output depends on the user's configuration.
        """
        command = ("diff-tree", "-r", base, end) if end else ("diff-index", *["--cached"] * staged, base)
        changes = read_changes(self.root, command, only)
        if not (end or staged or only):
            changes = self._with_edited_submodules(changes)
        refused = {change.path for change in changes if any(map(self.refuses, {change.before, change.path}))}
        if changes and (refused or only or self.root != self.top):
            # A heavily edited copy of a denied file still holds some of it.
            renames = loose_renames(self.top, command)
            refused |= {path for pair in renames if any(map(self.refuses, pair)) for path in pair}
        denied = dict.fromkeys(change.path for change in changes if refused & {change.before, change.path})
        allowed = [change for change in changes if change.path not in denied and not is_chat(change.path.name)]
        return Diff(self._patches(allowed), tuple(denied), self.root != self.top)

    def _patches(self, changes: list[Change]) -> tuple[GitPatch, ...]:
        """Returns one masked patch for each file, within the limits on what is read and what is written."""
        patches: dict[Path, GitPatch] = {}
        to_read, to_write = MAX_FILE_BYTES, MAX_DIFF_BYTES
        for change in changes:
            patch = masked_patch(change, self.workspace.gate, to_read, min(to_write, MAX_PATCH_BYTES))
            to_read -= len(change.body) if len(change.body) <= to_read else 0
            to_write -= len(patch.text)
            if removal := patches.get(change.path):
                patch = replace(patch, text=removal.text + patch.text, too_large=removal.too_large or patch.too_large)
            patches[change.path] = patch
        return tuple(patches.values())

    def _with_edited_submodules(self, changes: list[Change]) -> list[Change]:
        """Marks the commit of each edited submodule as `-dirty`, as git does."""
        edited = self.edited_submodules()
        listed = {change.path for change in changes}
        unlisted = (unmoved_submodule(self.root, path, commit) for path, commit in edited.items() if path not in listed)
        return [
            replace(change, body=re.sub(rb"(?m)^\+Subproject commit \w+$", rb"\g<0>-dirty", change.body))
            if change.path in edited
            else change
            for change in (*changes, *unlisted)
        ]

    def _is_edited(self, submodule: Path) -> bool:
        if real(submodule) != submodule or not os.path.exists(submodule / ".git"):
            return False
        try:
            inner = Checkout.at(submodule, self.workspace)
            return inner.top == submodule != self.root and bool(inner.status("no")[1] or inner.edited_submodules())
        except UnreadableError:
            return False

    def _path(self, name: bytes) -> Path:
        return self.top / os.fsdecode(name)
