"""What a mention kind, a source or a tool is given to do its reading."""

from dataclasses import dataclass
from pathlib import Path

from ampersat.backends.interface import Model
from ampersat.chat.file import Chat
from ampersat.index.paths.ignore import ignored
from ampersat.project.project import Project
from ampersat.project.read_mode import ReadMode
from ampersat.settings.schema import Settings
from ampersat.workspace.files import Workspace
from ampersat.workspace.roots import is_chat

_EMBEDDED_AUTOMATIC_TOKENS = 500


def automatic_limit(settings: Settings, model: Model) -> int:
    """The cap on a turn's automatic context. The embedded model reads too slowly for the usual one."""
    return min(settings.automatic_limit, _EMBEDDED_AUTOMATIC_TOKENS) if model.embedded else settings.automatic_limit


@dataclass(frozen=True)
class ProjectScope:
    """What any reader is given: a project, the settings in force and a read mode. Readers run in threads."""

    project: Project
    settings: Settings
    mode: ReadMode

    @property
    def workspace(self) -> Workspace:
        return self.project.workspace

    def off_limits(self, paths: list[Path]) -> set[Path]:
        """Those of `paths` that only a typed mention may reach: chats, `.git/` and what git ignores."""
        private = {path for path in paths if is_chat(path.name) or ".git" in path.parts}
        return private | ignored(self.workspace, (path for path in paths if path not in private))


@dataclass(frozen=True)
class Scope(ProjectScope):
    """What a mention kind, a source or a tool is given. It adds the chat and its model."""

    model: Model
    chat: Chat

    @property
    def automatic_limit(self) -> int:
        return automatic_limit(self.settings, self.model)
