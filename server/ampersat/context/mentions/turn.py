"""Reads `@?3`: the third turn back in this chat, in full, even if a summary has replaced it in the history.

This is a short example of a kind of mention. `_read` turns a mention into attachments, `_complete` fills the popup,
and `KIND` gives both to the rest of the program.
"""

import re

from ampersat.chat.file import Turn
from ampersat.chat.mentions import Mention
from ampersat.context.attachment import Attachment, AttachmentPart
from ampersat.context.kind import Completion, Kind, Reading, unresolved
from ampersat.errors import StoreError
from ampersat.notice import Fix, Notice
from ampersat.project.scope import Scope
from ampersat.store.records import SentAttachment
from ampersat.wording import counted, shortened

_TARGET = re.compile(r"[0-9]{1,9}|last")


def _read(mention: Mention, scope: Scope) -> Reading:
    """Finds the turn that a mention names. A mistake gives an unresolved reading, with a quick fix if there is one."""
    # A mention may run into punctuation, as in "see @?2.", so it has several candidates, longest first.
    candidate = next((each for each in mention.candidates() if _TARGET.fullmatch(each.target)), None)
    if candidate is None:
        advice = "a turn is named by how far back it is: @?1 is the latest"
        return unresolved(mention.likeliest.length, advice, Fix("Change to @?1", "@?1"))
    turns = scope.chat.turns
    if not turns:
        return unresolved(candidate.length, "this chat has no earlier turn; remove the mention")
    back = 1 if candidate.target == "last" else int(candidate.target)
    if not 0 < back <= len(turns):
        nearest = f"@?{len(turns) if back else 1}"
        cause = f"this chat has {counted(len(turns), 'earlier turn')}, so there is no @?{back}; @?1 is the latest"
        return unresolved(candidate.length, cause, Fix(f"Change to {nearest}", nearest))
    return _attach(turns[-back], candidate.length, scope)


def _attach(turn: Turn, length: int, scope: Scope) -> Reading:
    """Attaches a turn's messages and what its mentions sent, except for files that have been denied since."""
    label = f"turn {turn.number}"
    said = scope.gate.screen(_transcript(turn))
    parts = [AttachmentPart(label, said.text)]
    notices, names = list[Notice](), list(map(scope.workspace.roots.relpath, said.files))
    for sent in _sent_attachments(turn, scope):
        if denied := scope.gate.denied_among(sent.files):
            notices += (Notice("denied", message) for message in denied.values())
        else:
            parts.append(AttachmentPart(sent.path or sent.label, f"\n{sent.text}\n"))
            names += sent.files
    text = "".join(part.text for part in parts)
    attachment = Attachment(
        "turn", label, text, (("number", str(turn.number)),), parts=tuple(parts), names=tuple(names)
    )
    return Reading(length, attachments=(attachment,), notices=tuple(notices), about=_about(turn))


def _sent_attachments(turn: Turn, scope: Scope) -> list[SentAttachment]:
    """Returns what the turn's mentions sent at the time, except images."""
    try:
        records = scope.project.records([turn.reply.id] if turn.reply and turn.reply.id else [])
    except StoreError:
        # Reading the history meets the same error, and reports it.
        return []
    mentions = (mention for record in records.values() for mention in record.mentions)
    return [sent for mention in mentions for sent in mention.parts if not sent.image]


def _transcript(turn: Turn) -> str:
    reply = f"Assistant:\n{turn.reply.body.text}" if turn.reply and turn.reply.body.text else "[no reply]"
    return f"User:\n{turn.message.body.words}\n\n{reply}\n"


def _complete(typed: str, scope: Scope, limit: int) -> list[Completion]:
    """Offers the turns, latest first. `typed` follows `@?`, and is the start of a number or part of a question."""
    return [
        Completion(f"@?{back}", _about(turn))
        for back, turn in enumerate(reversed(scope.chat.turns), 1)
        if (str(back).startswith(typed) if typed.isdigit() else typed.lower() in turn.message.body.words.lower())
    ][:limit]


def _about(turn: Turn) -> str:
    """Describes a turn in one line, for the hover and the popup."""
    return f"turn {turn.number}: {shortened(turn.message.body.words)}"


KIND = Kind(help="An earlier turn in full, counted back", read=_read, complete=_complete)
