"""Builds the Plan, which says what a draft would send. Diagnostics, hints, hover, explain and send all read it."""

import bisect
import functools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ampersat import tokens
from ampersat.backends.interface import Model
from ampersat.chat.file import Chat
from ampersat.chat.mentions import Mention
from ampersat.context.kind import Reading
from ampersat.context.prompts.call import Call, name_of
from ampersat.errors import RefusedError
from ampersat.notice import Notice, Span
from ampersat.prompt.budget.fit import Fit, fit
from ampersat.prompt.budget.fitted import Fitted
from ampersat.prompt.budget.stages import FittedTurn
from ampersat.prompt.calls import calls_in, mentions_of
from ampersat.prompt.snapshot import OldMention, Snapshot, resolve
from ampersat.store.records import State

_TOOL_RESULT_TOKENS = 2000


@dataclass(frozen=True)
class DraftMention:
    """One mention in the draft, with what it sends after fitting.

    `parts` is empty if the mention did not resolve, or if an earlier mention already sends the same.

    A line that calls a prompt file is one too. Its `span` covers only the name, and its `parts` are those of the file's
    `own` mentions, whose spans are within `Call.written`.
    """

    span: Span
    typed: str
    sigil: str
    reading: Reading
    parts: tuple[Fitted, ...]
    own: tuple["DraftMention", ...] = ()

    @property
    def prompt(self) -> str:
        """For a call, the text that stands in its line's place. It is sent among the draft's words."""
        return self.reading.text if isinstance(self.reading, Call) else ""

    @property
    def state(self) -> State:
        if self.reading.state not in ("read", "text"):
            return self.reading.state
        states = {part.state for part in self.parts}
        states |= {"sent"} if self.prompt or not states else set()
        return states.pop() if len(states) == 1 else "cut"

    @property
    def raw_tokens(self) -> int:
        return tokens.count(self.prompt) + sum(part.tokens for part in self.parts)

    @property
    def full_tokens(self) -> int:
        """What `raw_tokens` would be if nothing were cut."""
        return tokens.count(self.prompt) + sum(part.full for part in self.parts)


@dataclass(frozen=True)
class Plan:
    """A Snapshot fitted to its budget: exactly what the draft would send.

    There are two units. Raw tokens are o200k counts, which `fit` and `room` use. `budget`, `ceiling` and `tokens` are
    in the model's own tokens, and `scaled` converts raw tokens to those.
    """

    snapshot: Snapshot
    budget: int
    """The most tokens that the turn's first request may have."""
    ceiling: int
    """The most tokens that a later request of the turn may have, once tool results are added."""
    room: int
    """The budget in raw tokens."""
    fit: Fit
    mentions: tuple[DraftMention, ...]
    given: tuple[Fitted, ...]
    """The attachments that have no mention, such as piped input."""

    @property
    def chat(self) -> Chat:
        return self.snapshot.chat

    @property
    def model(self) -> Model:
        return self.snapshot.model

    @property
    def tokens(self) -> int:
        return self.scaled(self.fit.tokens)

    def scaled(self, raw: int) -> int:
        """Converts raw tokens to the model's tokens."""
        return math.floor(raw * self.model.scale)

    def amount(self, raw: int) -> str:
        """Formats raw tokens as the model's tokens for display, with a `~` if that is an estimate."""
        return ("" if self.model.exact else "~") + tokens.brief(self.scaled(raw))

    @functools.cached_property
    def over_budget(self) -> str | None:
        """The message that refuses the turn because of its size, or None if it can be sent."""
        if self.fit.tokens > self.room:
            pinned = sum(fitted.tokens for fitted in self.fit.history.turns if fitted.past.turn.pinned)
            shares = {"the draft's words": self.fit.words, "pinned turns": pinned}
            shares["earlier turns"] = self.fit.history.tokens - pinned
            shares["instructions and tools"] = self.fit.tokens - sum(shares.values())
            parts = ", ".join(f"{name} {self.scaled(size):,}" for name, size in shares.items() if size)
            return (
                f"what must stay takes {self.tokens:,} tokens ({parts}) and the budget is {self.budget:,}; "
                f"shorten the draft, {'unpin a turn, ' if pinned else ''}start a new chat or choose a larger model"
            )
        if self.fit.shrinks and self.chat.draft.body.command("no-compact"):
            return (
                f"this turn needs {self.scaled(self.fit.unshrunk):,} tokens, the budget is {self.budget:,}, "
                "and /no-compact forbids shrinking it; remove that line or mention less"
            )
        return None

    def mention_at(self, offset: int) -> DraftMention | None:
        return next((mention for mention in self.mentions if mention.span[0] <= offset <= mention.span[1]), None)

    def turns_in(self, start: int, end: int) -> tuple[FittedTurn, ...]:
        """Returns the earlier turns that overlap the chat's text between two offsets."""
        turns = self.fit.history.turns
        first = bisect.bisect_right(turns, start, key=lambda fitted: fitted.past.turn.end)
        return turns[first : bisect.bisect_right(turns, end, key=lambda fitted: fitted.past.turn.message.start)]

    def old_mentions_in(self, start: int, end: int) -> Iterator[tuple[FittedTurn, OldMention]]:
        """Yields the mentions of earlier turns that overlap the text between two offsets, each with its turn."""
        for fitted in self.turns_in(start, end):
            yield from ((fitted, old) for old in fitted.past.mentions if old.span[0] <= end and start <= old.span[1])


