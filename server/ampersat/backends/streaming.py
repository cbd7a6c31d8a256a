"""Sends a request to a model, in whichever way that model is reached, and yields the events of its reply."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import replace
from typing import TYPE_CHECKING

from ampersat.backends.embedded.model import EmbeddedModel
from ampersat.backends.formats.parts import MAX_CALLS
from ampersat.backends.formats.think_tags import ThinkSplitter
from ampersat.backends.formats.wire_format import ErrorEvent, HttpFormat, ProgramFormat, format_of
from ampersat.backends.http.error_responses import StaleReasoningError, excerpt, provider_error
from ampersat.backends.interface import (
    Abandoned,
    Event,
    Finished,
    Json,
    Model,
    Opaque,
    Reasoning,
    Request,
    Text,
    ToolCall,
)
from ampersat.backends.json_values import is_shallow
from ampersat.backends.keys import Keys
from ampersat.backends.models.calibration import record_template
from ampersat.backends.providers import vendor
from ampersat.backends.request import request_body
from ampersat.backends.retry import with_retries
from ampersat.errors import ModelError, RetryableError, RunawayError
from ampersat.privacy.gate import Released
from ampersat.processes.threads import in_thread
from ampersat.progress import Progress

if TYPE_CHECKING:
    from ampersat.backends.http.connection import Connections

# The seconds before the first retry.
FIRST_WAIT = 0.5
# Of text and thinking together, in one response. It is four times what the largest output limits allow.
MAX_CHARACTERS = 2_000_000
_DRAIN_SECONDS = 0.2


class Streamer:
    """Streams replies, and keeps the HTTP connections and the embedded model ready for the next one."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._embedded = EmbeddedModel(keys)
        self._connections: Connections | None = None

    def stream(self, model: Model, request: Released[Request]) -> AsyncGenerator[Event, None]:
        """Yields a reply's events, with retries until the reply begins. Closing the generator stops the model."""
        reasoning = any(isinstance(part, Opaque) for message in request.value.messages for part in message.parts)

        async def attempt() -> AsyncGenerator[Event, None]:
            # Reasoning data that was refused stays out of the later attempts too.
            nonlocal reasoning
            while True:
                begun = has_thought = False
                body = await in_thread(functools.partial(request_body, model, request, reasoning=reasoning))
                try:
                    async with contextlib.aclosing(self._send(model, body)) as events:
                        async for event in _hold_back_opaque(events):
                            begun, has_thought = begun or _is_output(event), has_thought or isinstance(event, Reasoning)
                            yield event
                    return
                except RetryableError:
                    if has_thought and not begun:
                        yield Abandoned()
                    raise
                except StaleReasoningError:
                    if begun or not reasoning:
                        raise
                    reasoning = False
                    yield Progress(f"{model.id} refused its earlier reasoning; asking again without it")

        return with_retries(attempt, FIRST_WAIT, is_output=_is_output)

    async def close(self) -> None:
        self._embedded.close()
        if self._connections:
            await self._connections.close()

    async def _send(self, model: Model, body: Json) -> AsyncGenerator[Event, None]:
        if model.embedded:
            source = self._embedded.stream(model, body)
        elif isinstance(wire := format_of(model.settings.api), HttpFormat):
            source = self._post(model, wire, body)
        elif isinstance(wire, ProgramFormat):
            source = wire.run(self._keys, model, body)
        else:
            raise ModelError(f"{model.id} is an agent, and this needs a plain model; choose one with --model")
        # A vendor that serves its own models always separates their thinking.
        may_start_thinking = vendor(model.settings) in (None, "openrouter")
        splitter = ThinkSplitter(starts_thinking=model.starts_thinking, may_start_thinking=may_start_thinking)
        async with contextlib.aclosing(source):
            async for event in splitter.split(_limited(model, source)):
                if isinstance(event, Finished):
                    if splitter.starts_thinking != model.starts_thinking:
                        await in_thread(record_template, model, starts_thinking=splitter.starts_thinking)
                    event = replace(event, detail=excerpt(self._keys.redact(event.detail)).rstrip("."))
                    event = _with_corrected_reason(event, model, body)
                yield event

    async def _post(self, model: Model, wire: HttpFormat, body: Json) -> AsyncGenerator[Event, None]:
        if self._connections is None:
            made = await in_thread(_new_connections, self._keys)
            self._connections = self._connections or made
        async with contextlib.aclosing(self._connections.post(model, wire.url(model), body)) as events:
            try:
                async for event in wire.read(model, events):
                    _check_shape(event)
                    if isinstance(event, Finished):
                        # A connection is used again only if its response was read to the end.
                        with contextlib.suppress(TimeoutError, ModelError):
                            async with asyncio.timeout(_DRAIN_SECONDS):
                                await anext(events, None)
                    yield event
            except ErrorEvent as error:
                raise provider_error(self._keys, model, error.answer) from None
            except (AttributeError, LookupError, TypeError) as error:
                problem = f'{model.id} sent an event that does not fit api = "{model.settings.api}"'
                raise ModelError(f"{problem} ({type(error).__name__}); check that setting") from error


def _new_connections(keys: Keys) -> "Connections":
    """Imports httpx, which is slow, and creates the Connections. Call it in a thread, and only when needed."""
    from ampersat.backends.http.connection import Connections

    return Connections(keys)


def _check_shape(event: Event) -> None:
    """Raises TypeError if a server's value, which a format passed on as it came, would break the code that gets it."""
    text = event.text if isinstance(event, Text | Reasoning) else event.detail if isinstance(event, Finished) else ""
    if not isinstance(text, str) or (isinstance(event, Opaque) and not is_shallow(event.data)):
        raise TypeError(type(event).__name__)


async def _limited(model: Model, events: AsyncIterator[Event]) -> AsyncIterator[Event]:
    """Passes the events on, and raises RunawayError once there is more than any real response has."""
    characters = calls = 0
    async for event in events:
        characters += len(event.text) if isinstance(event, Text | Reasoning) else 0
        calls += isinstance(event, ToolCall)
        yield event
        if characters > MAX_CHARACTERS:
            raise RunawayError(model.id, f"{MAX_CHARACTERS:,} characters")
        if calls > MAX_CALLS:
            raise RunawayError(model.id, f"{MAX_CALLS} tool calls")


def _is_output(event: Event) -> bool:
    return not isinstance(event, Progress | Reasoning | Abandoned)


async def _hold_back_opaque(events: AsyncIterator[Event]) -> AsyncIterator[Event]:
    """Delays reasoning data until the reply begins, so that an attempt which fails early leaves none behind."""
    begun, held = False, list[Event]()
    async for event in events:
        if not _is_output(event):
            yield event
            continue
        held.append(event)
        begun = begun or not isinstance(event, Opaque)
        if begun:
            for ready in held:
                yield ready
            held.clear()


def _with_corrected_reason(finish: Finished, model: Model, body: Json) -> Finished:
    """Changes the reason to `length` if the counts show that a local model's reply was cut off.

    On the Responses API, llama-server calls a reply complete even if it ran into its limit or the end of the window.
    """
    if finish.reason == "stop" and finish.usage and model.free and (limit := body.get("max_output_tokens")):
        cut = finish.usage.output >= limit or finish.usage.input + finish.usage.output == model.window
        return replace(finish, reason="length") if cut else finish
    return finish
