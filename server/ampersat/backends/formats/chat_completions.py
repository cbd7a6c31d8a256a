"""Implements the wire format of OpenAI's Chat Completions API, which most servers support."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from typing import Literal

from ampersat.backends.formats.parts import (
    arguments_json,
    cache_marks,
    function_spec,
    joined_text,
    opaque_data,
    tool_call,
    unfinished_error,
)
from ampersat.backends.formats.wire_format import ErrorEvent, HttpFormat
from ampersat.backends.http.event_stream import DONE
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

API: Api = "chat-completions"

_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
_REASONS: dict[str, Literal["length", "refusal"]] = {
    "length": "length",
    "model_context_window_exceeded": "length",
    "content_filter": "refusal",
    "sensitive": "refusal",
}


def url(model: Model) -> str:
    return endpoint(model.settings, "/chat/completions", under="/chat/completions")


def body(model: Model, request: Request) -> dict[str, Json]:
    """Builds the JSON of a request, with the changes that particular vendors need."""
    host = vendor(model.settings)
    # These vendors cache only what is marked, also behind OpenRouter.
    uses_marks = host == "openrouter" and model.name.startswith(("anthropic/", "qwen/"))
    marks = cache_marks(request) if uses_marks else set()
    messages = [{"role": "system", "content": _content(request.system, uses_marks)}] if request.system else []
    for index, message in enumerate(request.messages):
        messages += _messages(message, {part_index for at, part_index in marks if at == index})
    if host == "kimi":
        # Kimi refuses a tool call without reasoning, and the calls that the `read` mention style writes have none.
        messages = [{"reasoning_content": " ", **sent} if "tool_calls" in sent else sent for sent in messages]
    limit = "max_completion_tokens" if host in ("openai", "kimi") or model.exact else "max_tokens"
    fields: dict[str, Json] = {"model": model.name, "messages": messages, limit: request.max_output}
    fields |= {"stream": True, "stream_options": {"include_usage": True}}
    if request.tools:
        fields["tools"] = [{"type": "function", "function": function_spec(tool)} for tool in request.tools]
    if host == "openai" and request.cache_key:
        fields["prompt_cache_key"] = request.cache_key
    if host == "openrouter":
        # Otherwise OpenRouter silently cuts out the middle of a prompt for a model with a small window.
        fields["plugins"] = [{"id": "context-compression", "enabled": False}]
    return fields


def _content(text: str, mark: bool) -> Json:
    return [{"type": "text", "text": text, **_CACHE_MARK}] if mark else text


def _messages(message: RequestMessage, marks: set[int]) -> Iterator[dict[str, Json]]:
    blocks: list[Json] = []
    for part_index, part in enumerate(message.parts):
        if isinstance(part, ToolResult):
            yield {"role": "tool", "tool_call_id": part.call_id, "content": _content(part.text, part_index in marks)}
        elif isinstance(part, Text) and part.text:
            blocks.append({"type": "text", "text": part.text, **(_CACHE_MARK if part_index in marks else {})})
        elif isinstance(part, Image):
            blocks.append({"type": "image_url", "image_url": {"url": data_url(part)}})
    plain = all(block.keys() == {"type", "text"} for block in blocks)
    content = joined_text(message.parts) if plain else blocks
    if calls := [part for part in message.parts if isinstance(part, ToolCall)]:
        kept: Json = next(iter(opaque_data(message, API)), {"message": {}, "calls": {}})
        sent = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments_json(call)}}
            | kept["calls"].get(call.id, {})
            for call in calls
        ]
        yield {"role": "assistant", "content": content or None, "tool_calls": sent, **kept["message"]}
    elif content:
        yield {"role": "assistant" if message.role == "assistant" else "user", "content": content}


@dataclass
class _PartialCall:
    """A tool call whose pieces are still arriving. `extra` is vendor data that must be sent back with it."""

    index: int | None
    id: str | None = None
    name: str | None = None
    arguments: Json = ""
    extra: Json = None


async def read(model: Model, events: AsyncIterator[Json]) -> AsyncIterator[Event]:
    """Translates the server's events into the events of a reply."""
    calls: list[_PartialCall] = []
    reasoning_fields: dict[str, Json] = {}
    reason, usage, refused = None, None, False
    async for event in events:
        if event is DONE:
            reason = reason or "stop"
            break
        if event.get("error") or event.get("object") == "error":
            raise ErrorEvent(event)
        choice = (event.get("choices") or [{}])[0]
        usage = _usage(event.get("usage") or choice.get("usage")) or usage
        delta = choice.get("delta") or choice.get("message") or {}
        if reasoning := _collect_reasoning(reasoning_fields, delta):
            yield Reasoning(reasoning)
        if text := delta.get("content") or delta.get("refusal"):
            yield Text(text if isinstance(text, str) else "".join(block.get("text", "") for block in text))
        refused = refused or bool(delta.get("refusal"))
        for piece in delta.get("tool_calls") or ():
            _add_call_piece(calls, piece)
        reason = choice.get("finish_reason") or reason
        if reason in ("error", "network_error", "abort"):
            raise ErrorEvent(choice.get("error") or {"message": "the reply broke off", "type": "server_error"})
    if reason is None:
        raise unfinished_error(model)
    complete = [tool_call(c.id, c.name, c.arguments, cut=reason == "length" and c is calls[-1]) for c in calls]
    extras = {call.id: {"extra_content": raw.extra} for call, raw in zip(complete, calls, strict=True) if raw.extra}
    if complete and (reasoning_fields or extras):
        yield Opaque(API, {"message": reasoning_fields, "calls": extras})
    for call in complete:
        yield call
    yield Finished("refusal" if refused else _REASONS.get(reason, "stop"), usage)


