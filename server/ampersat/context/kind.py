"""Defines the interface that each kind of mention implements, such as `@file`, `@#symbol` or `@>terminal`.

To add a kind, write a module in `ampersat.context.mentions` that defines `KIND = Kind(...)`, and add its sigil to
`KINDS` in `ampersat.chat.mentions`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ampersat.chat.mentions import Mention
from ampersat.context.attachment import Attachment
from ampersat.errors import AmpersatError, DeniedError, HookError, OutsideError, SettingsError
from ampersat.notice import Fix, Notice
from ampersat.privacy.fields import Verbatim
from ampersat.project.scope import Scope


@dataclass(frozen=True)
class Location:
    """A place in a file. `line` is one-based."""

    path: Path
    line: int = 1


@dataclass(frozen=True)
class Reading:
    """The result of reading one mention: what it attaches, or why it attaches nothing."""

    length: int
    """How many characters of `Mention.typed` belong to the mention, counting the `@`. The others are prose."""
    state: Literal["read", "unresolved", "denied", "pending", "text"] = "read"
    """The outcome.

    "read": the target was found and read.
    "unresolved": it was not found, or could not be read.
    "denied": the privacy gate refused it.
    "pending": it is not read yet, as when the read mode allows no waiting for an index.
    "text": this is ordinary text, and not a mention after all.
    """
    attachments: tuple[Attachment, ...] = ()
    """What the mention sends. The caller applies the gate's masks and hooks to them, and fits them to the budget."""
    notices: Verbatim[tuple[Notice, ...]] = ()
    """Diagnostics to show on the mention. The caller sets their spans."""
    location: Verbatim[Location | None] = None
    """The file and line that the mention points to.

    Go to Definition leads there, and the file is watched for changes.
    """
    about: Verbatim[str] = ""
    """One line of plain text that describes the target, for the hover."""
    may_be_prose: bool = False
    """Whether an unresolved mention may be ordinary text, such as `@scope/package`, because nothing has that name."""

    @staticmethod
    def failed(length: int, error: AmpersatError) -> "Reading":
        """Returns the reading of a mention that raised `error`.

        If the gate itself failed, through its hook or its settings, the notice is an error and the turn is refused. Any
        other failure loses only this mention.
        """
        if isinstance(error, DeniedError):
            fixes: tuple[Fix, ...] = ()
            if isinstance(error, OutsideError):
                title = f"Allow {error.path} in this project"
                fixes = (Fix(title, command="ampersat.approve", arguments=(str(error.path),)),)
            return Reading(length, "denied", notices=(Notice("denied", str(error), fixes=fixes),))
        if isinstance(error, HookError | SettingsError):
            return Reading(length, "denied", notices=(Notice("settings", str(error), "error"),))
        return unresolved(length, str(error))


def unresolved(length: int, message: str, *fixes: Fix) -> Reading:
    """Returns the reading of a mention that could not be resolved, with `message` as its warning."""
    return Reading(length, "unresolved", notices=(Notice("unresolved", message, fixes=fixes),))


@dataclass(frozen=True)
class Completion:
    """One item of the editor's completion menu."""

    text: str
    """The whole mention to insert, from its `@`."""
    detail: str = ""
    """A short description, shown beside the item."""
    kind: Literal["file", "folder", "symbol", "keyword", "text"] = "text"
    """Selects the item's icon."""
    label: str | None = None
    """The text that the menu shows, if that is not `text`."""


@dataclass(frozen=True)
class Kind:
    """One kind of mention: how to read it and how to complete it. Both functions run in a worker thread."""

    help: str
    """A short phrase that says what the kind attaches, for the completion menu."""
    read: Callable[[Mention, Scope], Reading]
    """Reads one mention. It may raise an AmpersatError, which becomes the mention's only diagnostic."""
    complete: Callable[[str, Scope, int], Sequence[Completion]]
    """Returns completions, given the text after the sigil and the most to return. It must never wait for an index."""
    rereadable: bool = False
    """Whether it reads the project's files, so that a mention in an earlier turn with no record can be read again.

    For any other kind, such a mention is replaced by a placeholder.
    """
