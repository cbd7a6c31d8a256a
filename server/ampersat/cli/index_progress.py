"""The index's progress on standard error."""

import sys
import time

import click

_SECONDS_BETWEEN_LINES = 5


class IndexProgress:
    """A terminal gets one line that is redrawn. A log gets a line for each stage, and then one now and then."""

    def __init__(self) -> None:
        self._shown = ""
        self._shown_at = 0.0

    def __call__(self, message: str, fraction: float | None) -> None:
        if sys.stderr.isatty():
            click.echo(f"\r{' ' * len(self._shown)}\r{message}", err=True, nl=False)
        elif message and (_stage(message) != _stage(self._shown) or time.monotonic() > self._shown_at):
            click.echo(message, err=True)
            self._shown_at = time.monotonic() + _SECONDS_BETWEEN_LINES
        self._shown = message


def _stage(message: str) -> str:
    return message.partition(":")[0]
