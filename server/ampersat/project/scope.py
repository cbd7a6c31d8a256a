"""Bundles what a mention kind, a source or a tool needs in order to read the project."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ampersat.backends.interface import Model
from ampersat.chat.file import Chat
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

    def with_current_gate(self) -> Self:
        """Reads the privacy settings again, for work that goes on while the user may change them. It blocks."""
        self.project.configure()
        return replace(self, gate=self.project.workspace.gate)

    def off_limits(self, paths: list[Path]) -> set[Path]:
        """Returns those of `paths` that only a typed mention may reach: chats, `.git/` and ignored files."""
        from ampersat.index.paths.ignore import ignored

        private = {path for path in paths if is_chat(path.name) or ".git" in path.parts}
        return private | ignored(self.workspace, (path for path in paths if path not in private))


@dataclass(frozen=True)
class Scope(ProjectScope):
    """A `ProjectScope` for one chat and its model. Mention kinds, sources and tools are given one."""

    model: Model
    chat: Chat

    @property
    def automatic_limit(self) -> int:
        return automatic_limit(self.settings, self.model)
