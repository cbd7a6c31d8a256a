"""Implements the wire format of Ollama's native API, the only one where it can be told never to cut a prompt."""

from collections.abc import AsyncIterator, Iterator

from ampersat.backends.formats.parts import function_spec, joined_text, opaque_data, tool_call, unfinished_error
from ampersat.backends.formats.wire_format import ErrorEvent, HttpFormat
from ampersat.backends.images import to_base64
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
from ampersat.backends.providers import endpoint
from ampersat.settings.provider import Api, Effort

API: Api = "ollama"

# Ollama knows only low, medium, high and max.
_NEAREST_THINK = {"none": False, "minimal": "low", "xhigh": "max"}


def url(model: Model) -> str:
    return endpoint(model.settings, "/api/chat", under="/v1")


def body(model: Model, request: Request) -> dict[str, Json]:
    """Builds the JSON of a request. `num_ctx` ignores the prompt's size, because each change reloads the model."""
    messages = [{"role": "system", "content": request.system}] if request.system else []
    messages += [item for message in request.messages for item in _messages(message)]
    fields: dict[str, Json] = {"model": model.name, "messages": messages, "stream": True}
    fields |= {
        "truncate": False,
        "shift": False,
        "options": {"num_ctx": model.window, "num_predict": request.max_output},
    }
    if request.tools:
        fields["tools"] = [{"type": "function", "function": function_spec(tool)} for tool in request.tools]
    return fields


def effort(model: Model, level: Effort) -> dict[str, Json]:
    return {"think": _NEAREST_THINK.get(level, level)}


def _messages(message: RequestMessage) -> Iterator[dict[str, Json]]:
    for part in message.parts:
        if isinstance(part, ToolResult):
            yield {"role": "tool", "content": part.text, "tool_name": part.name, "tool_call_id": part.call_id}
    calls = [part for part in message.parts if isinstance(part, ToolCall)]
    more = {
        "images": [to_base64(part) for part in message.parts if isinstance(part, Image)],
        "tool_calls": [{"id": c.id, "function": {"name": c.name, "arguments": dict(c.arguments)}} for c in calls],
        "thinking": "".join(opaque_data(message, API)),
    }
    if (text := joined_text(message.parts)) or calls or more["images"]:
        role = "assistant" if message.role == "assistant" else "user"
        yield {"role": role, "content": text, **{name: value for name, value in more.items() if value}}


async def read(model: Model, events: AsyncIterator[Json]) -> AsyncIterator[Event]:
    """Translates the server's events into the events of a reply."""
    reasoning: list[str] = []
    async for event in events:
        if event.get("error"):
            raise ErrorEvent(event)
        message = event.get("message") or {}
        if message.get("thinking"):
            reasoning.append(message["thinking"])
            yield Reasoning(message["thinking"])
        if message.get("content"):
            yield Text(message["content"])
        for call in message.get("tool_calls") or ():
            if reasoning:
                yield Opaque(API, "".join(reasoning))
                reasoning.clear()
            yield tool_call(call.get("id"), call["function"].get("name"), call["function"].get("arguments"))
        if event.get("done"):
            yield _finished(event)
            return
    raise unfinished_error(model)


def _finished(event: Json) -> Finished:
    prompt = number(event, "prompt_eval_count")
    reason: Json = event.get("done_reason") or "stop"
    usage = Usage(prompt, number(event, "eval_count")) if prompt else None
    return Finished(reason, usage) if reason in ("stop", "length") else Finished("other", usage, reason)


FORMAT = HttpFormat(body, url, read, effort)
