"""Writes a change set to the disk: all of it or none, and each file atomically. Every function here may block.

Open buffers are neither read nor changed. Every function raises an AmpersatError if it changes nothing.
"""

import contextlib
import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from ampersat.atomic import write_atomically
from ampersat.changes.applying import journal
from ampersat.changes.applying.disk_files import DiskFile, Form, changeable, from_bytes, is_emptied, read_disk
from ampersat.changes.applying.journal import Entry
from ampersat.changes.applying.undo import reversal
from ampersat.changes.change_set import ChangeSet, FileChange
from ampersat.changes.reading.blocks import Block
from ampersat.changes.splices import ApplyError
from ampersat.errors import AmpersatError
from ampersat.project.project import Project

_TEMPORARY = ".ampersat-apply-"
_LOCK_SECONDS = 30


@dataclass(frozen=True)
class _Write:
    """A _Write gives one path its new `data`, or deletes it if that is None. `old` is what it held when checked."""

    path: Path
    relpath: str
    old: DiskFile | None
    data: bytes | None
    mode: int | None = None


class PartlyWrittenError(ApplyError):
    """A write failed, and some of the files that had been written could not be put back."""


def apply(
    changes: ChangeSet, project: Project, chat: Path | None, reply: str | None, blocks: Iterable[Block] = ()
) -> Entry:
    """Checks the change, records it in the journal as `journal.record` does, and writes it."""
    with _alone(project):
        writes = _checked(changes, project)
        entry = journal.record(changes, project, chat, reply, blocks)
        try:
            _write_all(writes)
        except PartlyWrittenError:
            raise
        except AmpersatError:
            journal.forget(entry, project)
            raise
        return entry


def undo(entry: Entry, project: Project) -> ChangeSet:
    """Reverses an entry, and returns what that changed, which is nothing if the files were already back."""
    with _alone(project):
        changes = reversal(entry, project)
        _write_all(_checked(changes, project, entry))
        finish_undo(entry, project)
        return changes


def write(changes: ChangeSet, project: Project, entry: Entry | None = None) -> None:
    """Writes a change without recording it. If it is part of an `entry` or of its reversal, pass that.

    A file that the entry deleted then comes back with its bytes and its mode, which an editor cannot do.
    """
    with _alone(project):
        _write_all(_checked(changes, project, entry))


def check(changes: ChangeSet, project: Project, entry: Entry | None = None) -> None:
    """Raises the error with which `write` would refuse the change, and writes nothing."""
    _checked(changes, project, entry)


def finish_undo(entry: Entry, project: Project) -> None:
    """Removes the folders that an entry made, if they are empty, and forgets it. Call it once its files are back."""
    _remove_folders(folder for folder in entry.folders if project.workspace.roots.holding(folder))
    journal.forget(entry, project)


def remove_leftovers(project: Project) -> None:
    """Deletes the temporary files of a write that was killed. The functions that write do so by themselves."""
    if journal.entry_ids(project):
        with _alone(project):
            pass


@contextlib.contextmanager
def _alone(project: Project) -> Iterator[None]:
    """Waits for any other process that is writing to the project, and deletes what a killed one left behind."""
    lock = FileLock(project.store.make() / "applying.lock", timeout=_LOCK_SECONDS, mode=0o600)
    try:
        lock.acquire()
    except Timeout:
        raise ApplyError("another Ampersat is still changing this project's files; try again when it ends") from None
    except OSError as error:
        raise project.store.failure(error.strerror or str(error)) from None
    try:
        files = [file for entry in journal.readable_entries(project) for file in entry.changes.files]
        for folder in {place.path.parent for file in files for place in (file, file.origin or file)}:
            with contextlib.suppress(OSError):
                for leftover in folder.glob(f"{_TEMPORARY}*.tmp"):
                    leftover.unlink()
        yield
    finally:
        lock.release()


def _checked(changes: ChangeSet, project: Project, entry: Entry | None = None) -> list[_Write]:
    """Returns the writes that make the change. Deletions come last, so that a kill never loses a renamed file.

    An agent may have put a folder in a file's place, or a file in a folder's. What is in the way then goes first.
    """
    freed = {file.origin.path for file in changes.files if file.origin}
    leaving = changes.leaving if entry and entry.by_agent else frozenset()
    writes: dict[Path, _Write] = {}
    for file in changes.files:
        for step in _writes_for(file, project, entry, leaving, is_freed=file.path in freed):
            if step.data is not None or step.path not in writes:
                writes[step.path] = step
    written = {path for path, step in writes.items() if step.data is not None}
    folders = {folder for path in written for folder in path.parents}
    in_the_way = {path for path in leaving - written if path in folders or not written.isdisjoint(path.parents)}
    for step in writes.values():
        _check_place(step, writes, in_the_way, project)
    return sorted(writes.values(), key=lambda step: (step.path not in in_the_way, step.data is None))


