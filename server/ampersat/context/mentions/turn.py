"""`@?3`: the third turn back, in full, even if a summary stands for it."""

import re

from ampersat.chat.file import Turn
from ampersat.chat.mentions import Mention
from ampersat.context.attachment import Attachment, AttachmentPart
from ampersat.context.kind import Completion, Kind, Reading, unresolved
from ampersat.errors import DeniedError, StoreError
from ampersat.notice import Fix, Notice
from ampersat.project.scope import Scope
from ampersat.store import record_store
from ampersat.store.records import SentAttachment
from ampersat.wording import counted, shortened


def _read(mention: Mention, scope: Scope) -> Reading:
    turns = scope.chat.turns
    typed = next((c for c in mention.candidates() if re.fullmatch(r"[0-9]{1,9}|last", c.target)), None)
    if typed is None:
        advice = "a turn is named by how far back it is: @?1 is the latest"
        return unresolved(mention.likeliest.length, advice, Fix("Change to @?1", "@?1"))
    back = 1 if typed.target == "last" else int(typed.target)
    if not turns:
        return unresolved(typed.length, "this chat has no earlier turn; remove the mention")
    if not 0 < back <= len(turns):
        nearest = f"@?{len(turns) if back else 1}"
        cause = f"this chat has {counted(len(turns), 'earlier turn')}, so there is no @?{back}; @?1 is the latest"
        return unresolved(typed.length, cause, Fix(f"Change to {nearest}", nearest))
    turn = turns[-back]
    parts, notices = [AttachmentPart(f"turn {turn.number}", _text(turn))], []
    for sent in _attached(turn, scope):
        try:
            for relpath in filter(None, (sent.path, *sent.names)):
                scope.workspace.gate.check(scope.workspace.roots.path(relpath))
        except DeniedError as error:
            notices.append(Notice("denied", str(error)))
        else:
            # Parts' names pass the gate again at each replay, so the files of a diff are named too.
            parts += [
                AttachmentPart(sent.path or sent.label, f"\n{sent.text}\n"),
                *(AttachmentPart(name, "") for name in sent.names),
            ]
    text, number = "".join(part.text for part in parts), str(turn.number)
    attachment = Attachment("turn", f"turn {number}", text, (("number", number),), parts=tuple(parts))
    return Reading(typed.length, attachments=(attachment,), notices=tuple(notices), about=_about(turn))


def _attached(turn: Turn, scope: Scope) -> list[SentAttachment]:
    """What the turn's mentions sent at the time. A store that cannot be read is reported with the history."""
    try:
        records = record_store.load(scope.project.store, [turn.reply.id] if turn.reply and turn.reply.id else [])
    except StoreError:
        return []
    return [sent for record in records.values() for m in record.mentions for sent in m.parts if not sent.image]


def _text(turn: Turn) -> str:
    reply = f"Assistant:\n{turn.reply.body.text}" if turn.reply and turn.reply.body.text else "[no reply]"
    return f"User:\n{turn.message.body.words}\n\n{reply}\n"


def _complete(typed: str, scope: Scope, limit: int) -> list[Completion]:
    """A turn is also found by a word of its question."""
    return [
        Completion(f"@?{back}", _about(turn))
        for back, turn in enumerate(reversed(scope.chat.turns), 1)
        if (str(back).startswith(typed) if typed.isdigit() else typed.lower() in turn.message.body.words.lower())
    ][:limit]


def _about(turn: Turn) -> str:
    return f"turn {turn.number}: {shortened(turn.message.body.words)}"


KIND = Kind("An earlier turn in full, counted back", _read, _complete)
