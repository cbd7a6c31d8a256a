"""Shows the progress of indexing on standard error."""

import sys
import time

import click

from ampersat.progress import Progress

_SECONDS_BETWEEN_LINES = 5


class IndexProgressPrinter:
    """A ProgressCallback that prints to standard error.

    A terminal gets one line that is redrawn. A file or a pipe gets a line for each stage, and more every few seconds.
    """

    def __init__(self) -> None:
        self._shown: Progress | None = None
        self._next_line_at = 0.0

    def __call__(self, progress: Progress | None) -> None:
        if sys.stderr.isatty():
            blank = " " * len(self._shown.message if self._shown else "")
            click.echo(f"\r{blank}\r{progress.message if progress else ''}", err=True, nl=False)
        elif progress and (not progress.continues(self._shown) or time.monotonic() > self._next_line_at):
            click.echo(progress.message, err=True)
            self._next_line_at = time.monotonic() + _SECONDS_BETWEEN_LINES
        self._shown = progress
