"""The wire formats. Each module has `body`; one for HTTP has `url` and `read` too, and any other has `stream`."""

import asyncio
import contextlib
import datetime
import importlib
import sys
from collections.abc import AsyncGenerator
from dataclasses import replace
from types import ModuleType

from ampersat.backends.formats.think_tags import split_reasoning, valid
from ampersat.backends.interface import Event, Finished, Image, Json, Model, Request, Text
from ampersat.errors import ModelError
from ampersat.processes.threads import in_thread

FORMATS = {
    "chat-completions": "formats.chat_completions",
    "responses": "formats.responses",
    "anthropic": "formats.anthropic",
    "ollama": "formats.ollama",
    "command": "formats.command",
    "embedded": "embedded.model",
}

_CONNECTION = "ampersat.backends.http.connection"
_UNSEEN = Text("[An image is left out here: this model cannot see images.]")
_DRAIN_SECONDS = 0.2


def _format(model: Model) -> ModuleType:
    api = "embedded" if model.embedded else model.settings.api or "chat-completions"
    return importlib.import_module(f"{__package__}.{FORMATS[api]}")


def body(model: Model, request: Request) -> Json:
    """Exactly what is sent. It holds no key."""
    if not model.vision:
        blind = (
            replace(m, parts=tuple(_UNSEEN if isinstance(p, Image) else p for p in m.parts)) for m in request.messages
        )
        request = replace(request, messages=tuple(blind))
    return _encodable(_merged(_format(model).body(model, request), model.settings.extra_body))


def _merged(ours: Json, theirs: Json) -> Json:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours | {key: _merged(ours.get(key), value) for key, value in theirs.items()}
    return theirs


def _encodable(value: Json) -> Json:
    """A file name that is not UTF-8 leaves lone surrogates in text, and TOML has dates."""
    if isinstance(value, str):
        return valid(value)
    if isinstance(value, dict):
        return {valid(key): _encodable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encodable(item) for item in value]
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else value


async def stream(model: Model, request: Request) -> AsyncGenerator[Event, None]:
    """One request, with no retry. Closing or cancelling this stops the model."""
    wire, sent = await in_thread(lambda: (_format(model), body(model, request)))
    source = wire.stream(model, sent) if hasattr(wire, "stream") else _over_http(model, wire, sent)
    async with contextlib.aclosing(source):
        async for event in split_reasoning(source):
            yield _judged(event, model, sent) if isinstance(event, Finished) else event


def _judged(finish: Finished, model: Model, sent: Json) -> Finished:
    """On the Responses API, llama-server calls a reply complete that ran into its limit or the end of the window."""
    if finish.reason == "stop" and finish.usage and model.free and (limit := sent.get("max_output_tokens")):
        cut = finish.usage.output >= limit or finish.usage.input + finish.usage.output == model.window
        return replace(finish, reason="length") if cut else finish
    return finish


async def _over_http(model: Model, wire: ModuleType, sent: Json) -> AsyncGenerator[Event, None]:
    connection = await in_thread(importlib.import_module, _CONNECTION)
    async with contextlib.aclosing(connection.post(model, wire.url(model), sent)) as events:
        try:
            async for event in wire.read(model, events):
                if isinstance(event, Finished):
                    # A connection is used again only if its response was read to the end.
                    with contextlib.suppress(TimeoutError, ModelError):
                        async with asyncio.timeout(_DRAIN_SECONDS):
                            await anext(events, None)
                yield event
        except (AttributeError, LookupError, TypeError) as error:
            problem = f'{model.id} sent an event that does not fit api = "{model.settings.api}"'
            raise ModelError(f"{problem} ({type(error).__name__}); check that setting") from error


async def close() -> None:
    """Closes the connections that are kept for the next request, and unloads the embedded model."""
    for name in (_CONNECTION, f"{__package__}.embedded.model"):
        if closing := getattr(sys.modules.get(name), "close", None):
            await closing()