def _writes_for(
    file: FileChange, project: Project, entry: Entry | None, leaving: Collection[Path], *, is_freed: bool
) -> Iterator[_Write]:
    forms, source = entry.forms if entry else {}, file.origin or file
    path, source_path = changeable(file.path, project.workspace), changeable(source.path, project.workspace)
    here = None if is_emptied(path, leaving) else read_disk(path, file.relpath, forms.get(path))
    old = read_disk(source_path, source.relpath, forms.get(source_path)) if file.origin else here
    if here and not is_freed and (file.origin or file.before is None):
        raise ApplyError(f"{file.relpath} already exists; move it away, or ask for an edit of it")
    if file.before is None:
        old = None
    elif not old or old.text != file.before:
        raise ApplyError(f"{source.relpath} has changed since it was read; try again")
    if file.origin or file.after is None:
        if os.path.islink(source.path):
            raise ApplyError(f"{source.relpath} is a link; delete or rename it by hand")
        yield _Write(source_path, source.relpath, old, None)
    if file.after is None:
        return
    original = entry.originals.get(path) if entry else None
    # A file that comes back to its place does so as it was stored there, unless it has been stored otherwise since.
    form = forms[path] if original is not None and not file.origin else old.form if old else Form()
    if original is not None and from_bytes(original, None, forms[path]).text == file.after:
        data = original
    elif old and old.text == file.after:
        data = old.data
    elif old and not old.round_trips:
        cause = f"has bytes that would not survive being written as {old.form.encoding}"
        raise ApplyError(f"{source.relpath} {cause}; save it as UTF-8, or make the change by hand")
    else:
        data = form.encoded(file.after, file.relpath)
    # An agent's change names each mode that it changed, so any other is the user's.
    mode = old.form.mode if old and entry and entry.by_agent else form.mode
    yield _Write(path, file.relpath, here, data, file.modes[1] if file.modes else mode)


def _check_place(step: _Write, writes: dict[Path, _Write], in_the_way: Collection[Path], project: Project) -> None:
    relpath = project.workspace.roots.relpath
    staying = (folder for folder in step.path.parents if folder not in in_the_way)
    folder = next(folder for folder in staying if os.path.lexists(folder) or folder in writes)
    if not folder.is_dir():
        raise ApplyError(f"{step.relpath} cannot be made, because {relpath(folder)} is a file; correct the path")
    # The mode is read as well, because the superuser has access to a file that is marked read-only.
    is_marked = step.old and not (step.old.form.mode or 0) & 0o222
    is_made_writable = is_marked and (step.mode or 0) & 0o222
    if step.old and not is_made_writable and (is_marked or not os.access(step.path, os.W_OK)):
        raise ApplyError(f"{step.relpath} is read-only; make it writable and try again")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise ApplyError(f"the folder of {step.relpath} is read-only; make {folder} writable and try again")


def _write_all(writes: list[_Write]) -> None:
    """Makes the writes in order. If one fails or is interrupted, those before it are taken back."""
    folders = sorted({up for step in writes for up in step.path.parents if not os.path.lexists(up)}, reverse=True)
    begun: list[_Write] = []
    try:
        for step in writes:
            begun.append(step)
            _write(step, step.old.data if step.old else None)
    except BaseException as error:
        stuck = [step.relpath for step in reversed(begun) if not _took_back(step)]
        _remove_folders(folders)
        if not isinstance(error, OSError | ApplyError):
            raise
        cause = str(error)
        if isinstance(error, OSError):
            cause = f"{begun[-1].relpath} cannot be written ({error.strerror or error}); mend that and try again"
        if stuck:
            raise PartlyWrittenError(f"{cause}. {', '.join(stuck)} could not be put back, so undo first") from None
        raise ApplyError(cause) from None


def _write(step: _Write, expected: bytes | None) -> None:
    def is_disturbed() -> bool:
        return _bytes_at(step.path) != expected

    if step.data is not None and step.data == expected and step.mode is not None:
        # An editor would take a new file for a change to the text.
        step.path.chmod(step.mode)
        return
    if step.data is not None:
        if step.path.is_dir():
            _remove_folders(sorted((step.path, *step.path.rglob("*")), reverse=True))
        step.path.parent.mkdir(parents=True, exist_ok=True)
        if write_atomically(
            step.path, step.data, unless=is_disturbed, private=False, mode=step.mode, prefix=_TEMPORARY
        ):
            return
    elif not is_disturbed():
        step.path.unlink()
        return
    raise ApplyError(f"{step.relpath} has changed since it was read; try again")


def _took_back(step: _Write) -> bool:
    """Restores a file if it holds what the write gave it. Returns False if that fails."""
    data, mode = (step.old.data, step.old.form.mode) if step.old else (None, None)
    try:
        if _bytes_at(step.path) == step.data and (step.data != data or mode is not None):
            _write(replace(step, data=data, mode=mode), step.data)
    except (OSError, ApplyError):
        return False
    return True


def _bytes_at(path: Path) -> bytes | None:
    return path.read_bytes() if os.path.lexists(path) and not path.is_dir() else None


def _remove_folders(folders: Iterable[Path]) -> None:
    for folder in folders:
        with contextlib.suppress(OSError):
            folder.rmdir()
