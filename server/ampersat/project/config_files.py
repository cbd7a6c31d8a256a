"""Lists and reads the files that configure Ampersat: rules, instruction files, agents and memory notes."""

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
    """Returns the files with one of these `endings` in a folder and its subfolders, ordered by name.

    Hidden files are skipped, because editors use them for locks and backups. The search stops at a fixed depth, and
    once more than `MAX_FILES` are found.
    """
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        deep = len(Path(parent).relative_to(folder).parts) >= _MAX_DEPTH
        folders[:] = [] if deep else sorted(name for name in folders if not name.startswith("."))
        found += (Path(parent, name) for name in sorted(names) if name.lower().endswith(endings) and name[0] != ".")
        if len(found) > MAX_FILES:
            break
    return found


def read_project_file(path: Path, scope: ProjectScope) -> File:
    """Reads one of the project's configuration files through the privacy gate.

    Unlike `Workspace.read`, it reaches the top of the repository even if the editor opened only a subfolder. The file
    may be git-ignored, as private instructions often are, but it may not be a link to a git-ignored file.
    """
    target, roots = real(path), scope.workspace.roots
    if not (roots.holding(target) or target.is_relative_to(scope.project.store.root)):
        raise DeniedError(f"{roots.relpath(path)} leads out of the project; copy the file into it")
    if target != path and scope.off_limits([target]):
        raise DeniedError(f"{roots.relpath(path)} is a link to a chat or to a file that git ignores; copy the file")
    return scope.workspace.read(path) if roots.holding(path) and roots.holding(target) else read_user_file(path, scope)


def read_user_file(path: Path, scope: ProjectScope) -> File:
    """Reads a file in the user's settings folder through the gate. The user made any link there, so it is followed."""
    gate, relpath = scope.workspace.gate, scope.workspace.roots.relpath(path)
    gate.check(path)
    buffer = scope.workspace.editor.at(real(path))
    text = buffer.text if buffer else decode(read_regular(path, relpath), relpath).text
    return File(real(path), relpath, gate.mask(with_line_feeds(text)))
