"""What a kind of mention provides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ampersat.chat.mentions import Mention
from ampersat.context.attachment import Attachment
from ampersat.errors import AmpersatError, DeniedError, HookError, OutsideError, SettingsError
from ampersat.notice import Fix, Notice
from ampersat.project.scope import Scope


@dataclass(frozen=True)
class Location:
    """A one-based line of a file."""

    path: Path
    line: int = 1


@dataclass(frozen=True)
class Reading:
    """What the first `length` characters of a mention turned out to mean.

    Its attachments pass the gate's masks and hooks afterwards. Its notices take the mention's span. `about` is a
    line of plain text for the hover. A `pending` one is not read yet, and `text` is no mention after all.
    """

    length: int
    state: Literal["read", "unresolved", "denied", "pending", "text"] = "read"
    attachments: tuple[Attachment, ...] = ()
    notices: tuple[Notice, ...] = ()
    location: Location | None = None
    about: str = ""
    may_be_prose: bool = False
    """Nothing of this name exists, so it may be ordinary text, such as `@scope/package`."""

    @staticmethod
    def failed(length: int, error: AmpersatError) -> "Reading":
        """A failure of the gate itself refuses the turn; any other costs only this mention."""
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
    return Reading(length, "unresolved", notices=(Notice("unresolved", message, fixes=fixes),))


@dataclass(frozen=True)
class Completion:
    """An item of the popup. `text` is the whole mention, from its `@`."""

    text: str
    detail: str = ""
    kind: Literal["file", "folder", "symbol", "keyword", "text"] = "text"
    label: str | None = None


@dataclass(frozen=True)
class Kind:
    """`read` runs in a thread. It may raise an AmpersatError, which becomes the mention's one diagnostic.

    `offers` is given what follows the sigil and a limit; it runs in a thread too, and never waits for an index.
    A kind that is `of_the_project` is read again to see whether an old mention is stale, or if its record is lost.
    """

    help: str
    read: Callable[[Mention, Scope], Reading]
    complete: Callable[[str, Scope, int], Sequence[Completion]]
    of_the_project: bool = False
