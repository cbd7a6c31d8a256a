"""What git says of one root, through the gate. A root inside a repository is told only of its own files."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ampersat.decoding import decode
from ampersat.errors import BinaryError, UnreadableError
from ampersat.workspace.files import Workspace
from ampersat.workspace.git import SAFE_DIFF, git
from ampersat.workspace.roots import is_chat, real

MAX_PATCH_BYTES = 1_000_000
MAX_DIFF_BYTES = 8_000_000

# These override whatever the user's configuration says of the shape of a diff.
_DIFF = ("diff", *SAFE_DIFF, "--submodule=short", "--diff-filter=u", "--src-prefix=a/", "--dst-prefix=b/", "-l5000")
_LISTED = re.compile(rb"R\d*\0([^\0]+)\0([^\0]+)\0|[A-Z]\d*\0([^\0]+)\0")
_STATUS = re.compile(rb"(R.|.R|C.|.C) ([^\0]+)\0([^\0]+)\0|(..) ([^\0]+)\0")


@dataclass(frozen=True)
class Patch:
    path: Path
    text: str


@dataclass(frozen=True)
class Diff:
    """`denied` holds the paths that the gate kept back, and `elsewhere` counts changed files outside the root."""

    patches: tuple[Patch, ...]
    denied: tuple[Path, ...]
    elsewhere: int


@dataclass(frozen=True)
class Entry:
    """A line of `git status`: its two letters, its path, and the path that it had before."""

    code: str
    path: Path
    before: Path | None = None


@dataclass(frozen=True)
class Checkout:
    root: Path
    top: Path
    workspace: Workspace

    @staticmethod
    def at(root: Path, workspace: Workspace) -> "Checkout":
        """Raises UnreadableError for a folder without git."""
        top = git(root, "rev-parse", "--show-toplevel").removesuffix(b"\n")
        return Checkout(real(root), real(Path(os.fsdecode(top))), workspace)

    def text(self, *arguments: str, fine: tuple[int, ...] = (0,)) -> str:
        return git(self.root, *arguments, fine=fine).decode(errors="replace").replace("\r\n", "\n").rstrip()

    def commit(self, ref: str) -> str | None:
        """The hash that a ref names. Only hashes are ever passed on, so nothing typed can be taken for an option."""
        if not ref or ref.startswith(("-", "^")):
            return None
        try:
            found = self.text("rev-parse", "--verify", "-q", "--end-of-options", f"{ref}^{{commit}}")
        except UnreadableError:
            return None
        return found if re.fullmatch(r"[0-9a-f]{40,64}", found) else None

    def tree(self, ref: str) -> str:
        """The commit, or the empty tree, which is what comes before the first commit."""
        return self.commit(ref) or self.text("hash-object", "-t", "tree", "--stdin")

    def refuses(self, path: Path | None) -> bool:
        return path is not None and self.workspace.gate.refusal(path) is not None

    def status(self, untracked: str = "normal") -> tuple[str, list[Entry]]:
        """The line on the branch, and the entries within the root. They have not passed the gate."""
        listing = git(self.root, "status", "--porcelain", "-z", "--branch", f"--untracked-files={untracked}", "--", ".")
        branch, _, rest = listing.partition(b"\0")
        entries = [
            Entry((renamed or code).decode(), self._path(new or name), self._path(old) if old else None)
            for renamed, new, old, code, name in _STATUS.findall(rest)
        ]
        return branch.decode(errors="replace").removeprefix("## "), entries

    def diff(self, *sides: str, only: tuple[Path, ...] = ()) -> Diff:
        """`sides` are hashes, perhaps after `--cached`. Chats are left out, or a chat would quote itself."""
        changed = self._listed("-M", "--no-relative", *sides)
        denied = {path for pair in changed if any(map(self.refuses, pair)) for path in pair}
        if denied:
            # A denied file that was renamed and much changed is still partly itself.
            loosely = self._listed("-M1%", "--no-relative", *sides)
            denied |= {path for pair in loosely if any(map(self.refuses, pair)) for path in pair}
        names = [path.relative_to(self.root).as_posix() for path in only]
        arguments = ("-M", "--relative", *sides, "--", *names)
        # One run gives both the names and the patches, so a file that is saved meanwhile cannot part them.
        output = git(self.root, *_DIFF, "--raw", "-z", "--patch", *arguments)
        raw, _, body = output.partition(b"\0\0")
        listed = _pairs(
            re.sub(rb"(?:\A|(?<=\0)):\d{6} \d{6} \w+\.* \w+\.* (?=[A-Z]\d*\0)", b"", raw + b"\0"), self.root
        )
        chunks = _by_file(body)
        if len(chunks) != len(listed):
            raise UnreadableError("git listed other files than it compared; try again once nothing is writing to them")
        patches, room = [], MAX_DIFF_BYTES
        for (old, new), chunk in zip(listed, chunks, strict=True):
            if denied & {old, new} or self.refuses(old) or self.refuses(new):
                denied.add(new)
            elif not is_chat(new.name):
                patches.append(Patch(new, _readable(chunk, min(room, MAX_PATCH_BYTES))))
                room -= len(patches[-1].text)
        elsewhere = sum(not new.is_relative_to(self.root) for _, new in changed)
        own = {new for _, new in listed}
        return Diff(tuple(patches), tuple(sorted(denied & own)), elsewhere)

    def _listed(self, *arguments: str) -> list[tuple[Path, Path]]:
        return _pairs(git(self.root, *_DIFF, "--name-status", "-z", *arguments, "--"), self.top)

    def _path(self, name: bytes) -> Path:
        return self.top / os.fsdecode(name)


def _pairs(listing: bytes, folder: Path) -> list[tuple[Path, Path]]:
    """Each changed file's path before and after."""
    found = _LISTED.findall(listing)
    return [(folder / os.fsdecode(old or same), folder / os.fsdecode(new or same)) for old, new, same in found]


def _by_file(body: bytes) -> list[bytes]:
    """A file that became a link has two patches under one header."""
    chunks: list[bytes] = []
    for chunk in filter(None, re.split(rb"(?m)^(?=diff --git )", body)):
        if chunks and chunks[-1].startswith(chunk[: chunk.find(b"\n") + 1]):
            chunks[-1] += chunk
        else:
            chunks.append(chunk)
    return chunks


def _readable(chunk: bytes, limit: int) -> str:
    """The header is UTF-8 whatever the file is. Its hashes mean nothing to a model."""
    start = hunk.start() if (hunk := re.search(rb"(?m)^@@ ", chunk)) else len(chunk)
    header = re.sub(r"(?m)^index \w+\.\.\w+.*\n", "", chunk[:start].decode(errors="replace"))
    if len(chunk) - start > max(limit, 0):
        return f"{header}[... {len(chunk) - start} bytes of changes omitted ...]\n"
    try:
        return header + decode(chunk[start:], "").text.replace("\r\n", "\n")
    except BinaryError:
        return f"{header}Binary files differ\n"
