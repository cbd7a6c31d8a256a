"""Defines notices, which an editor shows as diagnostics and the command line prints on standard error."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Severity = Literal["error", "warning", "info", "hint"]
Span = tuple[int, int]
"""Start and end offsets into a chat's text."""


@dataclass(frozen=True)
class Fix:
    """A quick fix for a notice.

    Either `text` replaces the notice's span, or `command` is run with the chat's URI followed by `arguments`.
    """

    title: str
    text: str | None = None
    command: str | None = None
    arguments: tuple[str | int, ...] = ()


@dataclass(frozen=True)
class Notice:
    """An error, warning or hint for the user.

    It is about `span` of the chat, or the one-based `line` of another `file`, or else the whole draft. `code` is its
    category, such as "denied".
    """

    code: str
    message: str
    severity: Severity = "warning"
    span: Span | None = None
    fixes: tuple[Fix, ...] = ()
    file: Path | None = None
    line: int = 1
