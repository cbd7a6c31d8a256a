"""Everything that was read for one chat. A Plan is a pure function of it."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeVar, cast

from ampersat.backends.interface import Model, ToolSpec
from ampersat.chat.file import MAX_CHARACTERS, Chat, Turn
from ampersat.chat.mentions import Mention
from ampersat.context.kind import Reading
from ampersat.context.source import Piece
from ampersat.notice import Notice, Span
from ampersat.settings.schema import Settings
from ampersat.store.records import Item, Record, SentAttachment

T = TypeVar("T")
_MAX_REMEMBERED = 2000


class Memo:
    """Results that depend only on their key and on the immutable value that holds the memo."""

    def __init__(self) -> None:
        self._known: dict[Hashable, object] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._known:
            if len(self._known) >= _MAX_REMEMBERED:
                self._known = {}
            self._known[key] = value = make()
            return value
        return cast(T, self._known[key])


@dataclass(frozen=True)
class OldMention:
    """`changes` has, for each of `parts` whose file has changed since, what the new turn says about it."""

    span: Span
    typed: str
    parts: tuple[SentAttachment, ...]
    notices: tuple[Notice, ...] = ()
    changes: tuple[SentAttachment, ...] = ()
    current: tuple[SentAttachment, ...] = ()
    """Those of `parts` that are known to be as the files are now."""


@dataclass(frozen=True)
class PastTurn:
    """Its texts have passed the gate. `lookups` is the preview of its tool exchanges."""

    turn: Turn
    words: str
    reply: str
    mentions: tuple[OldMention, ...] = ()
    lookups: str = ""
    record: Record | None = None


@dataclass(frozen=True)
class History:
    """The summary stands for the first `covered` turns, the very first aside if it is `first_kept`."""

    turns: tuple[PastTurn, ...] = ()
    summary: str = ""
    covered: int = 0
    first_kept: bool = False
    outdated: bool = False
    notices: tuple[Notice, ...] = ()
    records: Mapping[str, Record] = field(default_factory=dict)
    memo: Memo = field(default_factory=Memo, compare=False)

    @property
    def last_record(self) -> Record | None:
        return next((past.record for past in reversed(self.turns) if past.record), None)


@dataclass(frozen=True)
class Automatic:
    """`withheld` lists what is denied, excluded or still pending."""

    pieces: tuple[Piece, ...] = ()
    withheld: tuple[Item, ...] = ()
    notices: tuple[Notice, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Snapshot:
    """`readings` is keyed by a mention's typed text; a mention that is not in it is pending.

    `words` are the draft's, gated. `given` is attached without a mention, as piped input is.
    """

    chat: Chat
    settings: Settings
    model: Model
    system: str
    words: str
    tools: tuple[ToolSpec, ...] = ()
    readings: Mapping[str, Reading] = field(default_factory=dict)
    given: tuple[Reading, ...] = ()
    history: History = field(default_factory=History)
    automatic: Automatic = field(default_factory=Automatic)
    notices: tuple[Notice, ...] = ()
    memo: Memo = field(default_factory=Memo, compare=False)

    @property
    def too_long(self) -> bool:
        """Then nothing was read."""
        return len(self.chat.text) > MAX_CHARACTERS


def resolve(mentions: Iterable[Mention], readings: Mapping[str, Reading]) -> Iterator[tuple[Mention, Reading]]:
    """The mentions that stand, each with its reading. An `@` inside a longer mention starts none."""
    end = 0
    for mention in mentions:
        reading = readings.get(mention.typed) or Reading(mention.likeliest.length, "pending")
        if mention.start >= end and reading.state != "text":
            end = mention.start + reading.length
            yield mention, reading
