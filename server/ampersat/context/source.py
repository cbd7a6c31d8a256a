"""What an automatic source provides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ampersat.context.attachment import Attachment
from ampersat.notice import Notice
from ampersat.project.scope import Scope
from ampersat.settings.schema import SourceName


@dataclass(frozen=True)
class Piece:
    """Automatic context, with `why` it is there.

    Most is for one `turn`, under the cap. An `included` file stands outside the cap. `instructions` go in the
    stable front, and so does a `map`, which the first turn of a chat fixes. A piece goes whole or not at all,
    unless it may be `cut`; then it keeps the lines around `focus`, or its head.
    """

    source: SourceName
    attachment: Attachment
    why: str
    role: Literal["turn", "included", "instructions", "map"] = "turn"
    cut: bool = False
    focus: int | None = None


@dataclass(frozen=True)
class Question:
    """`words` and `mentioned` are the draft's. `last_seen` is the automatic context that the last turn sent."""

    scope: Scope
    words: str
    mentioned: tuple[Attachment, ...] = ()
    last_seen: tuple[Attachment, ...] = ()


@dataclass(frozen=True)
class SourceResult:
    """What a source found for one question.

    `pieces` are most relevant first; they pass the gate's masks and hooks, and `exclude`, afterwards. `notes` are
    lines for explain, such as a rule that fired. A `pending` source is asked again once the index has moved on.
    `denied` holds the label of each file that the gate kept back, with the reason.
    """

    pieces: tuple[Piece, ...] = ()
    notices: tuple[Notice, ...] = ()
    notes: tuple[str, ...] = ()
    pending: bool = False
    denied: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Source:
    """An automatic source. `find` runs in a thread, and may raise AmpersatError to leave the source out."""

    find: Callable[[Question], SourceResult]
    for_embedded_model: bool = True
    """False if what it adds would take the embedded model too long to read."""
