"""Implements the wire format of Anthropic's Messages API."""

import re
from collections.abc import AsyncIterator
from typing import Literal

from ampersat.backends.formats.parts import cache_marks, tool_call, unfinished_error
from ampersat.backends.formats.wire_format import ErrorEvent, HttpFormat
from ampersat.backends.images import to_base64
from ampersat.backends.interface import (
    Event,
    Finished,
    Image,
    Json,
    Model,
    Opaque,
    Part,
    Reasoning,
    Request,
    Text,
    ToolCall,
    ToolResult,
    Usage,
)
from ampersat.backends.json_values import number
from ampersat.backends.providers import endpoint
from ampersat.settings.provider import Api

API: Api = "anthropic"

_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
_REASONS: dict[str, Literal["stop", "length", "refusal"]] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "length",
    "refusal": "refusal",
}


def url(model: Model) -> str:
    return endpoint(model.settings, "/v1/messages", under="/v1")


def body(model: Model, request: Request) -> dict[str, Json]:
    """Builds the JSON of a request. Neighbouring messages with the same role are merged."""
    marks = cache_marks(request)
    messages: list[Json] = []
    for index, message in enumerate(request.messages):
        role = "assistant" if message.role == "assistant" else "user"
        for part_index, part in enumerate(message.parts):
            if block := _block(part):
                if not messages or messages[-1]["role"] != role:
                    messages.append({"role": role, "content": []})
                messages[-1]["content"].append(block | _CACHE_MARK if (index, part_index) in marks else block)
    fields: dict[str, Json] = {"model": model.name, "max_tokens": request.max_output, "stream": True}
    # The cache reads the tools and then the system prompt, so one mark covers both.
    if request.tools:
        fields["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": dict(tool.schema)}
            for tool in request.tools
        ]
    if request.system.strip():
        fields["system"] = [{"type": "text", "text": request.system, **_CACHE_MARK}]
    elif request.tools:
        fields["tools"][-1] |= _CACHE_MARK
    return fields | {"messages": messages}


def _block(part: Part) -> Json:
    """Returns a part's content block, or None for what the API refuses: blank text and another API's reasoning."""
    match part:
        case Text() if part.text.strip():
            return {"type": "text", "text": part.text}
        case Image():
            return {
                "type": "image",
                "source": {"type": "base64", "media_type": part.media_type, "data": to_base64(part)},
            }
        case ToolCall():
            return {"type": "tool_use", "id": _safe_id(part.id), "name": part.name, "input": dict(part.arguments)}
        case ToolResult():
            result = {"type": "tool_result", "tool_use_id": _safe_id(part.call_id), "content": part.text}
            return result | {"is_error": True} if part.is_error else result
        case Opaque() if part.api == API:
            return part.data
    return None


def _safe_id(call_id: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", call_id)


async def read(model: Model, events: AsyncIterator[Json]) -> AsyncIterator[Event]:
    """Translates the server's events into the events of a reply."""
    blocks: dict[int, Json] = {}
    counts: dict[str, Json] = {}
    reason = None
    # A tool call is known to be complete only once something follows it, or the reply ends short of its limit.
    waiting: list[Json] = []
    async for event in events:
        kind, index = event.get("type"), event.get("index", 0)
        if kind == "error" or event.get("error"):
            raise ErrorEvent(event)
        if kind == "content_block_start":
            while waiting:
                yield _call(waiting.pop(0), cut=False)
            blocks[index] = dict(event["content_block"])
            if text := blocks[index].get("text"):
                yield Text(text)
        elif kind == "content_block_delta":
            if piece := _apply_delta(blocks.setdefault(index, {}), event["delta"]):
                yield piece
        elif kind == "content_block_stop":
            block = blocks.pop(index, {})
            if block.get("type") == "tool_use":
                waiting.append(block)
            elif block.get("type") in ("thinking", "redacted_thinking"):
                yield Opaque(API, block)
        elif kind in ("message_start", "message_delta"):
            # The counts are running totals.
            usage = event.get("message", event).get("usage") or {}
            counts |= {name: count for name, count in usage.items() if count is not None}
            reason = event.get("delta", {}).get("stop_reason") or reason
        elif kind == "message_stop":
            reason = reason or "end_turn"
            break
    if reason is None:
        raise unfinished_error(model)
    ending = _REASONS.get(reason, "stop")
    waiting += [block for block in blocks.values() if block.get("type") == "tool_use"]
    for block in waiting:
        yield _call(block, cut=ending == "length" and block is waiting[-1])
    cached, written = number(counts, "cache_read_input_tokens"), number(counts, "cache_creation_input_tokens")
    prompt = number(counts, "input_tokens") + cached + written
    yield Finished(ending, Usage(prompt, number(counts, "output_tokens"), cached, written) if prompt else None)


def _apply_delta(block: Json, delta: Json) -> Event | None:
    """Adds a delta to its block, and returns the event to show for it, if any."""
    for name in ("partial_json", "thinking", "signature"):
        if delta.get(name):
            block[name] = (block.get(name) or "") + delta[name]
    if delta.get("thinking"):
        return Reasoning(delta["thinking"])
    return Text(delta["text"]) if delta.get("text") else None


def _call(block: Json, *, cut: bool) -> ToolCall:
    arguments = block.get("partial_json") or block.get("input") or ""
    return tool_call(block.get("id"), block.get("name"), arguments, cut=cut)


FORMAT = HttpFormat(body, url, read)
