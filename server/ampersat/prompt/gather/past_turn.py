"""Snapshots for going back to an old turn: to answer it again, or to go on with its reply."""

import contextlib
from dataclasses import replace

from ampersat.chat.edits import DRAFT_MARKER
from ampersat.chat.file import Chat, Turn, parse
from ampersat.context.attachment import from_record
from ampersat.context.kind import Reading
from ampersat.context.source import Piece
from ampersat.errors import DeniedError
from ampersat.processes.threads import in_thread
from ampersat.project.project import Project
from ampersat.project.scope import Scope
from ampersat.prompt.gather.gather import Occasion, gather, scope_of
from ampersat.prompt.gather.history import recheck_gate
from ampersat.prompt.snapshot import Automatic, Memo, Snapshot
from ampersat.settings.schema import SOURCES
from ampersat.store.records import Record

GO_ON = "Your reply was cut off. Go on exactly where it stopped, without repeating or introducing anything."


async def to_continue(project: Project, chat: Chat, turn: Turn, occasion: Occasion) -> Snapshot:
    """The chat up to the turn, with that turn's own automatic context."""
    shortened = parse(f"{chat.text[: turn.end]}\n{DRAFT_MARKER}\n{GO_ON}")
    snapshot = await gather(project, shortened, replace(occasion, automatic=False))
    record = snapshot.history.turns[-1].record if snapshot.history.turns else None
    return replace(snapshot, automatic=await in_thread(_recorded, record, scope_of(project, snapshot)))


async def to_retry(project: Project, chat: Chat, turn: Turn, occasion: Occasion) -> Snapshot:
    """The turn's message as the draft, with what its mentions sent then."""
    snapshot = await to_continue(project, chat, turn, occasion)
    if not snapshot.history.turns:
        return snapshot
    *earlier, past = snapshot.history.turns
    found = {
        old.span[0]: Reading(len(old.typed), attachments=tuple(map(from_record, old.parts))) for old in past.mentions
    }
    message = turn.message
    readings = {
        m.typed: found.get(message.body_start + m.start, Reading(0, "text")) for m in message.body.mentions[::-1]
    }
    # What changed after that turn was no part of its context.
    then = (replace(each, mentions=tuple(replace(m, changes=()) for m in each.mentions)) for each in earlier)
    history = replace(snapshot.history, turns=tuple(then), memo=Memo())
    return replace(snapshot, chat=parse(chat.text[: message.end]), words=past.words, readings=readings, history=history)


def _recorded(record: Record | None, scope: Scope) -> Automatic:
    pieces = []
    for piece in record.automatic if record else ():
        with contextlib.suppress(DeniedError):
            attachment = from_record(recheck_gate(piece.sent, scope))
            pieces += [Piece(name, attachment, piece.why, piece.role) for name in SOURCES if name == piece.source]
    return Automatic(tuple(pieces))
