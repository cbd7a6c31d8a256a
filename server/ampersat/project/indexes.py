"""Creates a workspace's indexes when they are first needed, and keeps them up to date with the disk."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from ampersat.backends.keys import Keys
from ampersat.progress import ProgressCallback
from ampersat.workspace.files import Workspace

if TYPE_CHECKING:
    from ampersat.index.build.catalog import Catalog
    from ampersat.index.paths.path_index import Paths
    from ampersat.index.vectors.builder import Vectors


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

    def follow(self, on_change: Callable[[], None]) -> None:
        """Starts updating the indexes in the background. `on_change` is called from a thread after each update."""
        self.paths.subscribe(lambda _relpaths: on_change())
        self.paths.start()
        self.catalog.subscribe(on_change)
        self.catalog.start()

    def close(self) -> None:
        """Stops the threads and child processes."""
        for index in (self._catalog, self._vectors, self._paths):
            if index is not None:
                index.close()
