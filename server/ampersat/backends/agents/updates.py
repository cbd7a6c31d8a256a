"""Turns what an agent sends during a prompt into the events of `interface.py`."""

import json
import re
import shlex
from pathlib import Path
from typing import Any

from acp import schema
from pydantic import BaseModel, Field

from ampersat.backends.agents.interface import (
    AgentEvent,
    Permission,
    PermissionOption,
    ProposedEdit,
    SessionUsage,
    Steps,
    ToolUse,
)
from ampersat.backends.interface import Finished, FinishReason, Reasoning, Text, Usage

# Gemini reports a change of its mode as a piece of the reply.
_MODE_NOTE = re.compile(r"\[MODE_UPDATE\] \w+")
_CALL_FIELDS = ("title", "kind", "status", "content", "locations", "raw_input")
_ENDINGS: dict[str, tuple[FinishReason, str]] = {
    "end_turn": ("stop", ""),
    "refusal": ("refusal", ""),
    "max_tokens": ("other", "it reached its limit of tokens"),
    "max_turn_requests": ("other", "it reached its limit of requests"),
    "cancelled": ("other", "it cancelled the turn"),
}


class _TurnUsage(BaseModel):
    input: int | None = Field(None, alias="inputTokens")
    output: int | None = Field(None, alias="outputTokens")
    cached: int | None = Field(None, alias="cachedReadTokens")


class PromptAnswer(schema.PromptResponse):
    """The answer to a prompt. Most agents add `usage`, which the protocol has not settled."""

    usage: _TurnUsage | None = None

    def finished(self, *, was_refused: bool) -> Finished:
        """Codex says that it cancelled a turn which a refusal has ended. That turn is complete."""
        reason, detail = _ENDINGS["end_turn" if was_refused and self.stop_reason == "cancelled" else self.stop_reason]
        counts = self.usage
        return Finished(
            reason, Usage(counts.input or 0, counts.output or 0, counts.cached or 0) if counts else None, detail
        )


class Updates:
    """Reads the messages of one prompt. An update to a tool call holds only what has changed, so the rest is kept."""

    def __init__(self, agent: str, folder: Path) -> None:
        self._agent, self._folder = agent, folder
        self._calls: dict[str, schema.ToolCallUpdate] = {}
        self._message_id: str | None = None

    def event(self, update: Any) -> AgentEvent | None:
        """Returns None for an update that is not shown."""
        match update:
            case schema.AgentMessageChunk() if not _MODE_NOTE.fullmatch(_text(update.content)):
                is_new = self._message_id not in (None, update.message_id)
                self._message_id = update.message_id
                return Text("\n\n" * is_new + _text(update.content))
            case schema.AgentThoughtChunk():
                return Reasoning(_text(update.content))
            case schema.ToolCallStart() | schema.ToolCallProgress():
                return self._use(self._merged(update))
            case schema.AgentPlanUpdate():
                return Steps(tuple((entry.content, entry.status == "completed") for entry in update.entries))
            case schema.UsageUpdate(cost=schema.Cost() as cost):
                return SessionUsage(update.used, update.size, cost.amount, cost.currency)
            case schema.UsageUpdate():
                return SessionUsage(update.used, update.size)
        return None

    def permission(self, request: schema.RequestPermissionRequest) -> tuple[ToolUse, Permission]:
        """Codex and Copilot put the diff in an earlier update, and the others in the request."""
        call = self._merged(request.tool_call)
        use, content = self._use(call), call.content or ()
        edits = tuple(
            ProposedEdit(self._folder / each.path, each.old_text, each.new_text)
            for each in content
            if isinstance(each, schema.FileEditToolCallContent)
        )
        details = [_text(each.content) for each in content if isinstance(each, schema.ContentToolCallContent)]
        if call.raw_input and not use.command and not edits:
            details.append(json.dumps(call.raw_input, indent=2, ensure_ascii=False))
        command = use.command or (use.title if use.kind == "execute" else None)
        options = tuple(PermissionOption(each.option_id, each.name, each.kind) for each in request.options)
        return use, Permission(self._agent, use.title, options, command, edits, "\n".join(details))

    def _merged(
        self, update: schema.ToolCallStart | schema.ToolCallProgress | schema.ToolCallUpdate
    ) -> schema.ToolCallUpdate:
        key = update.tool_call_id
        earlier = self._calls.get(key) or schema.ToolCallUpdate(tool_call_id=key)
        changed = {name: value for name in _CALL_FIELDS if (value := getattr(update, name))}
        self._calls[key] = earlier.model_copy(update=changed)
        return self._calls[key]

    def _use(self, call: schema.ToolCallUpdate) -> ToolUse:
        edited = (each.path for each in call.content or () if isinstance(each, schema.FileEditToolCallContent))
        names = dict.fromkeys([*(each.path for each in call.locations or ()), *edited])
        paths = tuple(self._folder / name for name in names)
        title = call.title or "a tool"
        command = _command(call.raw_input) if call.kind == "execute" else None
        return ToolUse(call.tool_call_id, title, call.kind or "other", call.status or "pending", paths, command)


def _text(block: Any) -> str:
    if isinstance(block, schema.TextContentBlock):
        return block.text
    return block.uri if isinstance(block, schema.ResourceContentBlock) else f"[{block.type} left out]"


def _command(arguments: Any) -> str | None:
    command = arguments.get("command") if isinstance(arguments, dict) else None
    return shlex.join(map(str, command)) if isinstance(command, list) else command if isinstance(command, str) else None
