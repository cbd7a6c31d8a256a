"""Reads the git status and diffs of one project root. A root that is a subfolder gets only its own files."""

import os
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ampersat.decoding import decode
from ampersat.errors import BinaryError, UnreadableError
from ampersat.workspace.files import Workspace
from ampersat.workspace.git import SAFE_DIFF, git
from ampersat.workspace.roots import is_chat, real

MAX_PATCH_BYTES = 1_000_000
MAX_DIFF_BYTES = 8_000_000

_DIFF = (*SAFE_DIFF, "--diff-filter=u", "-l5000", "--raw", "-z")
_RAW = re.compile(rb":[^\0]* R\d*\0([^\0]+)\0([^\0]+)\0|:[^\0]* [A-Z]\d*\0([^\0]+)\0")
_ESCAPES = dict(zip(b'\a\b\t\n\v\f\r"\\', b'abtnvfr"\\', strict=True))
_STATUS = re.compile(rb"(R.|.R|C.|.C) ([^\0]+)\0([^\0]+)\0|(..) ([^\0]+)\0")


@dataclass(frozen=True)
class GitPatch:
    """One file's part of a diff.

    If it is `too_large`, `text` has the header but not the changes. `guessed` names the encoding if it was a guess.
    """

    path: Path
    text: str
    too_large: bool = False
    guessed: str | None = None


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

        The entries have not passed the gate.
        """
        listing = git(self.root, "status", "--porcelain", "-z", "--branch", f"--untracked-files={untracked}", "--", ".")
        branch, _, rest = listing.partition(b"\0")
        entries = [
            StatusEntry((renamed or code).decode(), self._path(new or name), self._path(old) if old else None)
            for renamed, new, old, code, name in _STATUS.findall(rest)
        ]
        detached = branch.startswith(b"## HEAD (no branch)")
        return None if detached else branch.decode(errors="replace").removeprefix("## "), entries

    def diff(self, base: str, end: str | None = None, *, staged: bool = False, only: tuple[Path, ...] = ()) -> Diff:
        """Returns the changes from `base` to the commit `end`, to the index if `staged`, or else to the working tree.

        Denied files are left out. So are chats, or a chat would quote itself. It uses git's plumbing commands, because
        `git diff` locks the index and its output depends on the user's configuration.
        """
        command = ("diff-tree", "-r", base, end) if end else ("diff-index", *["--cached"] * staged, base)
        names = [path.relative_to(self.root).as_posix() for path in only]
        # One run gives both the names and the patches, so they match even if a file is saved meanwhile.
        output = git(self.root, *command, *_DIFF, "-M", "--relative", "--patch", "--", *names)
        raw, _, body = output.partition(b"\0\0")
        changes = [(self.root / os.fsdecode(a), self.root / os.fsdecode(b), c) for a, b, c in _by_file(raw, body)]
        refused = {new for old, new, _ in changes if self.refuses(old) or self.refuses(new)}
        if changes and (refused or only or self.root != self.top):
            refused |= self._renamed_denied(command)
        patches, denied, bytes_left = [], [], MAX_DIFF_BYTES
        for old, new, chunk in changes:
            if refused & {old, new}:
                denied.append(new)
            elif not is_chat(new.name):
                patches.append(_patch(new, chunk, min(bytes_left, MAX_PATCH_BYTES)))
                bytes_left -= len(patches[-1].text)
        return Diff(tuple(patches), tuple(denied), self.root != self.top)

    def _renamed_denied(self, command: tuple[str, ...]) -> set[Path]:
        """Returns both paths of each rename that involves a denied file.

        It searches the whole repository and accepts 1% similarity, since a heavily edited copy of a denied file still
        holds some of it.
        """
        found = _RAW.findall(git(self.root, *command, *_DIFF, "-M1%", "--"))
        renames = [(self._path(old), self._path(new)) for old, new, _ in found if old]
        return {path for pair in renames if any(map(self.refuses, pair)) for path in pair}

    def _path(self, name: bytes) -> Path:
        return self.top / os.fsdecode(name)


def _by_file(raw: bytes, body: bytes) -> Iterator[tuple[bytes, bytes, bytes]]:
    """Yields each changed file's old name, new name and patch.

    A file that was only touched has no patch and is skipped. One that became a link has two, which are joined.
    """
    chunks = deque(re.split(rb"(?m)^(?=diff --git )", body)[1:])
    for old, new, same in _RAW.findall(raw + b"\0"):
        header = b"diff --git %b %b\n" % (_quoted(b"a/" + (old or same)), _quoted(b"b/" + (new or same)))
        patch = b""
        while chunks and chunks[0].startswith(header):
            patch += chunks.popleft()
        if patch:
            yield old or same, new or same, patch
    if chunks:
        raise UnreadableError("git gave a patch for a file that it did not list, so none is sent; please report it")


def _quoted(name: bytes) -> bytes:
    """Quotes a file name as git does in a patch's header."""

    def escaped(found: re.Match[bytes]) -> bytes:
        return b"\\%c" % _ESCAPES[found[0][0]] if found[0][0] in _ESCAPES else b"\\%03o" % found[0][0]

    written = re.sub(rb'[\x00-\x1f\x7f"\\]', escaped, name)
    return name if written == name else b'"%b"' % written


def _patch(path: Path, chunk: bytes, limit: int) -> GitPatch:
    """Decodes one file's patch, and drops the `index` line, whose hashes mean nothing to a model.

    The header is decoded by itself, because it is UTF-8 whatever the file's encoding is.
    """
    start = hunk.start() if (hunk := re.search(rb"(?m)^@@ ", chunk)) else len(chunk)
    header = re.sub(r"(?m)^index \w+\.\.\w+.*\n", "", chunk[:start].decode(errors="replace"))
    if len(chunk) - start > max(limit, 0):
        return GitPatch(path, f"{header}[... {len(chunk) - start} bytes of changes omitted ...]\n", too_large=True)
    try:
        hunks = decode(chunk[start:], path.name)
    except BinaryError:
        return GitPatch(path, f"{header}Binary files differ\n")
    return GitPatch(path, header + hunks.text.replace("\r\n", "\n"), guessed=hunks.encoding if hunks.guessed else None)
