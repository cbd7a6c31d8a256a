"""Asking again after a fault that can pass, in sight of the user. Nothing is retried once part of a reply is out."""

import asyncio
import contextlib
import itertools
import random
from collections.abc import AsyncGenerator
from dataclasses import replace

from ampersat.backends import request as formats
from ampersat.backends.http.error_responses import StaleReasoningError
from ampersat.backends.interface import Event, Model, Opaque, Progress, Reasoning, Request
from ampersat.errors import ModelError

RETRIES = 4
FIRST_WAIT = 0.5
LONGEST_WAIT = 120


async def stream_with_retries(model: Model, request: Request) -> AsyncGenerator[Event, None]:
    for retry in itertools.count(1):
        begun = False
        # Reasoning data is held until the reply begins, so that an attempt which fails leaves none behind.
        held: list[Event] = []
        try:
            async with contextlib.aclosing(formats.stream(model, request)) as events:
                async for event in events:
                    if isinstance(event, Progress | Reasoning):
                        yield event
                        continue
                    held.append(event)
                    begun = begun or not isinstance(event, Opaque)
                    while begun and held:
                        yield held.pop(0)
            return
        except StaleReasoningError:
            if begun or request == (request := _without_reasoning(request)):
                raise
            yield Progress(f"{model.id} refused its earlier reasoning; asking again without it")
        except ModelError as error:
            if begun or not error.passing or retry > RETRIES:
                raise
            wait = _wait(error, retry)
            cause = str(error).rpartition("; ")[0] or str(error)
            if wait > LONGEST_WAIT:
                raise ModelError(
                    f"{cause}; it asks for a wait of {wait / 60:.0f} minutes, so send again then"
                ) from None
            yield Progress(f"{cause}; retry {retry} of {RETRIES} in {wait:.1f} s", lasting=retry == 1)
            await asyncio.sleep(wait)


def _wait(error: ModelError, retry: int) -> float:
    """Never less than the server asks for. The jitter keeps a team's requests from coming back together."""
    jitter = random.uniform(0, FIRST_WAIT * 2 ** (retry - 1) / 4)
    return error.retry_after + jitter if error.retry_after is not None else FIRST_WAIT * 2.0 ** (retry - 1) - jitter


def _without_reasoning(request: Request) -> Request:
    messages = (replace(m, parts=tuple(p for p in m.parts if not isinstance(p, Opaque))) for m in request.messages)
    return replace(request, messages=tuple(messages))
