"""What the wire formats have in common."""

import json
import secrets
from collections.abc import Iterable

from ampersat.backends.interface import (
    Json,
    Model,
    Opaque,
    Part,
    Request,
    RequestMessage,
    Text,
    ToolCall,
    ToolResult,
    ToolSpec,
)
from ampersat.errors import ModelError, RetryableError
from ampersat.settings.provider import Api

# Providers take four cache marks, and the stable front has one of them.
MAX_MARKS = 3


def joined(parts: Iterable[Part]) -> str:
    return "\n\n".join(part.text for part in parts if isinstance(part, Text) and part.text)


def opaque(message: RequestMessage, api: Api) -> list[Json]:
    return [part.data for part in message.parts if isinstance(part, Opaque) and part.api == api]


def marked(request: Request) -> set[tuple[int, int]]:
    """The last parts that end a cached prefix, each as its message's index and its own."""
    places = [
        (index, place)
        for index, message in enumerate(request.messages)
        for place, part in enumerate(message.parts)
        if isinstance(part, Text | ToolResult) and part.cache and part.text.strip()
    ]
    return set(places[-MAX_MARKS:])


def function(tool: ToolSpec) -> dict[str, Json]:
    return {"name": tool.name, "description": tool.description, "parameters": dict(tool.schema)}


def spelled(call: ToolCall) -> str:
    return json.dumps(dict(call.arguments), ensure_ascii=False)


def tool_call(call_id: str | None, name: str | None, arguments: Json, *, cut: bool = False) -> ToolCall:
    """`arguments` is an object or its JSON. `cut` says that the reply reached its limit within this call."""
    call_id, name = call_id or f"call_{secrets.token_hex(8)}", name or ""
    try:
        if isinstance(arguments, str):
            arguments = json.loads(arguments if cut else arguments.strip() or "{}", strict=False)
    except (ValueError, RecursionError) as error:
        cause = "the reply reached its limit within the call" if cut else f"the arguments are not JSON: {error}"
        return ToolCall(call_id, name, {}, cause)
    if not isinstance(arguments, dict | None):
        return ToolCall(call_id, name, {}, "the arguments are not a JSON object")
    return ToolCall(call_id, name, arguments or {})


def unfinished(model: Model) -> ModelError:
    return RetryableError(f"{model.id} closed the connection before its reply was finished", "send again")


def as_text(message: RequestMessage) -> str:
    """For a model that takes nothing but text."""

    def words(part: Part) -> str:
        if isinstance(part, ToolCall):
            return f"[Called {part.name} with {spelled(part)}]"
        return part.text if isinstance(part, Text | ToolResult) else ""

    return "\n\n".join(filter(None, map(words, message.parts)))
