"""Defines the Snapshot, which holds everything that was read for one chat. A Plan is a pure function of it."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeVar, cast

from ampersat.backends.interface import Model, ToolSpec
from ampersat.chat.file import MAX_CHARACTERS, Chat, Turn
from ampersat.chat.mentions import Mention
from ampersat.context.kind import Location, Reading
from ampersat.context.source import Piece
from ampersat.notice import Notice, Span
from ampersat.privacy.fields import FileNames, Verbatim
from ampersat.privacy.gate import Gate
from ampersat.settings.schema import Settings
from ampersat.store.agent_sessions import AgentSession
from ampersat.store.records import Item, Record, SentAttachment

T = TypeVar("T")
_MAX_CACHED = 2000


class Memo:
    """A cache for results that depend only on their key and on the immutable object that owns the cache."""

    def __init__(self) -> None:
        self._known: dict[Hashable, object] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """Returns the result for `key`, and calls `make` for it if it is not cached."""
        if key not in self._known:
            if len(self._known) >= _MAX_CACHED:
                self._known = {}
            self._known[key] = value = make()
            return value
        return cast(T, self._known[key])


@dataclass(frozen=True)
class OldMention:
    """A mention in an earlier turn, or a line there that calls a prompt file."""

    span: Span
    typed: Verbatim[str]
    parts: tuple[SentAttachment, ...]
    """The attachments that it sent."""
    notices: Verbatim[tuple[Notice, ...]] = ()
    changes: tuple[SentAttachment, ...] = ()
    """A diff or a one-line note for each of `parts` whose file has changed since. The new turn sends these."""
    current: tuple[SentAttachment, ...] = ()
    """Those of `parts` that are known to match their files still."""
    prompt: str = ""
    """For a call, the text that stands in its line's place in the turn's words."""
    location: Verbatim[Location | None] = None
    """For a call, the prompt file."""


@dataclass(frozen=True)
class PastTurn:
    """An earlier turn, ready to be sent again. Its texts have passed the privacy gate.

    `words` is the user's text. `tool_calls` is a shortened copy of the turn's tool calls and their results, which
    quote `tool_files`.
    """

    turn: Verbatim[Turn]
    words: str
    reply: str
    mentions: tuple[OldMention, ...] = ()
    tool_calls: str = ""
    record: Verbatim[Record | None] = None
    tool_files: FileNames[tuple[str, ...]] = ()


@dataclass(frozen=True)
class History:
    """The turns before the draft, and the summary of the oldest of them if there is one."""

    turns: tuple[PastTurn, ...] = ()
    summary: str = ""
    covered: int = 0
    """How many turns, from the first, the summary covers."""
    first_kept: bool = False
    """Whether the first turn is still sent, although the summary covers it."""
    outdated: bool = False
    """Whether a covered turn was edited after the summary was written."""
    notices: tuple[Notice, ...] = ()
    records: Mapping[str, Record] = field(default_factory=dict)
    """The records that were found for the chat's messages, by id."""
    is_in_session: bool = False
    """Whether an agent's session has seen these turns and the system prompt, so that neither is sent."""
    changes: tuple[SentAttachment, ...] = ()
    """What such a session is told of changed files, in place of the diffs of the turns' mentions."""
    memo: Memo = field(default_factory=Memo, compare=False)

    @property
    def last_record(self) -> Record | None:
        return next((past.record for past in reversed(self.turns) if past.record), None)


@dataclass(frozen=True)
class Automatic:
    """The combined results of the automatic sources, before they are fitted to the budget.

    `withheld` lists what is denied, excluded or still pending. `notes` are lines that only explain shows.
    """

    pieces: tuple[Piece, ...] = ()
    withheld: tuple[Item, ...] = ()
    notices: tuple[Notice, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Snapshot:
    """Everything that was read in order to plan one turn. `gather` builds it."""

    chat: Chat
    settings: Settings
    gate: Gate
    """The gate that all of this has passed, and that releases the request."""
    model: Model
    system: str
    """The system prompt, without the instruction files and the codemap."""
    words: str
    """The draft's text with that of the prompt files that it calls, after the privacy gate."""
    tools: tuple[ToolSpec, ...] = ()
    readings: Mapping[str, Reading] = field(default_factory=dict)
    """The result of reading each mention and call, by its typed text. A mention that is missing here is pending."""
    given: tuple[Reading, ...] = ()
    """What is attached without a mention, such as piped input."""
    history: History = field(default_factory=History)
    automatic: Automatic = field(default_factory=Automatic)
    other_records: tuple[Record, ...] = ()
    """The records of the chat's requests that left no message in it."""
    session: AgentSession | None = None
    """The chat's last session, if its model is an agent."""
    notices: tuple[Notice, ...] = ()
    calls_prompts: bool = True
    """Whether a line such as `/review` calls a prompt file. In another tool's prompt, the line is that tool's."""
    memo: Memo = field(default_factory=Memo, compare=False)

    @property
    def all_notices(self) -> tuple[Notice, ...]:
        """What came up while reading the settings, the history, the automatic context and the mentions."""
        of_mentions = (notice for reading in self.readings.values() for notice in reading.notices)
        return (*self.notices, *self.history.notices, *self.automatic.notices, *of_mentions)

    @property
    def continued_session(self) -> AgentSession | None:
        """The agent's session in which this turn goes on, if it does."""
        return self.session if self.history.is_in_session else None

    @property
    def too_long(self) -> bool:
        """Whether the chat is over the size limit, in which case nothing was read."""
        return len(self.chat.text) > MAX_CHARACTERS


def resolve(mentions: Iterable[Mention], readings: Mapping[str, Reading]) -> Iterator[tuple[Mention, Reading]]:
    """Yields each real mention with its reading. It skips ordinary text, and an `@` inside a longer mention."""
    end = 0
    for mention in mentions:
        reading = readings.get(mention.typed) or Reading(mention.likeliest.length, "pending")
        if mention.start >= end and reading.state != "text":
            end = mention.start + reading.length
            yield mention, reading
