"""Writes a summary of turns, either with the model or without any."""

import re
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass

from ampersat import tokens
from ampersat.backends.client import ModelClient
from ampersat.backends.interface import Finished, Request, RequestMessage, Text, Usage
from ampersat.backends.models.prices import price
from ampersat.errors import ModelError
from ampersat.processes.threads import in_thread
from ampersat.progress import Activity, Progress
from ampersat.prompt.cutting import head_and_tail
from ampersat.prompt.envelope import envelope
from ampersat.prompt.plan import Plan
from ampersat.prompt.snapshot import PastTurn

MAX_PIECES = 12
_SYSTEM = "You keep notes on a conversation between a programmer and an assistant. Reply with the notes alone."
_INSTRUCTION_TOKENS = 200
_GIST_TOKENS = 30


@dataclass(frozen=True)
class Summary:
    """A Summary is the text of one, with the tokens and the money that writing it took. None means unknown."""

    text: str
    usage: Usage | None = None
    price: float | None = 0.0


def _attached(past: PastTurn) -> str:
    return ", ".join(dict.fromkeys(part.label for mention in past.mentions for part in mention.parts))


def _shortened(text: str, limit: int) -> str:
    return head_and_tail(text, max(limit - 12, 0)) if tokens.count(text) > limit else text


def without_model(earlier: str, turns: Sequence[PastTurn], allowance: int) -> Summary:
    """Lists the first sentence of each reply after the `earlier` summary, for as many of the latest turns as fit."""
    earlier = _shortened(earlier, allowance // 2)
    left, lines = allowance - tokens.count(earlier) - 30, list[str]()
    for past in reversed(turns):
        opening = re.split(r"(?<=[.!?])\s|```", " ".join(past.reply[:2000].split()), maxsplit=1)[0]
        about = f" (about {tokens.head(_attached(past), _GIST_TOKENS)})" if past.mentions else ""
        line = f"- Reply {past.turn.number}{about}: {tokens.head(opening, _GIST_TOKENS) or '(no prose)'}"
        left -= tokens.count(line) + 1
        if left < 0:
            lines.append(f"- Replies {turns[0].turn.number}-{past.turn.number} are left out.")
            break
        lines.append(line)
    return Summary("\n".join(filter(None, [earlier, *reversed(lines)])))


async def with_model(
    models: ModelClient,
    plan: Plan,
    earlier: str,
    turns: Sequence[PastTurn],
    allowance: int,
    task: str,
    progress: Callable[[Progress], None],
) -> Summary:
    """Has the model summarise the turns in at most `allowance` tokens, starting from the `earlier` summary.

    The turns are sent in pieces, each with the notes so far, so that no request exceeds the budget.
    """
    room = max(plan.room - allowance - _INSTRUCTION_TOKENS - tokens.count(task), 200)
    pieces = _pieces(turns, room) or [""]
    notes, usages = _shortened(earlier, allowance + (room if not turns else 0)), []
    for number, piece in enumerate(pieces):
        progress(
            Progress(
                f"Summarising, part {number + 1} of {len(pieces)}", number / len(pieces), activity=Activity.SUMMARISING
            )
        )
        blocks = [envelope(tag, (), text) for tag, text in (("notes_so_far", notes), ("conversation", piece)) if text]
        asking = f"{task} Keep what matters from the notes so far, if any. Use at most {allowance // 2} words."
        message = RequestMessage("user", tuple(map(Text, [*blocks, asking])))
        # Reasoning counts as output, so the limit is wider than the notes may be.
        limit = min(plan.model.max_output, plan.scaled(allowance) * (1 if plan.model.window < 16_000 else 4))
        request = await in_thread(plan.snapshot.gate.release, Request(_SYSTEM, (message,), max_output=limit))
        text = ""
        async with aclosing(models.stream(plan.model, request)) as events:
            async for event in events:
                if isinstance(event, Text):
                    text += event.text
                elif isinstance(event, Progress):
                    progress(event)
                elif isinstance(event, Finished):
                    usages.append(event.usage)
        if not text.strip():
            raise ModelError(f"{plan.model.id} wrote an empty summary")
        notes = _shortened(text.strip(), allowance)
    known = [usage for usage in usages if usage]
    prices = [price(plan.model, usage) for usage in known]
    total = sum(filter(None, prices)) if prices and None not in prices else None
    return Summary(notes, sum(known, Usage()) if known else None, total)


def _pieces(turns: Sequence[PastTurn], room: int) -> list[str]:
    """Packs whole turns into pieces of `room` tokens. In a very long history they are shortened to fit MAX_PIECES."""
    texts = [
        f"User{f' (attached {_attached(past)})' if past.mentions else ''}: {past.words}\n\nAssistant: {past.reply}\n\n"
        for past in turns
    ]
    most = room
    while True:
        pieces, size = list[str](), room
        for text in (_shortened(text, most) for text in texts):
            if size + tokens.count(text) > room or not pieces:
                pieces, size = [*pieces, ""], 0
            pieces[-1] += text
            size += tokens.count(text)
        if len(pieces) <= MAX_PIECES or most < 40:
            return pieces[-MAX_PIECES:]
        most = min(most, max(map(tokens.count, texts))) * 2 // 3
