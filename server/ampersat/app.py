"""Which project a chat belongs to."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ampersat.project.project import Indexes, Project
from ampersat.store.folder import owner
from ampersat.workspace.buffers import EditorState
from ampersat.workspace.files import Workspace
from ampersat.workspace.roots import Roots, find_root, real


class Projects:
    """The editor's folders make one workspace. A chat that lies in some other project gets that project's own."""

    def __init__(self) -> None:
        self.editor = EditorState()
        self._settings: Mapping[str, Any] = {}
        self._known: dict[Path, Project] = {}
        self._folders: list[Path] = []

    def all(self) -> list[Project]:
        return list(self._known.values())

    def set_folders(self, folders: list[Path]) -> list[Project]:
        """Returns the projects that this retires; close their indexes."""
        retired, self._known = self.all(), {}
        self._folders = list(dict.fromkeys(map(real, folders)))
        if self._folders:
            workspace = Workspace(Roots(self._folders), self.editor)
            indexes = Indexes(workspace)
            for folder in self._folders:
                self._add(Project(folder, workspace, indexes))
        return retired

    def set_settings(self, settings: object) -> None:
        self._settings = settings if isinstance(settings, dict) else {}
        for project in self.all():
            project.editor_settings = self._settings

    def near(self, path: Path | None) -> Project:
        """The project of a file. For None, or a file in no project, it is the editor's first folder."""
        if path:
            holders = [folder for folder in self._folders if real(path).is_relative_to(folder)]
            root = owner(path)
            # A chat in the state folder belongs to its owner, even if the editor has the home folder open.
            if holders and (root is None or real(path).is_relative_to(root)):
                return self._known[max(holders, key=lambda folder: len(folder.parts))]
            if root:
                return next((p for p in self.all() if p.store.root == root), None) or self._lone(root)
        return self._known[self._folders[0]] if self._folders else self._lone(find_root(Path.cwd()))

    def _lone(self, root: Path) -> Project:
        return self._known.get(root) or self._add(Project(root, Workspace(Roots([root]), self.editor)))

    def _add(self, project: Project) -> Project:
        project.editor_settings = self._settings
        self._known[project.root] = project
        return project
