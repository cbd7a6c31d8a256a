"""Implements the wire format of Anthropic's Messages API."""

import re
from collections import defaultdict
from collections.abc import AsyncIterator

from ampersat.backends.formats.parts import cache_marks, tool_call, unfinished_error, with_price
from ampersat.backends.formats.wire_format import ErrorEvent, HttpFormat
from ampersat.backends.images import to_base64
from ampersat.backends.interface import (
    Event,
    Finished,
    FinishReason,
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
from ampersat.settings.provider import Api, Effort

API: Api = "anthropic"

_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
_REASONS: dict[str, FinishReason] = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "stop",
    "max_tokens": "length",
    "refusal": "refusal",
}
_THINKING = ("thinking", "redacted_thinking")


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


def effort(model: Model, level: Effort) -> dict[str, Json]:
    if level == "none":
        return {"thinking": {"type": "disabled"}}
    return {"output_config": {"effort": "low" if level == "minimal" else level}}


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


class _Block:
    """A content block whose deltas are still arriving."""

    def __init__(self, start: Json) -> None:
        self.start = dict(start)
        self.kind = self.start.get("type")
        self._pieces: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, delta: Json) -> Event | None:
        """Adds a delta, and returns the event to show for it, if any."""
        for name in ("partial_json", "thinking", "signature"):
            if delta.get(name):
                self._pieces[name].append(delta[name])
        if delta.get("thinking"):
            return Reasoning(delta["thinking"])
        return Text(delta["text"]) if delta.get("text") else None

    def whole(self) -> dict[str, Json]:
        joined = {name: (self.start.get(name) or "") + "".join(pieces) for name, pieces in self._pieces.items()}
        return self.start | joined

    def call(self, *, cut: bool) -> ToolCall:
        block = self.whole()
        arguments = block.get("partial_json") or block.get("input") or ""
        return tool_call(block.get("id"), block.get("name"), arguments, cut=cut)


async def read(model: Model, events: AsyncIterator[Json]) -> AsyncIterator[Event]:
    """Translates the server's events into the events of a reply."""
    blocks: defaultdict[int, _Block] = defaultdict(lambda: _Block({}))
    counts: dict[str, Json] = {}
    ending: Json = None
    # A tool call is known to be complete only once something follows it, or the reply ends well.
    waiting: list[_Block] = []
    async for event in events:
        kind, index = event.get("type"), event.get("index", 0)
        if kind == "error" or event.get("error"):
            raise ErrorEvent(event)
        if kind == "content_block_start":
            while waiting:
                yield waiting.pop(0).call(cut=False)
            blocks[index] = block = _Block(event["content_block"])
            if block.kind in _THINKING:
                # By default no delta has any text, so this is the only sign that the model is thinking.
                yield Reasoning("")
            elif text := block.start.get("text"):
                yield Text(text)
        elif kind == "content_block_delta":
            if piece := blocks[index].add(event["delta"]):
                yield piece
        elif kind == "content_block_stop" and index in blocks:
            block = blocks.pop(index)
            if block.kind == "tool_use":
                waiting.append(block)
            elif block.kind in _THINKING:
                yield Opaque(API, block.whole())
        elif kind in ("message_start", "message_delta"):
            # The counts are running totals.
            usage = event.get("message", event).get("usage") or {}
            counts |= {name: count for name, count in usage.items() if count is not None}
            ending = event["delta"] if event.get("delta", {}).get("stop_reason") else ending
        elif kind == "message_stop":
            ending = ending or {"stop_reason": "end_turn"}
            break
    if ending is None:
        raise unfinished_error(model)
    finished = _finished(ending, counts)
    waiting += [block for block in blocks.values() if block.kind == "tool_use"]
    for block in waiting:
        yield block.call(cut=finished.reason != "stop" and block is waiting[-1])
    yield finished


def _finished(ending: Json, counts: Json) -> Finished:
    reason = _REASONS.get(ending["stop_reason"], "other")
    detail = ending["stop_reason"] if reason == "other" else (ending.get("stop_details") or {}).get("explanation")
    cached, written = number(counts, "cache_read_input_tokens"), number(counts, "cache_creation_input_tokens")
    prompt = number(counts, "input_tokens") + cached + written
    usage = with_price(Usage(prompt, number(counts, "output_tokens"), cached, written), counts) if prompt else None
    return Finished(reason, usage, detail or "")


FORMAT = HttpFormat(body, url, read, effort)