def plan(snapshot: Snapshot, budget: int | None = None) -> Plan:
    """Fits a Snapshot to its budget, which by default follows from the model's window. It reads nothing."""
    model, draft = snapshot.model, snapshot.chat.draft
    ceiling = min(model.window - model.max_output, snapshot.settings.budget or model.window)
    budget = budget or min(model.window * 7 // 10, ceiling)
    spare_for_tools = max(0, min(_TOOL_RESULT_TOKENS, budget // 8) - (ceiling - budget)) if snapshot.tools else 0
    readings = snapshot.readings
    resolved = list(resolve(draft.body.mentions, readings))
    calls = [(line, call, list(mentions_of(call, readings))) for line, call in calls_in(draft.body, readings)]
    in_order = (*resolved, *(each for _, _, own in calls for each in own))
    groups = [reading.attachments for reading in (*(reading for _, reading in in_order), *snapshot.given)]
    room = math.floor(budget / model.scale)
    fitted = fit(snapshot, groups, room, spare_for_tools)
    parts = iter(fitted.mentions)

    def placed(mention: Mention, reading: Reading, base: int = 0) -> DraftMention:
        span = base + mention.start, base + mention.start + reading.length
        return DraftMention(span, mention.typed[: reading.length], mention.sigil, reading, next(parts))

    mentions = [placed(*each, draft.body_start) for each in resolved]
    for line, call, own in calls:
        span = draft.span(line.start, line.start + call.length)
        mentions.append(_draft_call(span, line, call, tuple(placed(*each) for each in own)))
    given = tuple(part for group in parts for part in group)
    return Plan(snapshot, budget, ceiling, room, fitted, tuple(mentions), given)


def _draft_call(span: Span, line: Mention, call: Reading, own: tuple[DraftMention, ...]) -> DraftMention:
    """Returns a call as one mention, which has the attachments and the notices of all the mentions in its file."""
    attachments = tuple(attachment for mention in own for attachment in mention.reading.attachments)
    notices = (replace(n, message=f"in {name_of(line)}, {n.message}") for m in own for n in m.reading.notices)
    reading = replace(call, attachments=attachments, notices=(*call.notices, *dict.fromkeys(notices)))
    return DraftMention(span, line.typed, line.sigil, reading, tuple(part for m in own for part in m.parts), own)


def checked_plan(snapshot: Snapshot) -> Plan:
    """Like `plan`, but raises RefusedError if the settings, the redaction hook or the chat's format forbid going on."""
    refuse_errors((*snapshot.chat.faults(), *snapshot.all_notices))
    return plan(snapshot)


def refuse_errors(notices: Iterable[Notice]) -> None:
    """Raises RefusedError for the first notice that is an error."""
    for notice in notices:
        if notice.severity == "error":
            raise RefusedError(notice.message)
