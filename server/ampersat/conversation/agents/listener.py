"""Shows in the view what an agent says and does, and passes its requests on to the user."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ampersat.backends.agents.interface import AgentEvent, Permission, PermissionOption, SessionUsage, Steps, ToolUse
from ampersat.backends.interface import Reasoning, Text
from ampersat.backends.streaming import MAX_CHARACTERS
from ampersat.conversation.agents.activity import ReplyText
from ampersat.conversation.recorder import TurnRecorder
from ampersat.conversation.view import ChatView
from ampersat.errors import RunawayError
from ampersat.progress import Progress
from ampersat.project.project import Project


class TurnListener:
    """Follows an agent's turn. `paths` are the files that its tools have used, and `usage` is its latest report."""

    def __init__(self, project: Project, view: ChatView, recorder: TurnRecorder) -> None:
        self._view, self._recorder = view, recorder
        self._model = recorder.plan.model.id
        self.text = ReplyText(project, recorder.reply.text)
        self.paths: set[Path] = set()
        self.usage: SessionUsage | None = None

    async def on_event(self, event: AgentEvent) -> None:
        match event:
            case Text():
                await self.show(self.text.on_words(event.text))
            case Reasoning():
                await self._recorder.on_event(event)
            case Steps():
                await self.show(self.text.on_steps(event))
                self.waiting()
            case SessionUsage():
                self.usage = replace(self.usage, used=event.used) if self.usage and event.cost is None else event
            case ToolUse():
                self.paths.update(event.paths)
                await self.show(self.text.on_tool(event))
                self.waiting(self.text.describe(event) if event.status in ("pending", "in_progress") else None)
        if len(self._recorder.reply.text) > MAX_CHARACTERS:
            raise RunawayError(self._model, f"{MAX_CHARACTERS:,} characters")

    async def permit(self, use: ToolUse, permission: Permission) -> PermissionOption | None:
        await self.show(self.text.on_question(use))
        self.waiting(f"{self._model} waits for your permission")
        option = await self._view.permit(permission)
        is_allowed = option is not None and option.allows
        if not is_allowed:
            await self.show(self.text.on_refusal(use))
        self.waiting(self.text.describe(use) if is_allowed else None)
        return option

    async def write_file(self, path: Path, text: str) -> None:
        await self._view.write_file(path, text)

    async def show(self, pieces: Iterable[Text]) -> None:
        for piece in pieces:
            await self._recorder.on_event(piece)

    def waiting(self, message: str | None = None) -> None:
        self._view.progress(Progress(message or f"Waiting for {self._model}"))
