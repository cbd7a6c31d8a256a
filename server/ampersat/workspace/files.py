"""Reads a project's files through the privacy gate. An open buffer takes precedence over the disk."""

import copy
import errno
import functools
import os
import stat
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from ampersat.decoding import decode, with_line_feeds
from ampersat.errors import DeniedError, OutsideError, SettingsError, UnreadableError
from ampersat.privacy.gate import Gate, Policy
from ampersat.workspace.buffers import Buffer, EditorState
from ampersat.workspace.git import git
from ampersat.workspace.repositories import Repositories
from ampersat.workspace.roots import Roots
from ampersat.workspace.unsaved import is_unsaved

MAX_FILE_BYTES = 32_000_000
_OffLimits = Callable[[list[Path]], set[Path]]


@dataclass(frozen=True)
class File:
    """The text of one file, ready to send.

    `text` is masked and has line feeds. `guessed` names the encoding if it was a guess. `library` is the name and
    version of the installed library that it is part of.
    """

    path: Path
    relpath: str
    text: str
    guessed: str | None = None
    library: str | None = None

    @functools.cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    def between(self, first: int, last: int) -> str:
        """Returns the text of those lines, which are one-based and inclusive."""
        return "".join(f"{line}\n" for line in self.lines[first - 1 : last])


def split_lines(text: str) -> list[str]:
    """Splits text into lines as an editor numbers them: a form feed or U+2028 does not end a line."""
    return text.removesuffix("\n").split("\n") if text else []


class Workspace:
    """The files of one or more roots, as far as the privacy settings allow them to be read.

    `gate` is replaced whenever the settings change. A reader works with a copy from `under`, whose gate stays the same
    and whose `approved` are the paths outside the roots that the user has allowed for the reader's project.
    """

    def __init__(self, roots: Roots, editor: EditorState | None = None) -> None:
        self.roots = roots
        self.editor = editor or EditorState()
        self.approved: frozenset[Path] = frozenset()
        self._off_limits: _OffLimits | None = None
        self.repositories = Repositories()

    @functools.cached_property
    def gate(self) -> Gate:
        return Gate(self.roots, Policy(tuple(root.path for root in self.roots.all)), _tracked)

    def follow(self, policy: Policy) -> None:
        """Replaces the gate if this policy, or the rules in the project's folders, would make it answer differently.

        Raises SettingsError if a pattern is wrong or the rules cannot be read.
        """
        earlier: Gate | None = vars(self).get("gate")
        if not (earlier and earlier.is_for(policy)):
            self.gate = Gate(self.roots, policy, _tracked, earlier)
        if self.gate.fault:
            raise SettingsError(f"nothing is sent, because {self.gate.fault}")

    def under(self, gate: Gate, approved: frozenset[Path], off_limits: _OffLimits | None = None) -> "Workspace":
        """Returns the same files, as one gate and one project's approvals allow them.

        If a model typed the mentions, `off_limits` picks out the paths that only the user's own could reach.
        """
        view = copy.copy(self)
        view.gate, view.approved, view._off_limits = gate, approved, off_limits
        return view

    def admit(self, path: Path, *, typed: bool = False) -> Path:
        """Returns the resolved path if it may be read, and raises otherwise.

        Only a path that the user `typed` may lie outside the roots. It raises OutsideError until it is approved.
        """
        path = Path(os.path.abspath(path))
        target = self.gate.check(path)
        inside = [each for each in {path, target} if self.roots.holding(each)] if typed else []
        if inside and self._off_limits and self._off_limits(inside):
            raise DeniedError(f"{self.roots.relpath(path)} is ignored by git, part of .git or a chat")
        if self.roots.holding(target):
            return target
        if library := self.roots.library:
            raise DeniedError(f"{self.roots.relpath(path)} leads out of {library.title}, so it is not read")
        if self.roots.holding(path):
            raise DeniedError(f"{self.roots.relpath(path)} is a link that leads out of the project; mention {target}")
        if not typed:
            raise DeniedError(f"{path} is outside the project; only a path that the user types may be")
        if not any(target.is_relative_to(approved) for approved in self.approved):
            raise OutsideError(target)
        return target

    def read_bytes(self, path: Path, *, typed: bool = False, first: int | None = None) -> bytes:
        """Returns the bytes on disk, or their `first` few. They are not masked."""
        return read_regular(self.admit(path, typed=typed), self.roots.relpath(path), first)

    def read(self, path: Path, *, typed: bool = False) -> File:
        """Returns a file's masked text, from its buffer if it is open."""
        target = self.admit(path, typed=typed)
        relpath, library = self.roots.relpath(target), self.roots.title if self.roots.library else None
        if buffer := self.editor.at(target):
            if len(buffer.text) > MAX_FILE_BYTES:
                raise _too_large(relpath)
            return File(target, relpath, self.gate.mask(with_line_feeds(buffer.text)), library=library)
        decoded = decode(read_regular(target, relpath), relpath)
        guessed = decoded.uncertain_encoding
        return File(target, relpath, self.gate.mask(with_line_feeds(decoded.text)), guessed, library)

    def is_unsaved(self, path: Path) -> bool:
        """Returns whether a resolved path is open, with text that differs from the disk in more than its line ends."""
        buffer = self.editor.at(path)
        return buffer is not None and is_unsaved(path, buffer.text, MAX_FILE_BYTES)

    def unsaved_among(self, relpaths: Iterable[str]) -> list[str]:
        """Returns those of the relpaths whose files are unsaved, once each."""
        return [relpath for relpath in dict.fromkeys(relpaths) if self.is_unsaved(self.roots.path(relpath))]

    def unsaved(self) -> list[Buffer]:
        """Returns the open buffers within the roots that are unsaved, latest first. Each has a `path`.

        Denied files are among them, so the result is for the user and not for a model. It may block on the disk.
        """
        buffers = self.editor.buffers.values()
        return [b for b in buffers if b.path and self.roots.holding(b.path) and self.is_unsaved(b.path)]


def _tracked(folder: Path) -> list[Path]:
    try:
        return [folder / name for name in os.fsdecode(git(folder, "ls-files", "-z")).split("\0")[:-1]]
    except UnreadableError:
        return []


def read_regular(path: Path, relpath: str, first: int | None = None) -> bytes:
    """Returns a regular file's bytes, or their `first` few, without asking the gate. Errors call it `relpath`.

    A pipe or a device is never opened, since that may block or have effects.
    """
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise UnreadableError(f"{relpath} is a folder; name a file in it")
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError(f"{relpath} is a pipe, socket or device; save its output to a file")
        if first is None and status.st_size > MAX_FILE_BYTES:
            raise _too_large(relpath)
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES if first is None else first)
    except FileNotFoundError:
        raise UnreadableError(f"{relpath} does not exist; check its spelling") from None
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise UnreadableError(f"{relpath} is a link that loops; point it at a file") from None
        raise UnreadableError(f"{relpath} cannot be read: {error.strerror}") from None


def _too_large(relpath: str) -> UnreadableError:
    return UnreadableError(f"{relpath} is over {MAX_FILE_BYTES // 1_000_000} MB; copy the part that matters to a file")
