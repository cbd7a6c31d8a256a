"""Defines the record of a sent turn, in a form that does not depend on any provider.

These fields are a stored format: add new ones with defaults, but never change or remove one.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from ampersat.privacy.fields import FileNames, Local, Verbatim
from ampersat.store.quotes import Quote

State = Literal["sent", "cut", "compressed", "dropped", "denied", "unresolved", "pending"]
Ending = Literal["streaming", "complete", "incomplete"]
LineRange = tuple[int, int]


@dataclass(frozen=True)
class SentAttachment:
    """A SentAttachment is one attachment as the model got it. `text` is its whole envelope.

    `shown` are the lines of the file `path` that it holds. `original` is the text of `lines` before any cut, kept to
    work out what has changed since. `names` are other files that it quotes. `image` is the media type, the data, the
    width and the height.
    """

    label: str
    text: str
    tag: Verbatim[str] = "file"
    style: Verbatim[str] = "inline"
    cut: bool = False
    path: FileNames[str | None] = None
    lines: LineRange | None = None
    total_lines: int | None = None
    shown: tuple[LineRange, ...] = ()
    original: str | None = None
    names: FileNames[tuple[str, ...]] = ()
    image: Verbatim[tuple[str, bytes, int, int] | None] = None
    outlined: tuple[LineRange, ...] = ()
    """The lines of `path` that it describes by a signature or an outline entry, with their numbers."""
    has_diff: bool = False
    """Whether material that is not one file, such as a command's output, contains a unified diff."""
    change_of: str | None = None
    """For the tag `changed`: the label of the earlier attachment whose file has changed."""
    diff: str = ""
    """For the tag `changed`: the hunks that were sent, if any."""

    @property
    def files(self) -> tuple[str, ...]:
        """The relpaths of all the files that it quotes."""
        return (self.path, *self.names) if self.path else self.names

    @property
    def is_whole_file(self) -> bool:
        return self.total_lines is not None and self.lines in (None, (1, self.total_lines))


@dataclass(frozen=True)
class SentMention:
    """A SentMention is what one mention sent. `typed` is its text in the message. An unresolved one has no `parts`."""

    typed: Local[str]
    parts: tuple[SentAttachment, ...] = ()


@dataclass(frozen=True)
class SentCall:
    """A SentCall is a line such as `/review the cart`, with the `text` that was sent for it from the file `path`.

    `text` is None if the line was sent as it is. What the file's own mentions sent is in the SentMention for `typed`.
    """

    typed: Local[str]
    text: str | None = None
    path: FileNames[str | None] = None


@dataclass(frozen=True)
class SentPiece:
    """A SentPiece is one piece of automatic context, with the source that found it and the reason why."""

    source: Verbatim[str]
    why: Local[str]
    sent: SentAttachment
    role: Literal["turn", "included", "instructions", "map"] = "turn"


@dataclass(frozen=True)
class ToolExchange:
    """A ToolExchange is a tool call and its result, with the project files that the result refers to.

    `quotes` are the lines of files that the result shows, and `names` are the other files that it names or draws on.
    `reported` are the files that a helper's report (the result of `explore`) discusses.
    """

    name: Local[str]
    arguments: dict[str, Any]
    result: str
    is_error: bool = False
    quotes: tuple[Quote, ...] = ()
    names: FileNames[tuple[str, ...]] = ()
    reported: FileNames[tuple[str, ...]] = ()

    @property
    def files(self) -> tuple[str, ...]:
        """The relpaths of all the files that the result quotes, names or draws on."""
        return tuple(dict.fromkeys((*(quote.path for quote in self.quotes), *self.names)))


@dataclass(frozen=True)
class Item:
    """An Item is one row of the explain report: something that was sent, cut or left out, and why.

    `path` and `line` say where it starts, if it is from a file. `is_repeat` says that it was dropped only because the
    prompt has its text already.
    """

    source: Verbatim[str]
    label: str
    tokens: int
    state: State
    why: str = ""
    path: FileNames[str | None] = None
    line: int | None = None
    is_repeat: bool = False


