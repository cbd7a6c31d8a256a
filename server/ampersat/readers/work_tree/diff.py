"""Writes what has changed since a checkpoint as a diff, from masked texts and without the denied files."""

import io
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ampersat.project.project import Project
from ampersat.readers.git.changes import Versions
from ampersat.readers.git.checkout import MAX_DIFF_BYTES, MAX_PATCH_BYTES, Diff
from ampersat.readers.git.line_diff import shared_lines
from ampersat.readers.git.patch import GitPatch, patch_of
from ampersat.readers.work_tree.checkpoint import Difference, Version, differences, stored_version, top_of
from ampersat.readers.work_tree.renames import with_renames
from ampersat.store import checkpoints
from ampersat.store.checkpoints import Checkpoint, FileState
from ampersat.workspace.files import Workspace


def diff_since(checkpoint: Checkpoint, project: Project, workspace: Workspace) -> Diff:
    """Returns the changes to the project's files, with their unsaved text. Ignored files are left out. It blocks."""
    top = top_of(checkpoint, project)
    found = {each.name: each for each in differences(checkpoint, project, workspace.gate)}
    found |= {each.name: each for each in _unsaved(checkpoint, found, project, workspace)}
    patches, denied, room = [], [], MAX_DIFF_BYTES
    for each in with_renames([found[name] for name in sorted(found)]):
        before, path = top / (each.origin or each.name), top / each.name
        if not (before.is_relative_to(project.root) and path.is_relative_to(project.root)):
            continue
        if any(side and side.state.no_copy == "denied" for side in (each.before, each.after)):
            denied.append(path)
        elif each.no_copy != "ignored":
            patches.append(_patch(each, before, path, workspace, min(room, MAX_PATCH_BYTES)))
            room -= len(patches[-1].text)
    return Diff(tuple(patches), tuple(denied), partial=False)


def _unsaved(
    checkpoint: Checkpoint, found: dict[str, Difference], project: Project, workspace: Workspace
) -> Iterator[Difference]:
    """Yields the differences that take a file's text from its buffer. A file that was never saved has none."""
    top = top_of(checkpoint, project)
    for buffer in workspace.unsaved():
        if not buffer.path or not buffer.path.is_relative_to(top) or workspace.gate.refusal(buffer.path):
            continue
        name, data = buffer.path.relative_to(top).as_posix(), buffer.text.encode(errors="replace")
        if known := found.get(name):
            if known.after and not known.no_copy:
                yield replace(known, after=Version(known.after.state._replace(digest=None), data))
        elif (state := checkpoint.files.get(name)) and state.digest:
            with checkpoints.opened(project.store) as stored:
                yield Difference(name, stored_version(state, stored), Version(FileState(*state[:4]), data))


def _patch(difference: Difference, before: Path, path: Path, workspace: Workspace, room: int) -> GitPatch:
    old, new, (a, b) = difference.before, difference.after, map(workspace.roots.relpath, (before, path))
    header = f"diff --git a/{a} b/{b}\n"
    if old and new and old.state.mode != new.state.mode:
        header += f"old mode 100{old.state.mode:o}\nnew mode 100{new.state.mode:o}\n"
    if difference.origin:
        header += f"rename from {a}\nrename to {b}\n"
    if old and new and old.data == new.data and not difference.no_copy:
        return GitPatch(before, path, header)
    header += f"--- {f'a/{a}' if old else '/dev/null'}\n+++ {f'b/{b}' if new else '/dev/null'}\n"
    if difference.no_copy:
        omitted = "[... the changes are omitted: it is too large, a link or unreadable ...]\n"
        return GitPatch(before, path, header + omitted, too_large=difference.no_copy == "large")
    data = [side.data if side else b"" for side in (old, new)]
    if not any(data):
        return GitPatch(before, path, header)
    lines = ([line.decode("latin-1") for line in io.BytesIO(each)] for each in data)
    return patch_of(before, path, header, Versions(data[0], data[1], tuple(shared_lines(*lines))), workspace.gate, room)
