"""Reading the files that a project keeps for Ampersat: rules, instructions, agents and notes."""

import os
from pathlib import Path

from ampersat.decoding import decode, with_line_feeds
from ampersat.errors import DeniedError
from ampersat.project.scope import ProjectScope
from ampersat.workspace.files import File, read_regular
from ampersat.workspace.roots import real

MAX_FILES = 500
_MAX_DEPTH = 4


def files_in(folder: Path, *endings: str) -> list[Path]:
    """The files in a folder and those beneath it, by name. Hidden files are editors' locks and backups."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        deep = len(Path(parent).relative_to(folder).parts) >= _MAX_DEPTH
        folders[:] = [] if deep else sorted(name for name in folders if not name.startswith("."))
        found += (Path(parent, name) for name in sorted(names) if name.lower().endswith(endings) and name[0] != ".")
        if len(found) > MAX_FILES:
            break
    return found


def read_project_file(path: Path, scope: ProjectScope) -> File:
    """Like `Workspace.read`, but it also reaches the top of a repository in which the editor opened one folder.

    Such a file may be git-ignored, as private instructions often are. What it links to may not.
    """
    target, roots = real(path), scope.workspace.roots
    if not (roots.holding(target) or target.is_relative_to(scope.project.store.root)):
        raise DeniedError(f"{roots.relpath(path)} leads out of the project; copy the file into it")
    if target != path and scope.off_limits([target]):
        raise DeniedError(f"{roots.relpath(path)} is a link to a chat or to a file that git ignores; copy the file")
    return scope.workspace.read(path) if roots.holding(path) and roots.holding(target) else read_user_file(path, scope)


def read_user_file(path: Path, scope: ProjectScope) -> File:
    """A file beside the user's own settings, where links are the user's own doing."""
    gate, relpath = scope.workspace.gate, scope.workspace.roots.relpath(path)
    gate.check(path)
    buffer = scope.workspace.editor.at(real(path))
    text = buffer.text if buffer else decode(read_regular(path, relpath), relpath).text
    return File(real(path), relpath, gate.mask(with_line_feeds(text)))
