"""What is remembered of a sent turn, in no provider's form. Stored fields are a format: add, but never change."""

from dataclasses import dataclass, field
from typing import Any, Literal

State = Literal["sent", "cut", "compressed", "dropped", "denied", "unresolved", "pending"]
Ending = Literal["streaming", "complete", "incomplete"]
LineRange = tuple[int, int]


@dataclass(frozen=True)
class SentAttachment:
    """One attachment as the model got it: `text` is its whole envelope.

    `shown` are the lines of `path` that it holds. `original` is the text of `lines` before any cut, kept to tell
    what has changed since. `names` are other files that it quotes. `image` is media type, data, width and height.
    """

    label: str
    text: str
    tag: str = "file"
    style: str = "inline"
    cut: bool = False
    path: str | None = None
    lines: LineRange | None = None
    total_lines: int | None = None
    shown: tuple[LineRange, ...] = ()
    original: str | None = None
    names: tuple[str, ...] = ()
    image: tuple[str, bytes, int, int] | None = None

    @property
    def is_whole_file(self) -> bool:
        return self.total_lines is not None and self.lines in (None, (1, self.total_lines))


@dataclass(frozen=True)
class SentMention:
    """`typed` is the mention as it stood in the message. One that did not resolve has no `parts`."""

    typed: str
    parts: tuple[SentAttachment, ...] = ()


@dataclass(frozen=True)
class SentPiece:
    source: str
    why: str
    sent: SentAttachment
    role: Literal["turn", "included", "instructions", "map"] = "turn"


@dataclass(frozen=True)
class ToolExchange:
    """A tool call and its result."""

    name: str
    arguments: dict[str, Any]
    result: str
    is_error: bool = False


@dataclass(frozen=True)
class Item:
    """A line of explain."""

    source: str
    label: str
    tokens: int
    state: State
    why: str = ""


@dataclass(frozen=True)
class Record:
    """What later turns need.

    `changes` tell what had become of files that earlier turns sent.
    `codemap` is fixed while the chat's summary is `codemap_for`. `history` holds a digest of each earlier turn.
    `tokens`, `cached` and `pile`, by source, describe the first request. `usage` is as reported for the whole turn.
    """

    id: str
    created: float
    model: str
    mentions: tuple[SentMention, ...] = ()
    automatic: tuple[SentPiece, ...] = ()
    changes: tuple[SentAttachment, ...] = ()
    codemap: str | None = None
    codemap_for: str = ""
    history: tuple[str, ...] = ()
    exchanges: tuple[ToolExchange, ...] = ()
    reply: str = ""
    ending: Ending = "streaming"
    tokens: int = 0
    budget: int = 0
    cached: int = 0
    pile: dict[str, int] = field(default_factory=dict)
    usage: dict[str, int] | None = None
    price: float | None = None

    @property
    def parts(self) -> list[SentAttachment]:
        """Every attachment of the turn."""
        mentioned = (part for mention in self.mentions for part in mention.parts)
        return [*mentioned, *self.changes, *(piece.sent for piece in self.automatic)]


@dataclass(frozen=True)
class Details:
    """What only explain needs. `request` is the first request of the turn, part by part."""

    items: tuple[Item, ...]
    notes: tuple[str, ...]
    request: dict[str, Any]
