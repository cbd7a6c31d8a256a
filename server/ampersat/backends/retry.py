"""Tries a request again after a temporary error, and tells the user about each wait."""

import asyncio
import contextlib
import itertools
import random
from collections.abc import AsyncGenerator, Callable
from typing import TypeVar

from ampersat.errors import ModelError, RetryableError
from ampersat.progress import Progress

T = TypeVar("T")

RETRIES = 4
MAX_WAIT = 120


async def with_retries(
    attempt: Callable[[], AsyncGenerator[T, None]], first_wait: float, *, is_output: Callable[[T], bool]
) -> AsyncGenerator[T | Progress, None]:
    """Yields what `attempt` yields, and starts it again if it raises RetryableError.

    The wait doubles each time. Once an item for which `is_output` holds has been yielded, nothing is retried.
    """
    for retry in itertools.count(1):
        has_output = False
        try:
            async with contextlib.aclosing(attempt()) as items:
                async for item in items:
                    has_output = has_output or is_output(item)
                    yield item
            return
        except RetryableError as error:
            if has_output or retry > RETRIES:
                raise
            wait = _wait(error, first_wait * 2 ** (retry - 1))
            if wait > MAX_WAIT:
                remedy = f"it asks for a wait of {wait / 60:.0f} minutes, so send again then"
                raise ModelError(f"{error.cause}; {remedy}") from None
            yield Progress(f"{error.cause}; retry {retry} of {RETRIES} in {wait:.1f} s", lasting=retry == 1)
            await asyncio.sleep(wait)


def _wait(error: RetryableError, backoff: float) -> float:
    """Returns the seconds to wait, never fewer than the server asks. Jitter spreads out the retries of many users."""
    jitter = random.uniform(0, backoff / 4)
    return error.retry_after + jitter if error.retry_after is not None else backoff - jitter
