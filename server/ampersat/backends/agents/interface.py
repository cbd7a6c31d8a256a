"""Defines what passes between an agent and the rest of Ampersat, without the protocol's SDK, which is slow to load."""

import difflib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from ampersat.backends.interface import Reasoning, Text

OptionKind = Literal["allow_once", "allow_always", "reject_once", "reject_always"]
ChoiceKind = Literal["mode", "model"]


@dataclass(frozen=True)
class PermissionOption:
    """One answer to a Permission. `name` is the agent's own wording."""

    id: str
    name: str
    kind: OptionKind

    @property
    def allows(self) -> bool:
        return self.kind in ("allow_once", "allow_always")


@dataclass(frozen=True)
class ProposedEdit:
    """An edit that an agent wants to make. `before` is None for a new file. Some agents give only the changed part."""

    path: Path
    before: str | None
    after: str


@dataclass(frozen=True)
class Permission:
    """An agent's request to run a command, make some edits or use another tool. Its texts are the agent's, unmasked.

    `details` is whatever else the agent said about the request, such as a tool's arguments.
    """

    agent: str
    title: str
    options: tuple[PermissionOption, ...]
    command: str | None = None
    edits: tuple[ProposedEdit, ...] = ()
    details: str = ""

    def diff(self) -> str:
        """Returns the edits as a unified diff."""
        return "\n".join(
            line.removesuffix("\n")
            for edit in self.edits
            for line in difflib.unified_diff(
                (edit.before or "").splitlines(keepends=True),
                edit.after.splitlines(keepends=True),
                "/dev/null" if edit.before is None else str(edit.path),
                str(edit.path),
            )
        )


@dataclass(frozen=True)
class ChoiceValue:
    """One of an agent's modes or models."""

    id: str
    name: str
    description: str = ""


@dataclass(frozen=True)
class Choice:
    """The modes or the models that an agent offers, with the id of the one in use."""

    kind: ChoiceKind
    current: str
    values: tuple[ChoiceValue, ...]


@dataclass(frozen=True)
class ToolUse:
    """A tool call as it stands now. `kind` is the protocol's, such as "read" or "execute"."""

    id: str
    title: str
    kind: str
    status: Literal["pending", "in_progress", "completed", "failed"]
    paths: tuple[Path, ...] = ()
    command: str | None = None


@dataclass(frozen=True)
class Steps:
    """The agent's whole plan as it stands now: each step's words, and whether it is done."""

    steps: tuple[tuple[str, bool], ...]


@dataclass(frozen=True)
class SessionUsage:
    """The tokens in a session's context, the most that it can hold, and what the session has cost so far."""

    used: int
    window: int
    cost: float | None = None
    currency: str = ""


AgentEvent = Text | Reasoning | ToolUse | Steps | SessionUsage


class Listener(Protocol):
    """Follows one prompt. Its methods are called one at a time, in the order of the agent's messages."""

    async def on_event(self, event: AgentEvent) -> None: ...

    async def permit(self, use: ToolUse, permission: Permission) -> PermissionOption | None: ...

    async def write_file(self, path: Path, text: str) -> None: ...
