"""Creates a workspace's indexes when they are first needed, and keeps them up to date with the disk."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from ampersat.backends.keys import Keys
from ampersat.libraries.library import Library
from ampersat.progress import ProgressCallback
from ampersat.project.background import Background
from ampersat.workspace.files import Workspace
from ampersat.workspace.roots import LibraryRoots

if TYPE_CHECKING:
    from ampersat.index.build.catalog import Catalog
    from ampersat.index.paths.path_index import Paths
    from ampersat.index.vectors.builder import Vectors

_MAX_OPEN_LIBRARIES = 32


class Indexes:
    """The three indexes of one workspace: its paths, the catalog of its symbols and words, and its vectors.

    Many requests need none of them, so each is imported and created on first use. `on_progress` may be called from
    any thread.
    """

    def __init__(self, workspace: Workspace, keys: Keys, on_progress: ProgressCallback) -> None:
        self.on_progress = on_progress
        self._workspace, self._keys = workspace, keys
        self._creating = threading.RLock()
        self._paths: Paths | None = None
        self._catalog: Catalog | None = None
        self._vectors: Vectors | None = None
        self._libraries: dict[Library, tuple[Workspace, Indexes]] = {}
        self._on_change: Callable[[], None] = lambda: None
        self.background = Background(self._libraries_changed)
        self.library_generation = 0
        """Rises whenever more is known about the installed libraries."""

    @property
    def paths(self) -> "Paths":
        with self._creating:
            if self._paths is None:
                from ampersat.index.paths.path_index import Paths

                self._paths = Paths(self._workspace)
            return self._paths

    @property
    def catalog(self) -> "Catalog":
        with self._creating:
            if self._catalog is None:
                from ampersat.index.build.catalog import Catalog

                self._catalog = Catalog(self._workspace, self.paths, self.on_progress)
            return self._catalog

    @property
    def vectors(self) -> "Vectors":
        with self._creating:
            if self._vectors is None:
                from ampersat.index.vectors.builder import Vectors

                self._vectors = Vectors(self.catalog, self._workspace, self._keys)
            return self._vectors

    def of_library(self, library: Library) -> "tuple[Workspace, Indexes]":
        """Returns a library's files and indexes, under the workspace's present gate. Nothing is indexed yet."""
        with self._creating:
            workspace, indexes = self._libraries.pop(library) if library in self._libraries else self._opened(library)
            self._libraries[library] = workspace, indexes
            workspace.gate = self._workspace.gate.for_library(workspace.roots)
            if len(self._libraries) > _MAX_OPEN_LIBRARIES:
                _, oldest = self._libraries.pop(next(iter(self._libraries)))
                threading.Thread(target=oldest.close, daemon=True).start()
            return workspace, indexes

    def _libraries_changed(self) -> None:
        """Tells whoever follows the indexes that something which was pending about a library is now known."""
        self.library_generation += 1
        self._on_change()

    def _opened(self, library: Library) -> "tuple[Workspace, Indexes]":
        workspace = Workspace(LibraryRoots(library), self._workspace.editor)
        indexes = Indexes(workspace, self._keys, self.on_progress)
        indexes.catalog.subscribe(self._libraries_changed)
        return workspace, indexes

    def follow(self, on_change: Callable[[], None]) -> None:
        """Starts updating the indexes in the background. `on_change` is called from a thread after each update."""
        self._on_change = on_change
        self.paths.subscribe(lambda _relpaths: on_change())
        self.paths.start()
        self.catalog.subscribe(on_change)
        self.catalog.start()

    def close(self) -> None:
        """Stops the threads and child processes."""
        libraries = [indexes for _, indexes in list(self._libraries.values())]
        for index in (self._catalog, self._vectors, self._paths, *libraries):
            if index is not None:
                index.close()
