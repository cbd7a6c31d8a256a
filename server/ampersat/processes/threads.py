"""Runs blocking work in threads, so that the event loop stays responsive."""

import asyncio
import contextlib
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


async def in_thread(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs a function in a new daemon thread and returns its result.

    Unlike with `asyncio.to_thread`, work whose caller was cancelled never delays the exit or fills a pool.
    """
    outcome: Future[T] = Future()

    def run() -> None:
        if not outcome.set_running_or_notify_cancel():
            return
        try:
            outcome.set_result(work(*args, **kwargs))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)


async def to_its_end(work: Awaitable[None]) -> None:
    """Awaits `work`. If the caller is cancelled meanwhile, that takes effect only once the work is done."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        await task
        raise


def from_any_thread(loop: asyncio.AbstractEventLoop, callback: Callable[P, object]) -> Callable[P, None]:
    """Wraps a callback so that it runs on the event loop. A call after the loop has closed does nothing."""

    def schedule(*args: P.args, **kwargs: P.kwargs) -> None:
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(lambda: callback(*args, **kwargs))

    return schedule
