"""Reads from git which files changed, and both whole versions of each. Nothing here has passed the gate.

Git gives the versions as a patch with unlimited context. So one run covers every file, the names and the contents match
even if a file is saved meanwhile, and git itself converts line ends, applies the user's filters and leaves links alone.
"""

import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ampersat.errors import UnreadableError
from ampersat.readers.git.line_diff import Run
from ampersat.workspace.git import git

_LIST = ("--diff-filter=u", "-l5000", "--raw", "-z")
# Git doubles this number in a type that has 32 bits on Windows.
_WHOLE_FILES = "--unified=1000000000"
_RAW = re.compile(rb":[^\0]* R\d*\0([^\0]+)\0([^\0]+)\0|:[^\0]* [A-Z]\d*\0([^\0]+)\0")
_ESCAPES = dict(zip(b'\a\b\t\n\v\f\r"\\', b'abtnvfr"\\', strict=True))
_FROM_THE_TOP = re.compile(rb"@@ -[01](?:,\d+)? \+[01](?:,\d+)? @@\n")
_SAME_SIGN = re.compile(rb"([-+ ]).*\n(?:\1.*\n)*(\\.*\n)?")


@dataclass(frozen=True)
class Versions:
    """A file's whole content before and after a change, and the lines that git found in both."""

    old: bytes
    new: bytes
    shared: tuple[Run, ...]


@dataclass(frozen=True)
class Change:
    """One changed file. A file that became a link, or the reverse, has two: its removal and its creation.

    `header` is git's, with names and modes. `body` is empty if the content is the same or is binary.
    """

    before: Path
    path: Path
    header: str
    body: bytes

    def versions(self) -> Versions:
        """Returns both versions. Raises UnreadableError unless git gave them whole."""
        old: list[bytes] = []
        new: list[bytes] = []
        shared, i, j = [], 0, 0
        found = _FROM_THE_TOP.match(self.body)
        while found and found.end() < len(self.body):
            if found := _SAME_SIGN.match(self.body, found.end()):
                sign, lines = found[1], found[0].removesuffix(found[2] or b"")
                count = lines.count(b"\n")
                content = lines[1 : -1 if found[2] else None].replace(b"\n" + sign, b"\n")
                if sign == b" ":
                    shared.append(Run(i, j, count))
                if sign != b"+":
                    old.append(content)
                    i += count
                if sign != b"-":
                    new.append(content)
                    j += count
        if not found:
            raise UnreadableError(f"git gave only a part of {self.path.name}, so no diff is sent; please report it")
        return Versions(b"".join(old), b"".join(new), tuple(shared))


def read_changes(root: Path, command: Sequence[str], only: Sequence[Path]) -> list[Change]:
    """Returns the changes that a plumbing `command` finds under `root`, in all files or `only` in some."""
    names = [path.relative_to(root).as_posix() for path in only]
    output = git(root, *command, *_LIST, "-M", "--relative", "--patch", _WHOLE_FILES, "--", *names)
    raw, _, patches = output.partition(b"\0\0")
    return [_change(root / os.fsdecode(a), root / os.fsdecode(b), patch) for a, b, patch in _by_file(raw, patches)]


def loose_renames(top: Path, command: Sequence[str]) -> list[tuple[Path, Path]]:
    """Returns the old and new path of each file in the repository that is even 1% like a file that was removed."""
    found = _RAW.findall(git(top, *command, *_LIST, "-M1%", "--"))
    return [(top / os.fsdecode(old), top / os.fsdecode(new)) for old, new, _ in found if old]


def unmoved_submodule(root: Path, path: Path, commit: str) -> Change:
    """Returns the change that git would give for a submodule that stays at its commit."""
    a, b = (_quoted(side + os.fsencode(path.relative_to(root).as_posix())) for side in (b"a/", b"b/"))
    line = f"Subproject commit {commit}\n".encode()
    return _change(path, path, b"diff --git %b %b\n--- %b\n+++ %b\n@@ -1 +1 @@\n-%b+%b" % (a, b, a, b, line, line))


def _change(before: Path, path: Path, patch: bytes) -> Change:
    """Splits a patch after its header, and drops the `index` line, whose hashes mean nothing to a model."""
    end = patch.find(b"\n@@ ") + 1 or len(patch)
    return Change(
        before, path, re.sub(r"(?m)^index \w+\.\.\w+.*\n", "", patch[:end].decode(errors="replace")), patch[end:]
    )


def _by_file(raw: bytes, patches: bytes) -> Iterator[tuple[bytes, bytes, bytes]]:
    """Yields each patch after its file's old and new name. A file that was only touched has no patch."""
    rest = deque(b"diff --git %b\n" % patch for patch in (b"\n" + patches[:-1]).split(b"\ndiff --git ")[1:])
    for old, new, same in _RAW.findall(raw + b"\0"):
        header = b"diff --git %b %b\n" % (_quoted(b"a/" + (old or same)), _quoted(b"b/" + (new or same)))
        while rest and rest[0].startswith(header):
            yield old or same, new or same, rest.popleft()
    if rest:
        raise UnreadableError("git gave a patch for a file that it did not list, so none is sent; please report it")


def _quoted(name: bytes) -> bytes:
    """Quotes a file name as git does in a patch's header."""

    def escaped(found: re.Match[bytes]) -> bytes:
        return b"\\%c" % _ESCAPES[found[0][0]] if found[0][0] in _ESCAPES else b"\\%03o" % found[0][0]

    written = re.sub(rb'[\x00-\x1f\x7f"\\]', escaped, name)
    return name if written == name else b'"%b"' % written
