"""OpenAI's Responses API, with nothing stored at the provider."""

import itertools
import re
from collections.abc import AsyncIterator, Iterator
from typing import Literal

from ampersat.backends.formats.parts import function, marked, opaque, spelled, tool_call, unfinished
from ampersat.backends.formats.wire_format import ErrorEvent, HttpFormat
from ampersat.backends.images import data_url
from ampersat.backends.interface import (
    Event,
    Finished,
    Image,
    Json,
    Model,
    Opaque,
    Reasoning,
    Request,
    RequestMessage,
    Text,
    ToolCall,
    ToolResult,
    Usage,
)
from ampersat.backends.json_values import number
from ampersat.backends.providers import endpoint, vendor
from ampersat.settings.provider import Api

API: Api = "responses"

_MARK = {"prompt_cache_breakpoint": {"mode": "explicit"}}
_TEXTS = ("response.output_text.delta", "response.refusal.delta")
_THOUGHTS = ("response.reasoning_summary_text.delta", "response.reasoning_text.delta")


def url(model: Model) -> str:
    return endpoint(model.settings, "/responses", under="/responses")


def body(model: Model, request: Request) -> dict[str, Json]:
    marking = _takes_marks(model)
    marks = marked(request) if marking else set()
    items: list[Json] = []
    if request.system:
        front = {"type": "input_text", "text": request.system, **(_MARK if marking else {})}
        items.append({"type": "message", "role": "system", "content": [front]})
    for index, message in enumerate(request.messages):
        items += _items(message, {place for at, place in marks if at == index})
        if message.role == "assistant" and any(at == index for at, _ in marks):
            _mark_last_input(items)
    fields: dict[str, Json] = {"model": model.name, "input": items, "max_output_tokens": request.max_output}
    fields |= {"stream": True, "store": False}
    if request.tools:
        fields["tools"] = [{"type": "function", **function(tool), "strict": False} for tool in request.tools]
    if request.cache_key:
        fields["prompt_cache_key"] = request.cache_key
    return fields


def _takes_marks(model: Model) -> bool:
    """From gpt-5.6 the cache holds only prefixes that end at a mark, or at the end of a prompt."""
    version = re.match(r"gpt-(\d+)(?:\.(\d+))?", model.name)
    return (
        vendor(model.settings) == "openai" and version is not None and (int(version[1]), int(version[2] or 0)) >= (5, 6)
    )


def _mark_last_input(items: list[Json]) -> None:
    """A reply cannot carry a mark, so the message that it answers does."""
    if asked := next((item for item in reversed(items) if item.get("role") == "user"), None):
        asked["content"][-1] |= _MARK


def _items(message: RequestMessage, marks: set[int]) -> Iterator[Json]:
    phase: dict[str, str] = next((data for data in opaque(message, API) if "type" not in data), {})
    runs = itertools.groupby(enumerate(message.parts), lambda placed: isinstance(placed[1], Text | Image))
    for _, run in runs:
        content: list[Json] = []
        for place, part in run:
            match part:
                case Text() if part.text:
                    content.append({"type": "input_text", "text": part.text, **(_MARK if place in marks else {})})
                case Image():
                    content.append({"type": "input_image", "image_url": data_url(part), "detail": "auto"})
                case ToolCall():
                    yield {"type": "function_call", "call_id": part.id, "name": part.name, "arguments": spelled(part)}
                case ToolResult():
                    yield {"type": "function_call_output", "call_id": part.call_id, "output": part.text}
                case Opaque() if part.api == API and "type" in part.data:
                    yield part.data
        if content and message.role == "assistant":
            text = "\n\n".join(block.get("text", "") for block in content)
            yield {"type": "message", "role": "assistant", "content": text, **phase}
        elif content:
            yield {"type": "message", "role": "user", "content": content}


async def read(model: Model, events: AsyncIterator[Json]) -> AsyncIterator[Event]:
    refused = spoken = False
    async for event in events:
        kind, response = event.get("type"), event.get("response") or {}
        if kind in ("error", "response.failed") or event.get("error"):
            raise ErrorEvent(response.get("error") or ("" if response else event))
        if kind in _TEXTS and event["delta"]:
            refused, spoken = refused or "refusal" in kind, True
            yield Text(event["delta"])
        elif kind in _THOUGHTS:
            yield Reasoning(event["delta"])
        elif kind == "response.output_item.added" and event["item"].get("type") == "message" and spoken:
            yield Text("\n\n")
        elif kind == "response.output_item.added" and event["item"].get("type") == "reasoning":
            # Unless a summary was asked for, this is the only sign that the model is thinking.
            yield Reasoning("")
        elif kind == "response.output_item.done":
            if finished := _finished_item(event["item"]):
                yield finished
        elif kind in ("response.completed", "response.incomplete"):
            yield Finished("refusal" if refused else _reason(response), _usage(response.get("usage")))
            return
    raise unfinished(model)


def _finished_item(item: Json) -> Event | None:
    if item.get("type") == "function_call":
        cut = item.get("status") == "incomplete"
        return tool_call(item.get("call_id"), item.get("name"), item.get("arguments"), cut=cut)
    # With nothing stored, an item that does not carry its own content cannot be sent back.
    if item.get("type") == "reasoning" and (item.get("encrypted_content") or item.get("content")):
        return Opaque(API, item)
    return Opaque(API, {"phase": item["phase"]}) if item.get("phase") else None


def _reason(response: Json) -> Literal["stop", "length", "refusal"]:
    if response.get("status") == "incomplete":
        return "refusal" if (response.get("incomplete_details") or {}).get("reason") == "content_filter" else "length"
    return "stop"


def _usage(usage: Json) -> Usage | None:
    cached, written = (number(usage, "input_tokens_details", key) for key in ("cached_tokens", "cache_write_tokens"))
    prompt = number(usage, "input_tokens")
    return Usage(prompt, number(usage, "output_tokens"), cached, written) if prompt else None


FORMAT = HttpFormat(body, url, read)
