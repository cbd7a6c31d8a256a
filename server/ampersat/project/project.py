"""Defines Project, through which the upper layers reach a project's files, indexes, stored state and settings."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ampersat.backends.client import ModelClient
from ampersat.notice import Notice
from ampersat.privacy.gate import Gate, Hook, ignore_file_lines
from ampersat.project.fetched_pages import FetchedPages
from ampersat.project.indexes import Indexes
from ampersat.settings.layers import Layer, Merged, merge, project_layer, user_layer
from ampersat.store.approvals import approved_paths, is_trusted
from ampersat.store.folder import Store
from ampersat.workspace.files import Workspace
from ampersat.workspace.roots import find_root

if TYPE_CHECKING:
    from ampersat.index.build.catalog import Catalog
    from ampersat.index.paths.path_index import Paths


class Project:
    """One root folder, with all that is needed to read it. Get one from the App.

    The roots of one editor window share `workspace` and `indexes`. All projects share `models` and `pages`.
    """

    def __init__(
        self, root: Path, workspace: Workspace, indexes: Indexes, models: ModelClient, pages: FetchedPages
    ) -> None:
        self.root = root
        self.workspace = workspace
        self.indexes = indexes
        self.models = models
        self.pages = pages
        # An editor may open a subfolder of a repository. It must still share its state with the command line.
        self.store = Store(find_root(root))
        self.editor_settings: Mapping[str, Any] = {}
        self.also_approved: frozenset[Path] = frozenset()
        self.working_folder: Path | None = None

    @property
    def paths(self) -> "Paths":
        return self.indexes.paths

    @property
    def catalog(self) -> "Catalog":
        return self.indexes.catalog

    def configure(self, *last: Layer) -> Merged:
        """Reads the settings again, with the `last` layers on top, and updates the privacy gate to match."""
        user, editor = user_layer(), Layer("editor", self.editor_settings)
        own = project_layer(self.store.root)
        merged = merge(user, own, editor, *last)
        # Any root's files can be mentioned from any chat, so every root's privacy settings hold for all of them.
        tops = dict.fromkeys(find_root(root.path) for root in self.workspace.roots.all)
        shared = merge(user, *(own if top == self.store.root else project_layer(top) for top in tops), editor)
        privacy = shared.settings.privacy
        hooks = [Hook(privacy.hook, Path.home())] if privacy.hook else []
        notices = list(merged.notices)
        for file, command in shared.project_hooks:
            if is_trusted(Store(file.parent.parent), command):
                hooks.append(Hook(command, file.parent.parent))
            else:
                advice = "read it, then run `ampersat trust`"
                notices.append(Notice("untrusted", f"the redaction hook in {file} does not run; {advice}"))
        ignored = {top: ignore_file_lines(top) for top in (*tops, *(root.path for root in self.workspace.roots.all))}
        if not self.workspace.gate.is_for(privacy, tuple(hooks), ignored):
            self.workspace.gate = Gate(self.workspace.roots, privacy, tuple(hooks), ignored)
        self.workspace.approved = approved_paths(self.store) | self.also_approved
        return replace(merged, notices=tuple(notices))
