"""Reads a file that is to be changed, with all that is needed to write it back in the same way."""

import contextlib
import hashlib
import os
import stat
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ampersat.changes.splices import ApplyError
from ampersat.decoding import decode_unchecked
from ampersat.errors import DeniedError
from ampersat.wording import counted
from ampersat.workspace.files import Workspace, read_regular
from ampersat.workspace.roots import is_chat

WHOLE = "whole"
"""The encoding of a file that is changed only as a whole, such as a binary one. Its text is a line that names it."""


@dataclass(frozen=True)
class Form:
    """A Form is how a text is stored. A new file has no `mode`, and gets the one that the umask gives."""

    encoding: str = "utf-8"
    bom: bytes = b""
    mode: int | None = None

    @property
    def is_whole(self) -> bool:
        return self.encoding == WHOLE

    def encoded(self, text: str, relpath: str) -> bytes:
        """Returns the file's bytes. Raises ApplyError if the encoding lacks one of the characters."""
        try:
            return self.bom + text.encode(self.encoding)
        except UnicodeEncodeError as error:
            line, character = text.count("\n", 0, error.start) + 1, text[error.start]
            raise ApplyError(
                f"{relpath} is in {self.encoding}, which cannot hold the {character!r} (U+{ord(character):04X}) that "
                f"line {line} would have; save the file as UTF-8, or replace that character"
            ) from None


@dataclass(frozen=True)
class DiskFile:
    """A DiskFile is a file as it is on disk. `text` is unmasked, and has its own line ends."""

    data: bytes
    text: str
    form: Form

    @property
    def round_trips(self) -> bool:
        """Whether encoding the text gives the same bytes again, so that an edit leaves the other lines alone."""
        form = self.form
        return not form.is_whole and form.bom + self.text.encode(form.encoding, "replace") == self.data


def changeable(path: Path, workspace: Workspace) -> Path:
    """Returns the resolved path. Raises ApplyError if it is denied, outside the project, a chat or part of .git."""
    try:
        target = workspace.admit(path)
    except DeniedError as error:
        cause = str(error).partition("; ")[0]
        raise ApplyError(f"{cause}; if you want the change there, make it by hand") from None
    relpath = workspace.roots.relpath(target)
    if is_chat(target.name) or ".git" in relpath.lower().split("/"):
        raise ApplyError(f"{relpath} is a chat or part of .git; if you want the change there, make it by hand")
    return target


def is_emptied(path: Path, leaving: Collection[Path]) -> bool:
    """Returns whether `path` is a folder whose files are all `leaving`, so that a file can take its place."""
    if not (os.path.isdir(path) and any(path in file.parents for file in leaving)):
        return False
    return all(each in leaving for each in path.rglob("*") if each.is_symlink() or not each.is_dir())


def read_disk(path: Path, relpath: str, earlier: Form | None = None) -> DiskFile | None:
    """Returns the file as `from_bytes` does, or None if there is none. Raises UnreadableError."""
    if not os.path.lexists(path):
        return None
    return from_bytes(read_regular(path, relpath), stat.S_IMODE(path.stat().st_mode), earlier)


def from_bytes(data: bytes, mode: int | None, earlier: Form | None = None) -> DiskFile:
    """Returns the file that has these bytes.

    An edit can remove the characters that an encoding was guessed from. So the `earlier` form of the file is used
    wherever the bytes fit it and name no other.
    """
    if earlier and earlier.is_whole:
        name = f"[{counted(len(data), 'byte')}, SHA-256 {hashlib.sha256(data).hexdigest()[:16]}]\n"
        return DiskFile(data, name, Form(WHOLE, b"", mode))
    found = decode_unchecked(data)
    if earlier and (found.uncertain_encoding or data.isascii()) and data.startswith(earlier.bom):
        with contextlib.suppress(UnicodeDecodeError, LookupError):
            text = data[len(earlier.bom) :].decode(earlier.encoding)
            return DiskFile(data, text, Form(earlier.encoding, earlier.bom, mode))
    return DiskFile(data, found.text, Form(found.encoding, found.bom, mode))
