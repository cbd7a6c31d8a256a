"""Carries a change onto the files as they are now, and reverses one that was applied. Every function here may block.

Both are three-way merges, so edits that were made meanwhile survive. Nothing here writes: the result is a change set
whose `before` texts are the current ones, from the open buffer if there is one and otherwise from the disk.
"""

import os
import stat
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ampersat.changes.applying.disk_files import Form, changeable, is_emptied, read_disk
from ampersat.changes.applying.journal import Entry
from ampersat.changes.applying.merging import OverlapError, first_difference, merged
from ampersat.changes.change_set import ChangeSet, FileChange, Origin
from ampersat.changes.splices import ApplyError
from ampersat.decoding import same_lines
from ampersat.project.project import Project

_REMEDY = "take that edit back and try again, or change the file by hand"


class ConflictError(ApplyError):
    """A ConflictError says that a file was edited where a change applies. `line` is from one, in the current text."""

    def __init__(self, relpath: str, line: int | None, cause: str, remedy: str = _REMEDY) -> None:
        super().__init__(f"{relpath}{f':{line}' if line else ''} {cause}; {remedy}")
        self.relpath = relpath
        self.line = line


def carried(change: FileChange, current: str | None) -> FileChange | None:
    """Returns the change as one of `current`, or None if that already has it. Raises ConflictError.

    `current` is the file's text now, at its origin if it is renamed, or None if there is no such file. A file is
    deleted only if it is unedited or empty, and created only in place of none or an empty one.
    """
    relpath = change.origin.relpath if change.origin else change.relpath
    if change.after is None:
        if current is not None and current.strip() and not same_lines(current, change.before or ""):
            line = first_difference(change.before or "", current)
            remedy = "if you do not need it, delete it yourself and try again"
            raise ConflictError(relpath, line, "has been edited since, so the file is not deleted", remedy)
        return None if current is None else replace(change, before=current)
    if change.before is None:
        if current is not None and same_lines(current, change.after):
            return None
        if current and current.strip():
            raise ConflictError(relpath, None, "exists now, with other text", "move it away and try again")
        return replace(change, before=current)
    if current is None:
        raise ConflictError(relpath, None, "has been deleted or moved since", "put it back and try again")
    try:
        after = merged(change.before, change.after, current)
    except OverlapError as overlap:
        raise ConflictError(relpath, overlap.line, "has been edited since, in the lines that would change") from None
    return replace(change, before=current, after=after) or None


def onto_current(
    changes: ChangeSet, project: Project, forms: Mapping[Path, Form] | None = None, *, on_disk: bool = False
) -> ChangeSet:
    """Returns the changes as they apply to the files now, without those that the files already have.

    Raises ConflictError, or another AmpersatError if a file may not be changed or cannot be read. `forms` are the
    encodings that the files are known to have had. The lines of cautions are not moved. With `on_disk`, open buffers
    are not looked at.
    """
    leaving = changes.leaving
    files = (now for file in _unchained(changes) for now in _onto_current(file, project, forms or {}, leaving, on_disk))
    return ChangeSet(tuple(files))


def reversal(entry: Entry, project: Project) -> ChangeSet:
    """Returns the change set that undoes an entry now. It is empty if every file is already back as it was.

    It raises as `onto_current` does, and then nothing should be changed.
    """
    return onto_current(inverted(entry.changes), project, entry.forms)


def inverted(changes: ChangeSet) -> ChangeSet:
    """Returns the opposite changes, for the files as `changes` left them."""
    return ChangeSet(tuple(map(_inverted, _unchained(changes))))


def _inverted(file: FileChange) -> FileChange:
    source, origin = file.origin or file, file.origin and Origin(file.path, file.relpath)
    return FileChange(source.path, source.relpath, file.after, file.before, origin, (), file.modes and file.modes[::-1])


def _onto_current(
    file: FileChange, project: Project, forms: Mapping[Path, Form], leaving: Collection[Path], on_disk: bool
) -> Iterator[FileChange]:
    def text_at(path: Path, relpath: str, arriving: str | None = None) -> str | None:
        target = changeable(path, project.workspace)
        if is_emptied(target, leaving):
            return None
        form = forms.get(path)
        if (buffer := project.workspace.editor.at(target)) and not (on_disk or (form and form.is_whole)):
            # An editor may keep the buffer of a file that was deleted or renamed. That does not bring the file back.
            is_left_over = arriving is not None and (same_lines(buffer.text, arriving) or not buffer.text.strip())
            return None if is_left_over and not os.path.lexists(target) else buffer.text
        found = read_disk(target, relpath, form)
        return found.text if found else None

    if file.modes and _mode_at((file.origin or file).path) != file.modes[0]:
        file = replace(file, modes=None)
    here = text_at(file.path, file.relpath, file.after if file.origin or file.before is None else None)
    if not file.origin:
        steps = [(file, here)]
    else:
        there = text_at(file.origin.path, file.origin.relpath)
        if here is None:
            steps = [(file, there)]
        elif there is None:
            steps = [(replace(file, origin=None), here)]
        else:
            deletion, creation = _split(file, file.origin)
            steps = [(creation, here), (deletion, there)]
    yield from filter(None, (carried(*step) for step in steps))


def _mode_at(path: Path) -> int | None:
    return stat.S_IMODE(path.stat().st_mode) if path.exists() else None


def _split(file: FileChange, origin: Origin) -> tuple[FileChange, FileChange]:
    """Returns a renaming as a deletion and a creation."""
    return FileChange(origin.path, origin.relpath, file.before, None), replace(file, before=None, origin=None)


def _unchained(changes: ChangeSet) -> list[FileChange]:
    """Returns changes that each stand alone. Where one takes a name that another frees, that file is simply edited."""
    shared = {file.path for file in changes.files} & {file.origin.path for file in changes.files if file.origin}
    by_path: dict[Path, FileChange] = {}
    for file in changes.files:
        is_chained = file.origin and shared & {file.path, file.origin.path}
        for part in _split(file, file.origin) if file.origin and is_chained else (file,):
            if other := by_path.get(part.path):
                gone, come = (part, other) if part.after is None else (other, part)
                by_path[part.path] = replace(come, before=gone.before)
            else:
                by_path[part.path] = part
    return list(by_path.values())
