"""Locates and creates the folder in which a project's state is kept, outside the project.

A state folder is named after the path where its project was first seen, and keeps that name when the project moves. So
a chat in it keeps its path, and several processes can follow a move at once: each writes the same identity.
"""

import contextlib
import hashlib
import itertools
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from ampersat.atomic import write_atomically
from ampersat.errors import StoreError
from ampersat.settings.home import project_id, state_folder
from ampersat.store.identity import ROOT_FILE_NAME, Identity, read_identity, write_identity
from ampersat.store.marks import mark_of
from ampersat.workspace.roots import marked_root, real

APPROVALS_FILE_NAME = "approvals.json"
TRUST_FILE_NAME = "trust"
PICKS_FOLDER = "agents"


class Store:
    """A Store is the state folder of the project at `root`. `folder` does not exist until `make` creates it.

    Making a Store finds the folder, even if the project has moved, so it reads the disk and may run git. `known` gives
    a state folder and its identity instead, to open that one as it is.
    """

    def __init__(self, root: Path, known: tuple[Path, Identity] | None = None) -> None:
        self.root = root
        self.folder, self.identity = known or _locate(root)

    def make(self, *names: str) -> Path:
        """Creates the folder, or the subfolder `names` within it, readable only by the user. Returns its path."""
        with self.writing():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not (self.folder / ROOT_FILE_NAME).exists():
                self.identity = self.identity.seen_at(self.root)
                write_identity(self.folder, self.identity)
            self.folder.joinpath(*names).mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.folder.joinpath(*names)

    def write(self, name: str, data: bytes) -> Path:
        """Writes a file in the folder, and returns its path."""
        with self.writing():
            write_atomically(path := self.make() / name, data)
        return path

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Turns an OSError in its block into the error for a folder that cannot be written."""
        try:
            yield
        except OSError as error:
            raise self.failure(error.strerror or str(error)) from None

    def failure(self, cause: str) -> StoreError:
        """Returns the error for a folder that cannot be written."""
        return StoreError(f"{self.folder} cannot be written ({cause}); free some space, or set AMPERSAT_HOME elsewhere")

    def digest_of(self, path: Path) -> str:
        """Returns a name to store a resolved path under. One in the project keeps it when the project moves."""
        top = real(self.root)
        return hashlib.sha256(os.fsencode(path.relative_to(top) if path.is_relative_to(top) else path)).hexdigest()

    def after_moves(self, path: Path) -> Path:
        """Returns where a stored absolute path is today. It may have been stored before the project moved."""
        holders = [top for top in map(Path, self.identity.former) if path.is_relative_to(top)]
        is_own = path.is_relative_to(self.root) or path.is_relative_to(self.folder)
        if not holders or (is_own and os.path.lexists(path)):
            return path
        return self.root / path.relative_to(max(holders, key=lambda top: len(top.parts)))

    def all_paths_of(self, path: Path) -> list[Path]:
        """Returns an absolute path, followed by those that it had before the project moved."""
        former = self.identity.former if path.is_relative_to(self.root) else ()
        return [path, *(Path(top) / path.relative_to(self.root) for top in former)]


def projects_folder() -> Path:
    return state_folder() / "projects"


def all_stores() -> list[Store]:
    """Returns every project's Store, with the root at which that project was last seen."""
    return [Store(identity.root, (folder, identity)) for folder, identity in _identities().items()]


def project_root_of(chat: Path) -> Path | None:
    """Returns the root of the project that a chat belongs to, whether it is in the project or in its state folder."""
    chat, projects = real(chat), real(projects_folder())
    if chat.is_relative_to(projects) and chat != projects:
        identity = read_identity(projects / chat.relative_to(projects).parts[0])
        return real(identity.moved_to() or identity.root) if identity else None
    return marked_root(chat.parent)


def _identities() -> dict[Path, Identity]:
    try:
        folders = sorted(projects_folder().iterdir())
    except OSError:
        return {}
    return {folder: identity for folder in folders if (identity := read_identity(folder))}


def _locate(root: Path) -> tuple[Path, Identity]:
    """Returns a project's state folder and its identity, which is brought up to date on disk if it can be."""
    known = _identities()
    folder = _match(root, known)
    if not folder:
        return _unused_folder(root, known), Identity(str(root))
    identity = known[folder].seen_at(root) if root.exists() else known[folder]
    if identity != known[folder]:
        with contextlib.suppress(OSError):
            write_identity(folder, identity)
    return folder, identity


def _match(root: Path, known: Mapping[Path, Identity]) -> Path | None:
    """Returns the state folder that has the best claim to be this project's."""
    if not (mark := mark_of(root)):
        return next((folder for folder, identity in known.items() if identity.is_at(root)), None)
    claims = itertools.chain(
        (folder for folder, identity in known.items() if identity.is_folder(root, mark)),
        (folder for folder, identity in known.items() if not identity.mark and identity.is_at(root)),
        (folder for folder, identity in known.items() if identity.is_restored_at(root, mark)),
        (folder for folder, identity in known.items() if identity.is_moved_from_another_disk(root) and _forbid(folder)),
    )
    return next(claims, None)


def _forbid(folder: Path) -> bool:
    """Withdraws what the user allowed, for a project that is not sure to be the same. Returns whether it could."""
    try:
        for file in (folder / APPROVALS_FILE_NAME, folder / TRUST_FILE_NAME, *(folder / PICKS_FOLDER).glob("*")):
            file.unlink(missing_ok=True)
    except OSError:
        return False
    return True


def _unused_folder(root: Path, known: Mapping[Path, Identity]) -> Path:
    """Returns the folder for a new project. Processes that start at once agree on it, in any spelling."""
    name = project_id(Path(str(root).casefold()) if sys.platform == "darwin" else root)
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(folder for each in names if (folder := projects_folder() / each) not in known)
