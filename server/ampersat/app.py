"""The App, which owns everything that outlives a request. The command line and both servers each make one."""

import asyncio
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ampersat.backends.client import ModelClient
from ampersat.processes.threads import in_thread
from ampersat.progress import ProgressCallback
from ampersat.project.fetched_pages import FetchedPages
from ampersat.project.indexes import Indexes
from ampersat.project.project import Project
from ampersat.store.folder import project_root_of
from ampersat.workspace.buffers import EditorState
from ampersat.workspace.files import Workspace
from ampersat.workspace.roots import Roots, find_root, real


class App:
    """Owns the projects, their indexes and the model client, and through those every connection and child process.

    The editor's folders make one workspace. A chat that lies in some other project gets a workspace of its own.
    `progress_display` is called once for each workspace, and returns the callback for its indexing progress.
    """

    def __init__(self, progress_display: Callable[[], ProgressCallback] = lambda: lambda _report: None) -> None:
        self.editor = EditorState()
        self.models = ModelClient()
        self._pages = FetchedPages()
        self._progress_display = progress_display
        self._editor_settings: Mapping[str, Any] = {}
        self._projects: dict[Path, Project] = {}
        self._folders: list[Path] = []
        self._followed: set[Indexes] = set()

    def project_at(self, root: Path) -> Project:
        """Returns the project with this root folder."""
        if root not in self._projects:
            self._add_workspace([root])
        return self._projects[root]

    def current_project(self) -> Project:
        """Returns the project of the editor's first folder, or else that of the working directory."""
        return self.project_at(self._folders[0] if self._folders else find_root(Path.cwd()))

    def project_of(self, path: Path | None) -> Project:
        """Returns the project that a file belongs to, or the current one if there is none."""
        if path:
            holders = [folder for folder in self._folders if real(path).is_relative_to(folder)]
            root = project_root_of(path)
            # A chat in the state folder belongs to its owner, even if the editor has the home folder open.
            if holders and (root is None or real(path).is_relative_to(root)):
                return self._projects[max(holders, key=lambda folder: len(folder.parts))]
            if root:
                return next((p for p in self._projects.values() if p.store.root == root), None) or self.project_at(root)
        return self.current_project()

    def set_folders(self, folders: Iterable[Path]) -> None:
        """Replaces every project after the editor's folders have changed."""
        for indexes in self._indexes():
            threading.Thread(target=indexes.close, daemon=True).start()
        self._projects, self._followed = {}, set()
        self._folders = list(dict.fromkeys(map(real, folders)))
        if self._folders:
            self._add_workspace(self._folders)

    def set_editor_settings(self, settings: object) -> None:
        self._editor_settings = settings if isinstance(settings, dict) else {}
        for project in self._projects.values():
            project.editor_settings = self._editor_settings

    async def follow_disk(self, project: Project, on_change: Callable[[], None]) -> None:
        """Keeps a project's indexes up to date from now on, and calls `on_change` from a thread after each update.

        The project must have been configured, so that its files are read under the user's privacy settings.
        """
        if project.indexes not in self._followed:
            self._followed.add(project.indexes)
            await in_thread(project.indexes.follow, on_change)

    def files_changed(self, paths: Sequence[Path]) -> None:
        """Passes on an editor's report of changes on disk."""
        for indexes in self._indexes():
            indexes.paths.touch(paths)

    async def close(self) -> None:
        """Closes every connection and ends every child process."""
        await asyncio.gather(self.models.close(), *(in_thread(indexes.close) for indexes in self._indexes()))

    def _indexes(self) -> set[Indexes]:
        return {project.indexes for project in self._projects.values()}

    def _add_workspace(self, folders: Sequence[Path]) -> None:
        workspace = Workspace(Roots(folders), self.editor)
        indexes = Indexes(workspace, self.models.keys, self._progress_display())
        for folder in folders:
            project = self._projects[folder] = Project(folder, workspace, indexes, self.models, self._pages)
            project.editor_settings = self._editor_settings
