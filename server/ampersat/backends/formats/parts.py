"""Converts the parts of messages in ways that several wire formats share."""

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

# Providers allow four cache marks, and one of them is on the system prompt.
MAX_MARKS = 3


def joined_text(parts: Iterable[Part]) -> str:
    """Joins the text parts with blank lines."""
    return "\n\n".join(part.text for part in parts if isinstance(part, Text) and part.text)


def opaque_data(message: RequestMessage, api: Api) -> list[Json]:
    """Returns the message's reasoning data that came from this API."""
    return [part.data for part in message.parts if isinstance(part, Opaque) and part.api == api]


def cache_marks(request: Request) -> set[tuple[int, int]]:
    """Returns the last few parts that end a cached prefix, each as (message index, part index)."""
    places = [
        (index, place)
        for index, message in enumerate(request.messages)
        for place, part in enumerate(message.parts)
        if isinstance(part, Text | ToolResult) and part.cache and part.text.strip()
    ]
    return set(places[-MAX_MARKS:])


def function_spec(tool: ToolSpec) -> dict[str, Json]:
    """Describes a tool in the form that OpenAI's APIs and Ollama take."""
    return {"name": tool.name, "description": tool.description, "parameters": dict(tool.schema)}


def arguments_json(call: ToolCall) -> str:
    return json.dumps(dict(call.arguments), ensure_ascii=False)


def tool_call(call_id: str | None, name: str | None, arguments: Json, *, cut: bool = False) -> ToolCall:
    """Builds a ToolCall from what a server sent, making up an id if there is none.

    `arguments` is an object or its JSON text. `cut` says that the reply reached its limit within this call.
    """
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


def unfinished_error(model: Model) -> ModelError:
    """Returns the error for a stream that ended without its closing event."""
    return RetryableError(f"{model.id} closed the connection before its reply was finished", "send again")


def as_text(message: RequestMessage) -> str:
    """Writes a message as plain text, for a model that takes nothing else. Images are left out."""

    def part_text(part: Part) -> str:
        if isinstance(part, ToolCall):
            return f"[Called {part.name} with {arguments_json(part)}]"
        return part.text if isinstance(part, Text | ToolResult) else ""

    return "\n\n".join(filter(None, map(part_text, message.parts)))
