"""What the user is told: a diagnostic in an editor, a line on standard error in a terminal."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Severity = Literal["error", "warning", "info", "hint"]
Span = tuple[int, int]
"""Start and end offsets into a chat's text."""


@dataclass(frozen=True)
class Fix:
    """A remedy: `text` replaces the notice's span, or `command` runs with the chat's URI and `arguments`."""

    title: str
    text: str | None = None
    command: str | None = None
    arguments: tuple[str | int, ...] = ()


@dataclass(frozen=True)
class Notice:
    """It concerns `span` of the chat, or the one-based `line` of another `file`, or else the whole draft."""

    code: str
    message: str
    severity: Severity = "warning"
    span: Span | None = None
    fixes: tuple[Fix, ...] = ()
    file: Path | None = None
    line: int = 1
