"""Defines the interface that each automatic source implements. A source adds context that the user did not mention.

To add a source, write a module in `ampersat.context.sources` that defines `SOURCE = Source(find)`, and add it to
`SOURCES` in `ampersat.settings.sources`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ampersat.context.attachment import Attachment
from ampersat.notice import Notice
from ampersat.privacy.fields import FileNames, Local
from ampersat.project.scope import Scope
from ampersat.settings.schema import SourceName


@dataclass(frozen=True)
class Piece:
    """One item of automatic context that a source proposes. The budget decides whether it is sent."""

    source: SourceName
    """The name of the source that it counts towards."""
    attachment: Attachment
    """The text itself, with its tag for the model and its label for the user."""
    why: Local[str]
    """Why it was chosen, in a few words that explain shows to the user, such as "open in the editor"."""
    role: Literal["turn", "included", "instructions", "map"] = "turn"
    """Where it goes in the prompt, and which limit applies to it.

    "turn": sent with this turn only, within `automatic_limit`. Most pieces have this role.
    "included": sent with this turn only, but outside `automatic_limit`, as a file that a rule includes is.
    "instructions": sent with the system prompt, within a quarter of the budget.
    "map": the codemap. It is sent with the system prompt, and a chat's first turn fixes its text.
    """
    cut: bool = False
    """Whether a "turn" piece may be cut to fit. If not, it is sent whole or dropped."""
    focus: int | None = None
    """The line of the file around which a cut keeps text. Without one, a cut keeps the beginning."""
    routes: FileNames[tuple[tuple[str, ...], ...]] = ()
    """For an instruction file, each way to its text: the relpath of a file that a tool loads, then each import.

    If CLAUDE.md imports AGENTS.md, they are `("AGENTS.md",)` and `("CLAUDE.md", "AGENTS.md")`. A link to the file, or
    a copy of it, is a route of its own.
    """


@dataclass(frozen=True, eq=False)
class Question:
    """The input to a source: the draft that needs context."""

    scope: Scope
    """The project, settings, read mode, model and chat."""
    words: str
    """The text of the draft, masked and without its slash commands."""
    mentioned: tuple[Attachment, ...] = ()
    """The attachments of the draft's mentions, and any piped input."""
    previous_context: tuple[Attachment, ...] = ()
    """The automatic context that the previous turn sent."""


@dataclass(frozen=True)
class SourceResult:
    """What a source found for one question."""

    pieces: tuple[Piece, ...] = ()
    """The context to add, most relevant first. The caller applies the gate's masks and hooks, and `exclude`."""
    notices: tuple[Notice, ...] = ()
    """Diagnostics for the user, such as an error in a rule file."""
    notes: tuple[str, ...] = ()
    """Lines that only explain shows, such as which rules fired."""
    pending: bool = False
    """Whether the source needs an index that is not ready. It is asked again when the index has been updated."""
    denied: tuple[tuple[str, str], ...] = ()
    """The name of each file that the privacy gate refused, with the reason."""


@dataclass(frozen=True)
class Source:
    """One source of automatic context."""

    find: Callable[[Question], SourceResult]
    """Finds context for a draft, in a worker thread. If it raises AmpersatError, the source is left out."""
    for_embedded_model: bool = True
    """Whether it is used with the embedded model.

    Make it False if that model would take too long to read its pieces.
    """
