"""Implements the wire format of OpenAI's Responses API. Requests ask the provider to store nothing."""

import itertools
import re
from collections.abc import AsyncIterator, Iterator
from typing import Literal

from ampersat.backends.formats.parts import (
    arguments_json,
    cache_marks,
    function_spec,
    opaque_data,
    tool_call,
    unfinished_error,
)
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

_CACHE_MARK = {"prompt_cache_breakpoint": {"mode": "explicit"}}
_TEXT_DELTAS = ("response.output_text.delta", "response.refusal.delta")
_REASONING_DELTAS = ("response.reasoning_summary_text.delta", "response.reasoning_text.delta")


def url(model: Model) -> str:
    return endpoint(model.settings, "/responses", under="/responses")


def body(model: Model, request: Request) -> dict[str, Json]:
    """Builds the JSON of a request."""
    uses_marks = _takes_marks(model)
    marks = cache_marks(request) if uses_marks else set()
    items: list[Json] = []
    if request.system:
        system = {"type": "input_text", "text": request.system, **(_CACHE_MARK if uses_marks else {})}
        items.append({"type": "message", "role": "system", "content": [system]})
    for index, message in enumerate(request.messages):
        items += _items(message, {part_index for at, part_index in marks if at == index})
        if message.role == "assistant" and any(at == index for at, _ in marks):
            _mark_last_input(items)
    fields: dict[str, Json] = {"model": model.name, "input": items, "max_output_tokens": request.max_output}
    fields |= {"stream": True, "store": False}
    if request.tools:
        fields["tools"] = [{"type": "function", **function_spec(tool), "strict": False} for tool in request.tools]
    if request.cache_key:
        fields["prompt_cache_key"] = request.cache_key
    return fields


def _takes_marks(model: Model) -> bool:
    """Whether the model needs cache marks. From gpt-5.6, a cached prefix must end at a mark or at the prompt's end."""
    version = re.match(r"gpt-(\d+)(?:\.(\d+))?", model.name)
    return (
        vendor(model.settings) == "openai" and version is not None and (int(version[1]), int(version[2] or 0)) >= (5, 6)
    )


def _mark_last_input(items: list[Json]) -> None:
    """Puts a cache mark on the last user message, in place of the reply to it, which cannot carry one."""
    if question := next((item for item in reversed(items) if item.get("role") == "user"), None):
        question["content"][-1] |= _CACHE_MARK


def _items(message: RequestMessage, marks: set[int]) -> Iterator[Json]:
    phase: dict[str, str] = next((data for data in opaque_data(message, API) if "type" not in data), {})
    runs = itertools.groupby(enumerate(message.parts), lambda placed: isinstance(placed[1], Text | Image))
    for _, run in runs:
        content: list[Json] = []
        for part_index, part in run:
            match part:
                case Text() if part.text:
                    content.append(
                        {"type": "input_text", "text": part.text, **(_CACHE_MARK if part_index in marks else {})}
                    )
                case Image():
                    content.append({"type": "input_image", "image_url": data_url(part), "detail": "auto"})
                case ToolCall():
                    yield {
                        "type": "function_call",
                        "call_id": part.id,
                        "name": part.name,
                        "arguments": arguments_json(part),
                    }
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
    """Translates the server's events into the events of a reply."""
    refused = has_text = False
    async for event in events:
        kind, response = event.get("type"), event.get("response") or {}
        if kind in ("error", "response.failed") or event.get("error"):
            raise ErrorEvent(response.get("error") or ("" if response else event))
        if kind in _TEXT_DELTAS and event["delta"]:
            refused, has_text = refused or "refusal" in kind, True
            yield Text(event["delta"])
        elif kind in _REASONING_DELTAS:
            yield Reasoning(event["delta"])
        elif kind == "response.output_item.added" and event["item"].get("type") == "message" and has_text:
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
    raise unfinished_error(model)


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
