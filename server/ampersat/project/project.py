"""Defines Project, through which the upper layers reach a project's files, indexes, stored state and settings."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ampersat.backends.client import ModelClient
from ampersat.libraries.library import SCHEME, Library
from ampersat.notice import Notice
from ampersat.privacy.env_files import EnvFiles
from ampersat.privacy.fields import Role, rewritten
from ampersat.privacy.gate import Policy
from ampersat.privacy.hook import Hook
from ampersat.privacy.sealed_names import is_sealed, unsealed
from ampersat.project.fetched_pages import FetchedPages
from ampersat.project.indexes import Indexes
from ampersat.settings.home import config_file
from ampersat.settings.layers import Layer, Merged, merge, project_layer, user_layer
from ampersat.store import record_store
from ampersat.store.approvals import approved_paths, is_trusted
from ampersat.store.folder import Store
from ampersat.store.merging import open_store
from ampersat.store.records import Record
from ampersat.workspace.files import Workspace
from ampersat.workspace.roots import enclosing_roots, find_root

if TYPE_CHECKING:
    from ampersat.index.build.catalog import Catalog
    from ampersat.index.paths.path_index import Paths


class Project:
    """One root folder, with all that is needed to read it. Get one from the App.

    The roots of one editor window share `workspace` and `indexes`. All projects share `models` and `pages`.
    `approved` are the paths outside the roots that the user has allowed for this project alone.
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
        self.store = open_store(find_root(root))
        self._stores = {self.store.root: self.store}
        self.editor_settings: Mapping[str, Any] = {}
        self.also_approved: frozenset[Path] = frozenset()
        self.approved: frozenset[Path] = frozenset()
        self._env_files = EnvFiles()
        self.working_folder: Path | None = None

    @property
    def paths(self) -> "Paths":
        return self.indexes.paths

    @property
    def catalog(self) -> "Catalog":
        return self.indexes.catalog

    def in_library(self, library: Library) -> "Project":
        """Returns this project with a library's files and indexes in place of its own."""
        project = copy.copy(self)
        project.workspace, project.indexes = self.indexes.of_library(library)
        return project

    def configure(self, *last: Layer) -> Merged:
        """Reads the settings again, with the `last` layers on top, and updates the privacy gate to match."""
        from ampersat.privacy.known_secrets import known_secrets

        user, editor = user_layer(), Layer("editor", self.editor_settings)
        own = project_layer(self.store.root)
        merged = merge(user, own, editor, *last)
        # Any root's files can be mentioned from any chat, so every root's privacy settings hold for all of them.
        roots = [root.path for root in self.workspace.roots.all]
        tops = dict.fromkeys(top for root in roots for top in enclosing_roots(root))
        layers = (own if top == self.store.root else project_layer(top) for top in tops)
        shared = merge(user, *(layer for layer in layers if layer.file != config_file()), editor)
        privacy = shared.settings.privacy
        hooks = [Hook(privacy.hook, Path.home())] if privacy.hook else []
        notices = list(merged.notices)
        for file, command in shared.project_hooks:
            if is_trusted(self._store_at(file.parent.parent), command):
                hooks.append(Hook(command, file.parent.parent))
            else:
                advice = "read it, then run `ampersat trust`"
                notices.append(Notice("untrusted", f"the redaction hook in {file} does not run; {advice}"))
        tops |= dict.fromkeys(roots)
        known = known_secrets(self._env_files.under(tops)) if privacy.mask else ()
        self.workspace.follow(Policy(tuple(tops), privacy, tuple(hooks), known))
        self.approved = approved_paths(self.store) | self.also_approved
        return replace(merged, notices=tuple(notices))

    def _store_at(self, root: Path) -> Store:
        """Returns the Store of any root. It is kept, since finding one is too slow for every pause in typing."""
        if root not in self._stores:
            self._stores[root] = open_store(root)
        return self._stores[root]

    @property
    def root_places(self) -> tuple[tuple[str, str], ...]:
        """What a record's relpaths mean: each root's prefix and folder, relative to the project's top if inside it."""
        top = self.store.root
        return tuple(
            (root.prefix, str(root.path.relative_to(top) if root.path.is_relative_to(top) else root.path))
            for root in self.workspace.roots.all
        )

    def records(self, ids: Iterable[str]) -> dict[str, Record]:
        """Loads records, with the relpaths that their files have now. Raises StoreError.

        A turn may have been sent from a subfolder, or from a window with other roots, where the same file had another.
        """
        return {key: self._relocated(record) for key, record in record_store.load(self.store, ids).items()}

    def _relocated(self, record: Record) -> Record:
        places, roots = record.roots or self.root_places, self.workspace.roots

        has_moved = places != self.root_places

        def path_then(relpath: str) -> Path:
            prefix, folder = next((place for place in places if relpath.startswith(place[0])), ("", places[0][1]))
            return self.store.root / folder / relpath[len(prefix) :]

        def relpath_now(text: str, role: Role) -> str:
            if role is not Role.FILE:
                return text
            if text.startswith(SCHEME):
                return unsealed(text, roots.path)
            relpath = unsealed(text, path_then) if is_sealed(text) else text
            return roots.relpath(path_then(relpath)) if has_moved else relpath

        return replace(rewritten(record, relpath_now), roots=self.root_places)
