"""`@?3`: the third turn back, in full, even if a summary stands for it."""

import re

from ampersat.chat.file import Turn
from ampersat.chat.mentions import Mention
from ampersat.context.attachment import Attachment
from ampersat.context.kind import Kind, Offer, Reading, unresolved
from ampersat.context.scope import Scope
from ampersat.context.wording import counted, shortened
from ampersat.notice import Fix


def _read(mention: Mention, scope: Scope) -> Reading:
    turns = scope.chat.turns
    typed = next((c for c in mention.candidates() if re.fullmatch(r"[0-9]{1,9}|last", c.target)), None)
    if typed is None:
        if not re.search(r"\w", mention.rest):
            return Reading(len(mention.typed), "text")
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
    attachment = Attachment("turn", f"turn {turn.number}", _text(turn), (("number", str(turn.number)),))
    return Reading(typed.length, attachments=(attachment,), about=_about(turn))


def _text(turn: Turn) -> str:
    reply = f"Assistant:\n{turn.reply.body.text}" if turn.reply and turn.reply.body.text else "[no reply]"
    return f"User:\n{turn.message.body.words}\n\n{reply}\n"


def _offers(typed: str, scope: Scope, limit: int) -> list[Offer]:
    """A turn is also found by a word of its question."""
    return [
        Offer(f"@?{back}", _about(turn))
        for back, turn in enumerate(reversed(scope.chat.turns), 1)
        if (str(back).startswith(typed) if typed.isdigit() else typed.lower() in turn.message.body.words.lower())
    ][:limit]


def _about(turn: Turn) -> str:
    return f"turn {turn.number}: {shortened(turn.message.body.words)}"


KIND = Kind("?", "turn", "an earlier turn in full, counted back", _read, _offers)
