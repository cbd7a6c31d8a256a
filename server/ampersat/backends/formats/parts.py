"""Converts the parts of messages in ways that several wire formats share."""

import json
import re
import secrets
from collections.abc import Iterable

from ampersat.backends.interface import (
    Json,
    Model,
    Opaque,
    Part,
    PricedUsage,
    Request,
    RequestMessage,
    Text,
    ToolCall,
    ToolResult,
    ToolSpec,
    Usage,
)
from ampersat.backends.json_values import is_shallow
from ampersat.errors import ModelError, RetryableError
from ampersat.settings.provider import Api

# Providers allow four cache marks, and one of them is on the system prompt.
MAX_MARKS = 3
# No tool takes a tenth of this, and no model makes this many calls in one response unless it is stuck.
MAX_ARGUMENT_CHARACTERS = 200_000
MAX_CALLS = 200

_TOOL_NAME = re.compile(r"[\w-]{1,64}", re.ASCII)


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


def tool_call(call_id: Json, name: Json, arguments: Json, *, cut: bool = False) -> ToolCall:
    """Builds a ToolCall from whatever a server sent. An id or a name that could not be sent back is replaced.

    `arguments` is an object or its JSON text. `cut` says that the reply ended early, within this call.
    """
    call_id = call_id if call_id and isinstance(call_id, str) else f"call_{secrets.token_hex(8)}"
    name = name if isinstance(name, str) and _TOOL_NAME.fullmatch(name) else "misnamed"
    try:
        if isinstance(arguments, str):
            arguments = json.loads(arguments if cut else arguments.strip() or "{}", strict=False)
        # Python reads NaN and Infinity, which are not JSON.
        length = len(json.dumps(arguments, allow_nan=False, ensure_ascii=False))
    except (ValueError, RecursionError) as error:
        cause = "the reply reached its limit within the call" if cut else f"the arguments are not JSON: {error}"
        return ToolCall(call_id, name, {}, cause)
    if not isinstance(arguments, dict | None):
        return ToolCall(call_id, name, {}, "the arguments are not a JSON object")
    if length > MAX_ARGUMENT_CHARACTERS or not is_shallow(arguments):
        return ToolCall(call_id, name, {}, "the arguments are too long or too deeply nested")
    return ToolCall(call_id, name, arguments or {})


def with_price(usage: Usage, reported: Json) -> Usage:
    """Adds the price from a server's `usage` object, if it has one, as OpenRouter's does."""
    amounts = [reported.get("cost")]
    if reported.get("is_byok"):
        # The model's own provider then bills the user, and `cost` is only OpenRouter's fee.
        amounts.append((reported.get("cost_details") or {}).get("upstream_inference_cost"))
    if not all(isinstance(amount, int | float) and 0 <= amount < 2**40 for amount in amounts):
        return usage
    return PricedUsage(usage.input, usage.output, usage.cached, usage.written, sum(amounts))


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
