"""Finds what a typed path refers to on disk, without using an index."""

import os
import unicodedata
from pathlib import Path

from ampersat.chat.mentions import spellings
from ampersat.libraries.library import SCHEME
from ampersat.project.project import Project
from ampersat.workspace.roots import real


def locate(typed: str, project: Project) -> list[Path]:
    """Returns the files, folders or unsaved buffers at a typed path.

    There are several only if several roots have it.
    """
    for spelling in spellings(typed):
        # Merely looking at a network path makes Windows log in to that host.
        if "\0" in spelling or (spelling[:2] in ("//", "\\\\") and not project.workspace.roots.holding(Path(spelling))):
            continue
        for paths in _candidate_groups(spelling, project):
            if found := list(dict.fromkeys(filter(None, (_existing(path, project) for path in paths)))):
                return found
    return []


def _candidate_groups(spelling: str, project: Project) -> list[list[Path]]:
    """Returns the absolute paths to try, in groups. The first group in which a path exists is used."""
    if spelling.startswith(("~/", "~\\")):
        return [[Path.home() / spelling[2:]]]
    roots = project.workspace.roots.all
    if spelling.startswith(SCHEME):
        return [[project.workspace.roots.path(spelling)]]
    first, _, rest = spelling.partition("/")
    return [
        [root.path / rest for root in roots if root.prefix == f"{first}/"],
        [root.path / spelling for root in roots],
        [project.working_folder / spelling] if project.working_folder else [],
    ]


def _existing(path: Path, project: Project) -> Path | None:
    """Returns the path if it is on disk or open in the editor, allowing for another Unicode normalisation."""
    try:
        path = Path(os.path.abspath(path))
        if os.path.lexists(path) or project.workspace.editor.at(real(path)):
            return path
        if str(path).isascii() or path.parent == path or not (folder := _existing(path.parent, project)):
            return None
        wanted = unicodedata.normalize("NFC", path.name)
        names = (name for name in os.listdir(folder) if unicodedata.normalize("NFC", name) == wanted)
        return next((folder / name for name in names), None)
    except (OSError, ValueError, RecursionError):
        return None
