"""Gives a command its App, and runs its asynchronous work."""

import asyncio
import contextlib
import functools
import signal
import sys
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

import click

from ampersat.app import App
from ampersat.cli.index_progress import IndexProgressPrinter

P = ParamSpec("P")
T = TypeVar("T")


def pass_app(command: Callable[Concatenate[App, P], None]) -> Callable[P, None]:
    """Decorates a command so that its first argument is an App, which is closed when the command ends."""

    @functools.wraps(command)
    def with_app(*args: P.args, **kwargs: P.kwargs) -> None:
        app = App(IndexProgressPrinter)
        try:
            command(app, *args, **kwargs)
        finally:
            asyncio.run(app.close())

    return with_app


def run(app: App, work: Coroutine[Any, Any, T]) -> T:
    """Runs `work` and returns its result.

    Ctrl-C and SIGTERM cancel it, so that it can save what it has. The process then exits with code 130.
    """

    async def main() -> T:
        if task := asyncio.current_task():
            with contextlib.suppress(NotImplementedError):
                asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        try:
            return await work
        finally:
            await app.models.close()

    try:
        return asyncio.run(main())
    except (KeyboardInterrupt, asyncio.CancelledError):
        click.echo("stopped", err=True)
        sys.exit(130)
