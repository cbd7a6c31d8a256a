"""Reads back what an earlier turn sent, so that it can be sent again by Retry or Continue."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from ampersat.chat.edits import DRAFT_MARKER
from ampersat.chat.file import Chat, Turn, parse
from ampersat.context.attachment import from_record
from ampersat.context.kind import Reading
from ampersat.context.source import Piece
from ampersat.errors import DeniedError, RefusedError, StoreError
from ampersat.project.scope import Scope
from ampersat.prompt.gather.history import if_still_allowed, past_mentions, replayed
from ampersat.prompt.gather.past_calls import recorded_calls
from ampersat.prompt.snapshot import Automatic
from ampersat.settings.sources import SOURCE_NAMES, SOURCES
from ampersat.store.records import Record, SentAttachment

GO_ON = "Your reply was cut off. Go on exactly where it stopped, without repeating or introducing anything."
_FRONT_SOURCES = tuple(source.name for source in SOURCES if source.before_history)


@dataclass(frozen=True)
class Resend:
    """A Resend asks to answer turn `number` again, or to continue its reply, instead of sending the draft."""

    action: Literal["retry", "continue"]
    number: int

    def turn_in(self, chat: Chat) -> Turn:
        """Returns the turn. Raises RefusedError if it is gone or has lost its reply."""
        turn = next((turn for turn in chat.all_turns if turn.number == self.number and turn.reply), None)
        if not turn:
            raise RefusedError(f"turn {self.number} no longer has a reply; choose the action again")
        return turn

    def asks_again(self, turn: Turn) -> bool:
        """Whether the turn's own message is sent. A reply that has no text yet cannot be gone on with."""
        return self.action == "retry" or not (turn.reply and turn.reply.body.text)

    def as_draft(self, chat: Chat) -> Chat:
        """Returns the chat up to the turn. Its draft is the turn's own message, or a request to go on."""
        turn = self.turn_in(chat)
        if self.asks_again(turn):
            return parse(chat.text[: turn.message.end])
        return parse(f"{chat.text[: turn.end]}\n{DRAFT_MARKER}\n{GO_ON}")


@dataclass(frozen=True)
class Recorded:
    """Recorded holds the parts of a Snapshot that come from a turn's record. Whatever is absent is read afresh.

    `changes` are the diffs that the turn carried for files which had changed since an earlier turn sent them.
    """

    readings: Mapping[str, Reading] = field(default_factory=dict)
    automatic: Automatic = field(default_factory=Automatic)
    changes: tuple[SentAttachment, ...] | None = None
    sources_to_ask: tuple[str, ...] | None = None
    """The sources that add to `automatic`. None is all of them."""


def read_recorded(resend: Resend, chat: Chat, scope: Scope) -> Recorded:
    """Returns what the turn sent, without the files that have since been denied.

    Both actions reuse the turn's automatic context. A retry also reuses its mentions, prompt files and diffs, because
    what changed after the turn was no part of its context.
    """
    turn = resend.turn_in(chat)
    record = _record_of(turn, scope)
    if not record and turn.reply and not turn.reply.body.text:
        return Recorded()
    # An agent is not sent the instructions and the map that it has, so those of a turn do not suit another model.
    afresh = _FRONT_SOURCES if scope.model.is_agent or (record and record.agent) else ()
    # A newer Ampersat may have recorded a source that this one does not have.
    pieces = [
        Piece(piece.source, from_record(sent), piece.why, piece.role)
        for piece in (record.automatic if record else ())
        if piece.source in SOURCE_NAMES and piece.source not in afresh and (sent := _if_allowed(piece.sent, scope))
    ]
    if not resend.asks_again(turn):
        return Recorded(automatic=Automatic(tuple(pieces)), sources_to_ask=afresh)
    by_start = {
        old.span[0] - turn.message.body_start: Reading(len(old.typed), attachments=tuple(map(from_record, old.parts)))
        for old in past_mentions(turn, record, scope)
    }
    readings = {m.typed: by_start.get(m.start, Reading(0, "text")) for m in reversed(turn.message.body.mentions)}
    for line, call, parts in recorded_calls(turn, record, scope) if record else ():
        attachments = tuple(map(from_record, replayed(line.typed, parts, scope).parts))
        readings.setdefault(line.typed, replace(call, attachments=attachments))
    changes = tuple(filter(None, (_if_allowed(change, scope) for change in record.changes))) if record else ()
    return Recorded(readings, Automatic(tuple(pieces)), changes, afresh)


def _record_of(turn: Turn, scope: Scope) -> Record | None:
    """Returns the turn's record, if any. A store that cannot be read is reported when the new reply is saved."""
    with contextlib.suppress(StoreError):
        if turn.reply and turn.reply.id:
            return scope.project.records([turn.reply.id]).get(turn.reply.id)
    return None


def _if_allowed(sent: SentAttachment, scope: Scope) -> SentAttachment | None:
    try:
        return if_still_allowed(sent, scope)
    except DeniedError:
        return None
