"""Works out what the lines of an earlier turn that call prompt files send now: as a rule, what they first sent."""

from collections.abc import Iterator
from dataclasses import replace

from ampersat.chat.body import CALL
from ampersat.chat.file import Turn
from ampersat.chat.mentions import Mention
from ampersat.context.kind import Location, Reading
from ampersat.context.prompts.call import Call, file_called, name_of, read_call
from ampersat.notice import Notice
from ampersat.project.scope import Scope
from ampersat.store.records import Record, SentAttachment

PastCall = tuple[Mention, Reading, tuple[SentAttachment, ...]]
"""A line, its reading, and what the prompt's mentions sent. The attachments have not been checked against the gate."""


def recorded_calls(turn: Turn, record: Record, scope: Scope) -> Iterator[PastCall]:
    """Yields the lines that are as the turn sent them. A line that was text then stays text, whatever files exist."""
    mask = scope.gate.mask
    calls = {mask(call.typed): call for call in record.calls or ()}
    parts = {mask(sent.typed): sent.parts for sent in reversed(record.mentions)}
    for line in turn.message.body.calls:
        name, call = name_of(line), calls.get(mask(line.typed))
        if record.calls is None or (call and call.text is None):
            yield line, Reading(len(name), "text"), ()
        elif call and call.text is not None:
            if denied := scope.gate.denied_among([call.path] if call.path else []):
                notices = tuple(Notice("denied", message) for message in denied.values())
                yield line, Reading(len(name), "denied", notices=notices), ()
                continue
            location = Location(scope.workspace.roots.path(call.path)) if call.path else _location_today(line, scope)
            reading = Call(len(name), location=location, text=call.text, path=call.path)
            yield line, reading, parts.pop(mask(line.typed), ())


def past_calls(turn: Turn, record: Record | None, scope: Scope) -> Iterator[PastCall]:
    """Yields each line that names a prompt file, as the history replays it.

    A line that was edited after it was sent gets the file's present text, and keeps what that file's mentions sent.
    """
    body = turn.message.body
    if not body.calls:
        return
    recorded = {each[0].start: each for each in recorded_calls(turn, record, scope)} if record else {}
    unedited = {scope.gate.mask(line.typed) for line, _, _ in recorded.values()}
    edited = (sent for sent in (record.mentions if record else ()) if sent.typed not in unedited)
    spare = {sent.typed.split()[0]: sent.parts for sent in edited if sent.typed.startswith(CALL)}
    for line in body.calls:
        name = name_of(line)
        if each := recorded.get(line.start):
            if each[1].state != "text":
                yield each
        elif record and isinstance(call := read_call(line, body, scope, has_input=bool(record.given)), Call):
            message = f"this line was edited after it was sent, so it gets the text that {name} has today"
            notice = Notice("no-record", message, "info")
            yield line, replace(call, notices=(notice,)), spare.pop(name, ())
        elif not record and (location := _location_today(line, scope)):
            # Without a record, a call cannot be told from a line that was text when it was sent.
            message = f"there is no record that {name} called a prompt file here, so it is sent as plain text"
            notice = Notice("no-record", message, "info")
            yield line, Reading(len(name), "unresolved", notices=(notice,), location=location), ()


def _location_today(line: Mention, scope: Scope) -> Location | None:
    file = file_called(line, scope)
    return Location(file.path) if file else None
