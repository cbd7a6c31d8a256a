"""Locates and creates the folder in which a project's state is kept, outside the project."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from ampersat.atomic import write_atomically
from ampersat.errors import StoreError
from ampersat.settings.home import project_id, state_folder
from ampersat.workspace.roots import marked_root, real


class Store:
    """A Store is the state folder of the project at `root`. `folder` does not exist until `make` creates it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = state_folder() / "projects" / project_id(root)

    def make(self, *names: str) -> Path:
        """Creates the folder, or the subfolder `names` within it, readable only by the user. Returns its path."""
        with self.writing():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not (self.folder / "root").exists():
                write_atomically(self.folder / "root", os.fsencode(self.root))
            self.folder.joinpath(*names).mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.folder.joinpath(*names)

    def write(self, name: str, data: bytes) -> None:
        with self.writing():
            write_atomically(self.make() / name, data)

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


def project_root_of(chat: Path) -> Path | None:
    """Returns the root of the project that a chat belongs to, whether it is in the project or in its state folder."""
    chat, projects = real(chat), real(state_folder() / "projects")
    if chat.is_relative_to(projects) and chat != projects:
        try:
            return Path(os.fsdecode((projects / chat.relative_to(projects).parts[0] / "root").read_bytes()))
        except OSError:
            return None
    return marked_root(chat.parent)
