"""Ollama's own API, the only one of its APIs that can be told never to cut a prompt."""

from collections.abc import AsyncIterator, Iterator

from ampersat.backends.formats.parts import function, joined, opaque, tool_call, unfinished
from ampersat.backends.formats.wire_format import ErrorEvent, HttpFormat
from ampersat.backends.images import in_base64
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
from ampersat.settings.provider import Api

API: Api = "ollama"


def url(model: Model) -> str:
    return endpoint(model.settings, "/api/chat", under="/v1")


def body(model: Model, request: Request) -> dict[str, Json]:
    """`num_ctx` never follows the prompt's size: each change of it loads the model again."""
    messages = [{"role": "system", "content": request.system}] if request.system else []
    messages += [item for message in request.messages for item in _messages(message)]
    fields: dict[str, Json] = {"model": model.name, "messages": messages, "stream": True}
    fields |= {
        "truncate": False,
        "shift": False,
        "options": {"num_ctx": model.window, "num_predict": request.max_output},
    }
    if request.tools:
        fields["tools"] = [{"type": "function", "function": function(tool)} for tool in request.tools]
    return fields


def _messages(message: RequestMessage) -> Iterator[dict[str, Json]]:
    for part in message.parts:
        if isinstance(part, ToolResult):
            yield {"role": "tool", "content": part.text, "tool_name": part.name, "tool_call_id": part.call_id}
    calls = [part for part in message.parts if isinstance(part, ToolCall)]
    more = {
        "images": [in_base64(part) for part in message.parts if isinstance(part, Image)],
        "tool_calls": [{"id": c.id, "function": {"name": c.name, "arguments": dict(c.arguments)}} for c in calls],
        "thinking": "".join(opaque(message, API)),
    }
    if (text := joined(message.parts)) or calls or more["images"]:
        role = "assistant" if message.role == "assistant" else "user"
        yield {"role": role, "content": text, **{name: value for name, value in more.items() if value}}


async def read(model: Model, events: AsyncIterator[Json]) -> AsyncIterator[Event]:
    thought = ""
    async for event in events:
        if event.get("error"):
            raise ErrorEvent(event)
        message = event.get("message") or {}
        if message.get("thinking"):
            thought += message["thinking"]
            yield Reasoning(message["thinking"])
        if message.get("content"):
            yield Text(message["content"])
        for call in message.get("tool_calls") or ():
            if thought:
                yield Opaque(API, thought)
                thought = ""
            yield tool_call(call.get("id"), call["function"].get("name"), call["function"].get("arguments"))
        if event.get("done"):
            prompt = number(event, "prompt_eval_count")
            usage = Usage(prompt, number(event, "eval_count")) if prompt else None
            yield Finished("length" if event.get("done_reason") == "length" else "stop", usage)
            return
    raise unfinished(model)


FORMAT = HttpFormat(body, url, read)
