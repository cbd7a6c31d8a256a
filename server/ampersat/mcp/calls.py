"""Answers an agent's tool calls. Every answer, and every error, has passed the privacy gate."""

import asyncio
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ampersat import tools
from ampersat.app import App
from ampersat.backends.interface import Json, Text, ToolCall
from ampersat.chat.file import parse
from ampersat.crashes import record_crash
from ampersat.errors import AmpersatError, HookError, SettingsError
from ampersat.mcp import context as context_tool
from ampersat.mcp.descriptions import CONTEXT, SPECS
from ampersat.mcp.question import CALLER
from ampersat.privacy.gate import Released
from ampersat.processes.threads import in_thread
from ampersat.project.project import Project
from ampersat.project.read_mode import ReadMode
from ampersat.project.scope import Scope
from ampersat.tools.output import Line
from ampersat.tools.tool import arguments_of
from ampersat.tools.tool_context import ToolContext
from ampersat.workspace.files import Workspace
from ampersat.workspace.roots import Roots, find_root, real

_MAX_STORED = 50
_GATE_FAILED = (
    "nothing is returned, because Ampersat's settings are wrong or its redaction hook failed; "
    "tell the user, who finds the cause in this MCP server's log"
)
_HOOK_UNTRUSTED = "This project's redaction hook did not run; tell the user to read it and run `ampersat trust`."


@dataclass(frozen=True)
class Answer:
    """The result of a call, in parts that the gate can withhold one by one."""

    parts: tuple[Text, ...]
    is_error: bool = False

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts)


def _failure(message: str) -> Answer:
    return Answer((Text(message),), is_error=True)


class Calls:
    """Answers the calls, one at a time, for the project around `folder` or else the working directory."""

    def __init__(self, app: App, folder: Path | None) -> None:
        self._app, self._root = app, find_root(folder or Path.cwd())
        self._is_astray = folder is None and real(Path.home()).is_relative_to(self._root)
        self._stored: dict[str, tuple[Line, ...]] = {}
        self._logged: set[str] = set()
        self._busy = asyncio.Lock()

    @property
    def _project(self) -> Project:
        return self._app.project_at(self._root)

    async def answer(self, name: str, arguments: Mapping[str, Json]) -> Released[Answer]:
        """Runs a call. Whatever goes wrong becomes an error result."""
        async with self._busy:
            try:
                answer = await self._attempt(ToolCall("", name, arguments))
                return await in_thread(self._project.workspace.gate.release, answer)
            except (HookError, SettingsError) as error:
                # The cause may quote the settings or the hook's input, which the broken gate cannot filter.
                self._log([str(error)])
                message = _GATE_FAILED
            except Exception as error:
                message = record_crash(error, "answering a call over MCP")
            return Workspace(Roots([self._root])).gate.release(_failure(message))

    async def _attempt(self, call: ToolCall) -> Answer:
        if self._is_astray:
            return _failure(
                f"this server was started in {self._root}, which is not a project; "
                "tell the user to put the project's folder after `ampersat mcp` in the MCP settings"
            )
        context, notes = await in_thread(self._prepare)
        try:
            answer = await self._run(call, context)
        except (HookError, SettingsError):
            raise
        except AmpersatError as error:
            return _failure(str(error))
        return Answer((*answer.parts, *map(Text, (*notes, *self._project.catalog.notes))), answer.is_error)

    def _prepare(self) -> tuple[ToolContext, list[str]]:
        """Reads the settings and lists the files again. A watch would report an edit only after the next call."""
        project = self._project
        merged = project.configure()
        self._log(notice.message for notice in merged.notices)
        project.paths.list_again()
        self._stored = dict(list(self._stored.items())[-_MAX_STORED:])
        scope = Scope(project, merged.settings, project.workspace.gate, ReadMode.MCP, CALLER, parse(""))
        notes = [_HOOK_UNTRUSTED] if any(notice.code == "untrusted" for notice in merged.notices) else []
        return ToolContext(scope, stored=self._stored), notes

    async def _run(self, call: ToolCall, context: ToolContext) -> Answer:
        if call.name == CONTEXT.name:
            return Answer(await context_tool.run(context, **arguments_of(call, CONTEXT)))
        output = await in_thread(tools.run, call, context, SPECS)
        # A refusal's notice names the user's settings, and the result has its own words for it.
        notes = (Text(f"[{notice.message}]") for notice in output.notices if notice.code != "denied")
        return Answer((Text(output.text, files=output.exchange(call).files), *notes), output.is_error)

    def _log(self, messages: Iterable[str]) -> None:
        """Tells the user each message once, on standard error, which hosts keep as the server's log."""
        for message in messages:
            if message not in self._logged:
                self._logged.add(message)
                print(f"ampersat: {self._project.workspace.gate.mask(message)}", file=sys.stderr, flush=True)
