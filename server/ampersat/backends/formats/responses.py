"""Implements the wire format of OpenAI's Responses API. Requests ask the provider to store nothing."""

import itertools
import re
from collections.abc import AsyncIterator, Iterator, Sequence

from ampersat.backends.formats.parts import (
    arguments_json,
    cache_marks,
    function_spec,
    tool_call,
    unfinished_error,
    with_price,
)
from ampersat.backends.formats.wire_format import ErrorEvent, HttpFormat
from ampersat.backends.images import data_url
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
    RequestMessage,
    Text,
    ToolCall,
    ToolResult,
    Usage,
)
from ampersat.backends.json_values import number
from ampersat.backends.providers import endpoint, vendor
from ampersat.settings.provider import Api, Effort

API: Api = "responses"

_CACHE_MARK = {"prompt_cache_breakpoint": {"mode": "explicit"}}
_INCOMPLETE: dict[str, FinishReason] = {"max_output_tokens": "length", "content_filter": "refusal"}
_TEXT_DELTAS = ("response.output_text.delta", "response.refusal.delta")
_REASONING_DELTAS = ("response.reasoning_summary_text.delta", "response.reasoning_text.delta")


def url(model: Model) -> str:
    return endpoint(model.settings, "/responses", under="/responses")


def body(model: Model, request: Request) -> dict[str, Json]:
    """Builds the JSON of a request."""
    version = _gpt_version(model)
    # From gpt-5.6, a cached prefix must end at a mark or at the prompt's end.
    uses_marks = version >= (5, 6)
    marks = cache_marks(request) if uses_marks else set()
    items: list[Json] = []
    if request.system:
        system = {"type": "input_text", "text": request.system, **(_CACHE_MARK if uses_marks else {})}
        items.append({"type": "message", "role": "system", "content": [system]})
    for index, message in enumerate(request.messages):
        # These models want the phase of each earlier message. A chat keeps only text, and a reply is a final answer.
        is_answer = version >= (5, 4) and all(isinstance(part, Text) for part in message.parts)
        items += _items(message, {part_index for at, part_index in marks if at == index}, is_answer=is_answer)
        if message.role == "assistant" and any(at == index for at, _ in marks):
            _mark_last_input(items)
    fields: dict[str, Json] = {"model": model.name, "input": items, "max_output_tokens": request.max_output}
    fields |= {"stream": True, "store": False}
    if request.tools:
        fields["tools"] = [{"type": "function", **function_spec(tool), "strict": False} for tool in request.tools]
    if request.cache_key:
        fields["prompt_cache_key"] = request.cache_key
    return fields


def effort(model: Model, level: Effort) -> dict[str, Json]:
    return {"reasoning": {"effort": level}}


def _gpt_version(model: Model) -> tuple[int, int]:
    """Returns the version of a GPT model at OpenAI itself, and (0, 0) for any other model."""
    version = re.match(r"gpt-(\d+)(?:\.(\d+))?", model.name)
    return (int(version[1]), int(version[2] or 0)) if version and vendor(model.settings) == "openai" else (0, 0)


def _mark_last_input(items: list[Json]) -> None:
    """Puts a cache mark on the last user message, in place of the reply to it, which cannot carry one."""
    if question := next((item for item in reversed(items) if item.get("role") == "user"), None):
        question["content"][-1] |= _CACHE_MARK


def _items(message: RequestMessage, marks: set[int], *, is_answer: bool) -> Iterator[Json]:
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
            phase = {"phase": "final_answer"} if is_answer else _phase(message.parts[part_index + 1 : part_index + 2])
            yield {"type": "message", "role": "assistant", "content": text, **phase}
        elif content:
            yield {"type": "message", "role": "user", "content": content}


def _phase(following: Sequence[Part]) -> Json:
    """Returns the `phase` field of a text, which `read` puts in the part that follows it."""
    return next((p.data for p in following if isinstance(p, Opaque) and p.api == API and "type" not in p.data), {})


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
            reason, detail = _reason(kind, response)
            yield Finished("refusal" if refused else reason, _usage(response.get("usage")), detail)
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


def _reason(kind: str, response: Json) -> tuple[FinishReason, str]:
    """Returns the `reason` and the `detail` of the ending."""
    status = response.get("status") or kind.removeprefix("response.")
    if status == "completed":
        return "stop", ""
    cause = (response.get("incomplete_details") or {}).get("reason") or status
    return (_INCOMPLETE[cause], "") if cause in _INCOMPLETE else ("other", cause)


def _usage(usage: Json) -> Usage | None:
    cached, written = (number(usage, "input_tokens_details", key) for key in ("cached_tokens", "cache_write_tokens"))
    prompt = number(usage, "input_tokens")
    return with_price(Usage(prompt, number(usage, "output_tokens"), cached, written), usage) if prompt else None


FORMAT = HttpFormat(body, url, read, effort)
