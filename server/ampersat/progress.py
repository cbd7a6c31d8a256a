"""Progress reports, which tell the user what a long job is doing."""

import enum
from collections.abc import Callable
from dataclasses import dataclass


class Activity(enum.Enum):
    """A kind of work that reports many times in a row, so that a display may skip some of its reports."""

    THINKING = enum.auto()
    SUMMARISING = enum.auto()
    DOWNLOADING = enum.auto()
    INDEXING = enum.auto()
    EMBEDDING = enum.auto()


@dataclass(frozen=True)
class Progress:
    """One progress report. `fraction` runs from 0 to 1. A `lasting` message must stay on the screen to be read."""

    message: str
    fraction: float | None = None
    lasting: bool = False
    activity: Activity | None = None

    def continues(self, earlier: "Progress | None") -> bool:
        """Whether this only updates the figures of the report before it."""
        return earlier is not None and self.activity is not None and self.activity is earlier.activity


ProgressCallback = Callable[[Progress | None], None]
"""Receives each report, and None when there is nothing more to wait for."""
