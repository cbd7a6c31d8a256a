"""Turns the files that differ from a checkpoint into a change set, without the edits that the user saved meanwhile."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ampersat.changes.applying.disk_files import WHOLE, DiskFile, Form, changeable, from_bytes
from ampersat.changes.applying.merging import OverlapError, merged
from ampersat.changes.change_set import ChangeSet, FileChange, Origin
from ampersat.changes.splices import ApplyError
from ampersat.decoding import is_binary, same_lines
from ampersat.project.project import Project
from ampersat.readers.work_tree.checkpoint import CLOCK_SECONDS, Difference, top_of
from ampersat.readers.work_tree.renames import with_renames
from ampersat.store.checkpoints import Checkpoint, NoCopy, Save
from ampersat.wording import list_some

_NO_COPY: dict[NoCopy, str] = {
    "ignored": "no copy is kept of an ignored file",
    "denied": "no copy is kept of a denied file",
    "large": "no copy is kept of so much data",
    "link": "no copy is kept of a link",
    "unreadable": "it could not be read",
}
_OUTSIDE = "it is an installed library's, or outside the folders that are open"
_MOVED_IN = "it is older than the turn, so it may be the only copy of a file from elsewhere"
_ENTANGLED = "you saved edits to the same lines during the turn"


@dataclass
class Comparison:
    """What a turn changed. `before` has the files of `changes` as they were, by their paths now.

    `lasting` has the relpaths of the files whose changes cannot be undone, by the cause.
    """

    changes: ChangeSet = field(default_factory=ChangeSet)
    before: dict[Path, DiskFile] = field(default_factory=dict)
    lasting: dict[str, list[str]] = field(default_factory=dict)

    @property
    def notes(self) -> list[str]:
        return [f"Undo leaves the change to {list_some(names, 10)}: {cause}." for cause, names in self.lasting.items()]


class _LastingError(Exception):
    """A file's change cannot be undone. The message is the cause."""


def compared(
    found: Iterable[Difference], checkpoint: Checkpoint, saves: Sequence[Save], project: Project
) -> Comparison:
    """Returns the agent's part of the differences."""
    top, result, files = top_of(checkpoint, project), Comparison(), []
    for difference in with_renames(list(found)):
        own = [save for save in saves if save.name in (difference.name, difference.origin)]
        try:
            _check(difference, checkpoint)
            file, stored = _change(difference, top, project)
            file = file if stored.form.is_whole else _without(own, file)
        except _LastingError as cause:
            result.lasting.setdefault(str(cause), []).append(project.workspace.roots.relpath(top / difference.name))
            continue
        if file:
            files.append(file)
            result.before[file.path] = stored
    result.changes = ChangeSet(tuple(files))
    return result


def _check(difference: Difference, checkpoint: Checkpoint) -> None:
    if difference.no_copy:
        raise _LastingError(_NO_COPY[difference.no_copy])
    new = None if difference.before else difference.after
    if new and new.state.modified_ns / 1e9 < checkpoint.taken_at - CLOCK_SECONDS:
        raise _LastingError(_MOVED_IN)


def _change(difference: Difference, top: Path, project: Project) -> tuple[FileChange, DiskFile]:
    """Returns a file's change, and the file as it was stored before it, or after it if it is new."""
    path, source = top / difference.name, top / (difference.origin or difference.name)
    relpath = project.workspace.roots.relpath
    try:
        if any(changeable(each, project.workspace) != each for each in (path, source)):
            raise _LastingError(_NO_COPY["link"])
    except ApplyError:
        raise _LastingError(_OUTSIDE) from None
    old, new = _decoded(difference)
    before, after = difference.before, difference.after
    modes = (before.state.mode, after.state.mode) if before and after else (0, 0)
    origin = Origin(source, relpath(source)) if difference.origin else None
    texts = old.text if old else None, new.text if new else None
    file = FileChange(path, relpath(path), *texts, origin, modes=modes if modes[0] != modes[1] else None)
    return file, next(filter(None, (old, new)))


def _decoded(difference: Difference) -> tuple[DiskFile | None, DiskFile | None]:
    """Returns both sides as text, or as wholes if one is binary or if the texts would not show how they differ."""

    def read(form: Form | None) -> tuple[DiskFile | None, DiskFile | None]:
        before, after = difference.before, difference.after
        old = from_bytes(before.data, before.state.mode, form) if before else None
        return old, from_bytes(after.data, after.state.mode, old.form if old else form) if after else None

    if not any(side and is_binary(side.data) for side in (difference.before, difference.after)):
        old, new = read(None)
        if not (old and new and old.text == new.text and old.data != new.data):
            return old, new
    return read(Form(WHOLE))


def _without(saves: Sequence[Save], file: FileChange) -> FileChange:
    """Takes the user's edits out of a change, by counting each as made before the turn, or else as made after it."""
    for number, save in enumerate(saves):
        try:
            before = save.after if save.before is None else merged(save.before, save.after, file.before or "")
        except OverlapError:
            return replace(file, after=_before_saves(saves[number:], file.after))
        file = replace(file, before=before)
    # Editors report their own line ends, which are no change of the agent's.
    is_all_saved = saves and file.before is not None and file.after is not None and same_lines(file.before, file.after)
    return replace(file, before=file.after) if is_all_saved else file


def _before_saves(saves: Sequence[Save], text: str | None) -> str:
    """Returns a file's last text without these edits."""
    if text is not None:
        with contextlib.suppress(OverlapError):
            for save in reversed(saves):
                text = merged(save.after, save.before or "", text)
            return text
    raise _LastingError(_ENTANGLED)
