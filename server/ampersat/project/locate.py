"""From a typed path to the things on disk that it may mean. No index is needed."""

import os
import unicodedata
from pathlib import Path

from ampersat.chat.mentions import spellings
from ampersat.project.project import Project
from ampersat.workspace.roots import real


def locate(typed: str, project: Project) -> list[Path]:
    """Files, folders or unsaved buffers. There are several only if several roots hold that path."""
    for spelling in spellings(typed):
        # Merely looking at a network path makes Windows log in to that host.
        if "\0" in spelling or (spelling[:2] in ("//", "\\\\") and not project.workspace.roots.holding(Path(spelling))):
            continue
        for paths in _readings(spelling, project):
            if found := list(dict.fromkeys(filter(None, (_existing(path, project) for path in paths)))):
                return found
    return []


def _readings(spelling: str, project: Project) -> list[list[Path]]:
    if spelling.startswith(("~/", "~\\")):
        return [[Path.home() / spelling[2:]]]
    roots = project.workspace.roots.all
    first, _, rest = spelling.partition("/")
    return [
        [root.path / rest for root in roots if root.prefix == f"{first}/"],
        [root.path / spelling for root in roots],
        [project.working_folder / spelling] if project.working_folder else [],
    ]


def _existing(path: Path, project: Project) -> Path | None:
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
