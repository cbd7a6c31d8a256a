"""Takes a checkpoint, and compares one with the files as they are now. Every function here may block.

Git is only asked what it ignores and where its head is. Its index, objects and refs are never written, and no filter
runs, so the bytes that are kept are those on disk. Nothing here has passed the gate, but no denied file is read.
"""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ampersat.errors import UnreadableError
from ampersat.gitignore import Patterns
from ampersat.index.paths.ignore import JUNK
from ampersat.privacy.gate import Gate
from ampersat.project.project import Project
from ampersat.readers.work_tree.listing import list_files, state_at
from ampersat.store import checkpoints
from ampersat.store.checkpoints import Checkpoint, Checkpoints, FileState, NoCopy, digest_of
from ampersat.workspace.files import read_regular
from ampersat.workspace.git import branch, git

MAX_FILE_BYTES = 8_000_000
MAX_COPIED_BYTES = 1_000_000_000
MAX_CHANGED_BYTES = 64_000_000
CLOCK_SECONDS = 2
"""File times can be this coarse, so a file that was written twice within it may keep its time."""
_JUNK = Patterns((*JUNK, ".#*", r"\#*#", ".ampersat-*.tmp"))


@dataclass(frozen=True)
class Version:
    """A file at one moment. `data` is empty if its state has `no_copy`."""

    state: FileState
    data: bytes = b""


@dataclass(frozen=True)
class Difference:
    """A file that is not as in the checkpoint. `before` is None for a new one, and `after` for a deleted one.

    `origin` is the name that a renamed file had.
    """

    name: str
    before: Version | None
    after: Version | None
    origin: str | None = None

    @property
    def no_copy(self) -> NoCopy | None:
        """Why the content of one side is not known, if it is not."""
        return next((side.state.no_copy for side in (self.before, self.after) if side and side.state.no_copy), None)


def take(project: Project, reply: str) -> Checkpoint:
    """Stores the project's files as they are now. It reads only those that have changed since the last checkpoint."""
    top, gate, taken_at = project.root, project.workspace.gate, time.time()
    listing, files, room = list_files(top), {}, MAX_COPIED_BYTES
    folder = Path(os.path.relpath(top, project.store.root)).as_posix()
    with checkpoints.opened(project.store, write=True) as stored:
        stored.prune()
        last = stored.latest()
        for name, state in listing.files.items():
            state = _judged(state, path := top / name, gate, room)
            if not state.no_copy:
                room -= state.size
                if last and last.folder == folder and _is_untouched(name, state, last) and last.files[name].digest:
                    state = last.files[name]
                elif not (state := (read := _read(state, path)).state).no_copy:
                    stored.put(read.data)
            files[name] = state
        return stored.add(Checkpoint(reply, taken_at, folder, head_of(top), files, listing.folders, listing.skipped))


def top_of(checkpoint: Checkpoint, project: Project) -> Path:
    return Path(os.path.normpath(project.store.root / checkpoint.folder))


def head_of(folder: Path) -> str | None:
    """Returns git's branch and commit, such as `main (1a2b3c4d)`, or None if there is no commit."""
    try:
        commit = git(folder, "rev-parse", "--verify", "-q", "HEAD").decode()
    except UnreadableError:
        return None
    return f"{branch(folder)} ({commit[:8]})"


def differences(checkpoint: Checkpoint, project: Project, gate: Gate) -> list[Difference]:
    """Returns the files that differ from a checkpoint, by name. Renames are not paired yet."""
    top, room = top_of(checkpoint, project), MAX_CHANGED_BYTES
    touched, found = sorted(_touched(checkpoint, top)), []
    with checkpoints.opened(project.store) as stored:
        for name, new in touched:
            old = checkpoint.files.get(name)
            # A file that has a copy is still compared if the turn has added it to .gitignore.
            new = new._replace(no_copy=None) if new and new.no_copy == "ignored" and old and old.digest else new
            after = new and _read(_judged(new, top / name, gate, room), top / name)
            if old and after and _is_same(old, after.state):
                continue
            before = old and stored_version(_judged(old, top / name, gate, room), stored)
            difference = Difference(name, before, after)
            if not _is_noise(difference):
                room -= sum(len(side.data) for side in (before, after) if side)
                found.append(difference)
    return found


def stored_version(state: FileState, stored: Checkpoints) -> Version:
    return Version(state, stored.content(state.digest) if state.digest and not state.no_copy else b"")


def _touched(checkpoint: Checkpoint, top: Path) -> Iterator[tuple[str, FileState | None]]:
    """Yields the files that may have changed, with their states now.

    What is ignored may have changed too. So a file is not taken for new if its folder was skipped, nor for deleted
    because it is no longer listed.
    """
    now, skipped = list_files(top).files, tuple(checkpoint.skipped)
    for name in now.keys() | checkpoint.files.keys():
        state = now.get(name) or state_at(top / name)
        if not (state and _is_untouched(name, state, checkpoint)) and not name.startswith(skipped):
            yield name, state


def _is_untouched(name: str, state: FileState, checkpoint: Checkpoint) -> bool:
    old, settled = checkpoint.files.get(name), (checkpoint.taken_at - CLOCK_SECONDS) * 1e9
    return old is not None and old[:4] == state[:4] and max(old.modified_ns, old.changed_ns) < settled


def _is_same(old: FileState, new: FileState) -> bool:
    if old.digest and new.digest:
        return (old.digest, old.mode) == (new.digest, new.mode)
    return (old.size, old.modified_ns, old.mode) == (new.size, new.modified_ns, new.mode)


def _is_noise(difference: Difference) -> bool:
    """Returns whether this is only what tools leave behind: a new ignored file, a cache or an editor's swap file."""
    if not difference.before:
        return difference.no_copy == "ignored" or _JUNK.matches(difference.name)
    return bool(difference.no_copy or b"\0" in difference.before.data) and _JUNK.matches(difference.name)


def _judged(state: FileState, path: Path, gate: Gate, room: int) -> FileState:
    """Returns the state with the reason why the file's content is not to be used, if there is one."""
    if gate.refusal(path):
        return state._replace(no_copy="denied")
    return state._replace(no_copy="large") if state.size > min(MAX_FILE_BYTES, room) and not state.no_copy else state


def _read(state: FileState, path: Path) -> Version:
    if state.no_copy:
        return Version(state)
    try:
        data = read_regular(path, path.name)
    except UnreadableError:
        return Version(state._replace(no_copy="unreadable"))
    return Version(state._replace(digest=digest_of(data)), data)
