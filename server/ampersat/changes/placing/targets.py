"""Finds and reads the file that a block is for, as the user has it: unmasked, and with its own line ends."""

import functools
import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ampersat.changes.installed_files import installed_error, refuse_installed
from ampersat.changes.splices import ApplyError, PlaceError
from ampersat.decoding import decode, with_line_feeds
from ampersat.libraries.library import SCHEME
from ampersat.project.project import Project
from ampersat.readers.documents.convert import is_binary_document
from ampersat.workspace.files import split_lines
from ampersat.workspace.roots import is_chat, real

MAX_CHARACTERS = 2_000_000
_OFFICE_SUFFIXES = (".docx", ".docm", ".xls", ".xlsx", ".xlsm")


@dataclass(frozen=True)
class Target:
    """A Target is a file to change. `text` comes from the editor's buffer if the file is open.

    `is_link` says that it was named by a symbolic link. `path` is never a link.
    """

    path: Path
    relpath: str
    text: str = ""
    exists: bool = True
    is_link: bool = False

    @functools.cached_property
    def lines(self) -> list[str]:
        return split_lines(with_line_feeds(self.text))


def target_named(name: str, project: Project, likely: Collection[str] = (), *, is_new: bool = False) -> Target:
    """Returns the file that a reply means by `name`.

    A name that is not a path in the project may be the ending of just one, or of just one of the `likely` relpaths.
    Otherwise, or if the reply says that it `is_new`, it is a file to create.
    """
    workspace, roots = project.workspace, project.workspace.roots
    spelled = name.replace("\\", "/").removeprefix("@")
    path = Path(os.path.abspath(roots.path(spelled)))
    if spelled.removeprefix("a/").removeprefix("b/").startswith(SCHEME) and not os.path.lexists(project.root / spelled):
        raise installed_error(name)
    if "\0" in name or spelled.startswith("~/") or not roots.holding(path) or not roots.holding(real(path)):
        raise ApplyError(f"{name} is outside the project; if you want the change there, copy it by hand")
    if not is_new and not _exists(path, project):
        bare = spelled[2:] if spelled.startswith(("a/", "b/")) else spelled
        project.paths.wait()
        found = project.paths.ending_with(bare)
        found = [relpath for relpath in found if relpath in likely] or found
        if len(found) > 1:
            doubt = f"{name} is ambiguous: it may be {found[0]} or {found[1]}"
            raise PlaceError(doubt, "put the whole path in the block")
        if not found and _means_a_library(bare, project, likely):
            raise installed_error(name)
        path = roots.path(found[0]) if found else path
    is_link, path = path.is_symlink(), workspace.admit(path)
    refuse_installed(path, name)
    relpath = roots.relpath(path)
    if is_chat(path.name) or ".git" in relpath.lower().split("/"):
        raise ApplyError(f"{relpath} is a chat or part of .git; if you want the change there, copy it by hand")
    if path.suffix.lower() in _OFFICE_SUFFIXES or is_binary_document(path):
        raise ApplyError(f"{relpath} is a document or an archive, not a text file; make the change in its own program")
    if not _exists(path, project):
        return Target(path, relpath, exists=False)
    buffer = workspace.editor.at(path)
    text = buffer.text if buffer else decode(workspace.read_bytes(path), relpath).text
    if len(text) > MAX_CHARACTERS:
        raise ApplyError(f"{relpath} is over {MAX_CHARACTERS:,} characters; copy the change by hand")
    return Target(path, relpath, text, is_link=is_link)


def _means_a_library(name: str, project: Project, likely: Collection[str]) -> bool:
    """Whether a name that no file of the project has is the end of a library's file: one that was sent, or any."""
    if any(f"/{relpath[len(SCHEME) :]}".endswith(f"/{name}") for relpath in likely if relpath.startswith(SCHEME)):
        return True
    roots, top = project.workspace.roots, name.partition("/")[0]
    return top != name and not os.path.lexists(roots.path(top)) and os.path.isfile(roots.path(SCHEME + name))


def _exists(path: Path, project: Project) -> bool:
    return os.path.lexists(path) or project.workspace.editor.at(real(path)) is not None