def _collect_reasoning(reasoning_fields: dict[str, Json], delta: Json) -> str:
    """Adds a delta's reasoning to `reasoning_fields`, and returns its new text.

    Each field keeps the name that the server gave it, because it must be sent back under that name.
    """
    for piece in delta.get("reasoning_details") or ():
        details = reasoning_fields.setdefault("reasoning_details", [])
        same = details and all(details[-1].get(key) == piece.get(key) for key in ("type", "index"))
        if same and piece.get("type") != "reasoning.encrypted":
            for key, value in piece.items():
                if value:
                    details[-1][key] = (details[-1].get(key) or "") + value if key in ("text", "summary") else value
        else:
            details.append(dict(piece))
    for name in ("reasoning_content", "reasoning"):
        if isinstance(text := delta.get(name), str) and text:
            reasoning_fields[name] = reasoning_fields.get(name, "") + text
            return text
    return ""


def _add_call_piece(calls: list[_PartialCall], piece: Json) -> None:
    """Adds a streamed piece to the tool call that it belongs to, or starts a new call.

    Gemini may leave out the index or the id, or give every call the same index.
    """
    index, call_id, given = piece.get("index"), piece.get("id"), piece.get("function") or {}
    call = next((call for call in reversed(calls) if index in (None, call.index)), None)
    if call and call_id and call.id:
        call = next((call for call in calls if call.id == call_id and index in (None, call.index)), None)
    elif call and call.name and given.get("name") and call.arguments and not tool_call("", "", call.arguments).error:
        call = None
    if call is None:
        calls.append(call := _PartialCall(index))
    call.id, call.name = call.id or call_id, call.name or given.get("name")
    call.extra = piece.get("extra_content") or call.extra
    if arguments := given.get("arguments"):
        call.arguments = call.arguments + arguments if isinstance(arguments, str) else arguments


def _usage(usage: Json) -> Usage | None:
    if not (prompt := number(usage, "prompt_tokens")):
        return None
    # Gemini counts reasoning in the total only.
    output = max(number(usage, "completion_tokens"), number(usage, "total_tokens") - prompt)
    cached = number(usage, "prompt_tokens_details", "cached_tokens") or number(usage, "cached_tokens")
    return Usage(prompt, output, cached, number(usage, "prompt_tokens_details", "cache_write_tokens"))


FORMAT = HttpFormat(body, url, read)