@dataclass(frozen=True)
class FailedCommand:
    """A FailedCommand is a command line that ended with an error. `folder` is the absolute path where it ran."""

    command: Local[str]
    folder: Local[str]


@dataclass(frozen=True)
class AgentTurn:
    """An AgentTurn is what an agent reported of a turn. `answer` is what it said after its last tool call.

    Agents differ in whether `usage` covers the turn, its last request or more. `used` of `window` tokens are in the
    session's context, and `cost` is that of the whole session so far.
    """

    answer: Local[str] = ""
    usage: Verbatim[dict[str, int] | None] = None
    used: int = 0
    window: int = 0
    cost: float | None = None
    currency: Local[str] = ""


@dataclass(frozen=True)
class Record:
    """A Record is what one turn sent and received, as far as later turns need it. `id` is in its reply's marker.

    `changes` told the model what had become of files that earlier turns sent. `codemap`, which lists `codemap_files`,
    is reused while the chat's summary key is `codemap_for`. `history` holds a digest of each earlier turn. `tokens`,
    `cached` and `pile` (the tokens by source) describe the first request. `usage` is what the server reported for the
    whole turn.
    """

    id: Verbatim[str]
    created: float
    model: Verbatim[str]
    mentions: tuple[SentMention, ...] = ()
    automatic: tuple[SentPiece, ...] = ()
    changes: tuple[SentAttachment, ...] = ()
    codemap: str | None = None
    codemap_for: Verbatim[str] = ""
    history: Verbatim[tuple[str, ...]] = ()
    exchanges: tuple[ToolExchange, ...] = ()
    reply: Local[str] = ""
    ending: Ending = "streaming"
    tokens: int = 0
    budget: int = 0
    cached: int = 0
    pile: Verbatim[dict[str, int]] = field(default_factory=dict)
    usage: Verbatim[dict[str, int] | None] = None
    price: float | None = None
    codemap_files: FileNames[tuple[str, ...]] = ()
    has_facts: bool = True
    """False for a stored record whose texts come without the fields that describe them. See `released_texts`."""
    roots: Verbatim[tuple[tuple[str, str], ...]] = ()
    """What its relpaths are relative to, as `Project.root_places` gives it. The first release did not store this."""
    failed: FailedCommand | None = None
    """The first failed command whose output the turn mentioned, which the user may run again after a change."""
    unreported: int = 0
    """The number of its requests that `usage` and `price` lack, such as one that broke off or was stopped."""
    stands_alone: bool = False
    """Whether its price counts towards its chat's total even if no message there has its id.

    That is so for a request that gave no text, and for a summary, which may have failed or been discarded.
    """
    given: tuple[SentAttachment, ...] = ()
    """What was attached without a mention, such as piped input."""
    calls: tuple[SentCall, ...] | None = None
    """Each line that could have called a prompt file. It is None from the first release, which called none."""
    agent: AgentTurn | None = None
    """What the model reported if it was an agent. Such a turn has no `usage` or `price`."""

    @property
    def parts(self) -> list[SentAttachment]:
        """Every attachment of the turn."""
        mentioned = (part for mention in self.mentions for part in mention.parts)
        return [*mentioned, *self.given, *self.changes, *(piece.sent for piece in self.automatic)]

    def lines_from_tools(self) -> dict[str, dict[int, str]]:
        """Returns the lines that tool results showed the model, by relpath and one-based line number.

        Of a very long line, the text is only the part that was shown.
        """
        seen: dict[str, dict[int, str]] = {}
        for exchange in self.exchanges:
            rows = exchange.result.split("\n")
            for quote in exchange.quotes:
                seen.setdefault(quote.path, {}).update(quote.lines(rows))
        return seen


@dataclass(frozen=True)
class Details:
    """Details are the parts of a turn's record that only explain needs. `request` is its first request, in parts."""

    items: Local[tuple[Item, ...]]
    notes: Local[tuple[str, ...]]
    request: Verbatim[dict[str, Any]]
