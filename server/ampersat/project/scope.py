"""Bundles what a mention kind, a source or a tool needs in order to read the project."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ampersat.backends.interface import Model
from ampersat.chat.file import Chat
from ampersat.errors import DeniedError, OutsideError
from ampersat.libraries.library import SCHEME, Library
from ampersat.privacy.gate import Gate
from ampersat.project.project import Project
from ampersat.project.read_mode import ReadMode
from ampersat.settings.schema import Settings
from ampersat.workspace.files import Workspace
from ampersat.workspace.roots import is_chat

_EMBEDDED_AUTOMATIC_TOKENS = 500


def automatic_limit(settings: Settings, model: Model) -> int:
    """Returns the token limit of a turn's automatic context. It is lower for the slow embedded model."""
    return min(settings.automatic_limit, _EMBEDDED_AUTOMATIC_TOKENS) if model.embedded else settings.automatic_limit


@dataclass(frozen=True)
class ProjectScope:
    """A project, the settings in force, their gate and a read mode. The readers that are given one run in threads."""

    project: Project
    settings: Settings
    gate: Gate
    mode: ReadMode

    @functools.cached_property
    def workspace(self) -> Workspace:
        if self.mode is ReadMode.MCP:
            return self.project.workspace.under(self.gate, frozenset(), self.off_limits)
        return self.project.workspace.under(self.gate, self.project.approved)

    def check_library(self, library: Library) -> None:
        """Raises DeniedError if the gate refuses a whole library, or if its place still needs the user's approval."""
        if library.linked and not any(map(library.path.is_relative_to, self.project.approved)):
            raise OutsideError(library.linked)
        if reason := self.gate.library_refusal(library):
            raise DeniedError(f"{library.relpath} is not sent: {reason}")

    def allows_library(self, library: Library) -> bool:
        try:
            self.check_library(library)
        except DeniedError:
            return False
        return True

    def in_library(self, library: Library) -> Self:
        """Returns the scope in which a library is read as if it were the project. Raises as `check_library` does."""
        self.check_library(library)
        project = self.project.in_library(library)
        return replace(self, project=project, gate=self.gate.for_library(project.workspace.roots))

    def for_relpath(self, relpath: str) -> Self:
        """Returns the scope of the library that a `lib:` relpath is in, and this one for any other. It may raise."""
        roots = self.workspace.roots
        found = roots.installed().at(relpath) if relpath.startswith(SCHEME) and not roots.library else None
        return self.in_library(found[0]) if found else self

    def with_current_gate(self) -> Self:
        """Reads the privacy settings again, for work that goes on while the user may change them. It blocks."""
        self.project.configure()
        return replace(self, gate=self.project.workspace.gate)

    def off_limits(self, paths: list[Path]) -> set[Path]:
        """Returns those of `paths` that only a typed mention may reach: chats, `.git/` and ignored files."""
        from ampersat.index.paths.ignore import ignored

        private = {path for path in paths if is_chat(path.name) or ".git" in path.parts}
        if self.workspace.roots.library:
            return private
        return private | ignored(self.workspace, (path for path in paths if path not in private))


@dataclass(frozen=True)
class Scope(ProjectScope):
    """A `ProjectScope` for one chat and its model. Mention kinds, sources and tools are given one."""

    model: Model
    chat: Chat

    @property
    def automatic_limit(self) -> int:
        return automatic_limit(self.settings, self.model)
