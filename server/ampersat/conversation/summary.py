"""Writes a summary of turns, either with the model or without any."""

import asyncio
import re
import time
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace

from ampersat import tokens
from ampersat.backends.interface import (
    Abandoned,
    Event,
    Finished,
    Reasoning,
    Request,
    RequestMessage,
    Retracted,
    Text,
    Usage,
)
from ampersat.conversation.endings import early_ending
from ampersat.conversation.reply import new_id
from ampersat.conversation.spending import with_spending
from ampersat.conversation.view import ChatView
from ampersat.errors import ModelError, StoreError
from ampersat.notice import Notice
from ampersat.processes.threads import in_thread
from ampersat.progress import Activity, Progress
from ampersat.project.project import Project
from ampersat.prompt.cutting import head_and_tail
from ampersat.prompt.envelope import envelope
from ampersat.prompt.plan import Plan
from ampersat.prompt.snapshot import PastTurn
from ampersat.store import record_store
from ampersat.store.records import Record

MAX_PIECES = 12
_SYSTEM = "You keep notes on a conversation between a programmer and an assistant. Reply with the notes alone."
_INSTRUCTION_TOKENS = 200
_GIST_TOKENS = 30
# A model that writes this many characters for each token that it is allowed, or about four times too much, is stopped.
_MAX_CHARACTERS_PER_TOKEN = 16


@dataclass(frozen=True)
class Summary:
    """A Summary is the text of one, with an id for its marker. If a model was asked, a record has that id."""

    text: str
    id: str = field(default_factory=new_id)


class _CutShortError(ModelError):
    """The model's notes did not come to a good end, so they may lack anything."""


def _attached(past: PastTurn) -> str:
    return ", ".join(dict.fromkeys(part.label for mention in past.mentions for part in mention.parts))


def _answer(past: PastTurn) -> str:
    """Returns a reply without an agent's steps, unless the user has edited the agent's last words."""
    last = past.record.agent.answer.strip() if past.record and past.record.agent else ""
    return last if last and last in past.reply else past.reply


def _shortened(text: str, limit: int) -> str:
    return head_and_tail(text, max(limit - 12, 0)) if tokens.count(text) > limit else text


def without_model(earlier: str, turns: Sequence[PastTurn], allowance: int) -> Summary:
    """Lists the first sentence of each reply after the `earlier` summary, for as many of the latest turns as fit."""
    earlier = _shortened(earlier, allowance // 2)
    left, lines = allowance - tokens.count(earlier) - 30, list[str]()
    for past in reversed(turns):
        opening = re.split(r"(?<=[.!?])\s|```", " ".join(_answer(past)[:2000].split()), maxsplit=1)[0]
        about = f" (about {tokens.head(_attached(past), _GIST_TOKENS)})" if _attached(past) else ""
        line = f"- Reply {past.turn.number}{about}: {tokens.head(opening, _GIST_TOKENS) or '(no prose)'}"
        left -= tokens.count(line) + 1
        if left < 0:
            lines.append(f"- Replies {turns[0].turn.number}-{past.turn.number} are left out.")
            break
        lines.append(line)
    return Summary("\n".join(filter(None, [earlier, *reversed(lines)])))


async def with_model(
    project: Project, view: ChatView, plan: Plan, earlier: str, turns: Sequence[PastTurn], allowance: int, task: str
) -> Summary:
    """Has the model summarise the turns in at most `allowance` tokens, starting from the `earlier` summary.

    If its notes are cut short, the user is told and gets a summary made without it. The requests are always recorded.
    """
    if plan.model.is_agent:
        remedy = "for a fuller one, choose a plain model first"
        view.notify(
            Notice("command", f"{plan.model.id} is an agent, so the summary was made without a model; {remedy}")
        )
        return without_model(earlier, turns, allowance)
    writer = _Writer(project, view, plan, allowance)
    try:
        return Summary(await writer.notes(earlier, turns, task), writer.id)
    except _CutShortError as error:
        view.notify(Notice("command", f"{error}, so the summary was made without a model"))
        return replace(without_model(earlier, turns, allowance), id=writer.id)
    finally:
        await asyncio.shield(writer.record())


class _Writer:
    """A _Writer makes the requests for one summary, and keeps count of what they use."""

    def __init__(self, project: Project, view: ChatView, plan: Plan, allowance: int) -> None:
        self._project, self._view, self._plan, self._allowance = project, view, plan, allowance
        self._usages: list[Usage] = []
        self._is_working = False
        self.id = new_id()

    async def notes(self, earlier: str, turns: Sequence[PastTurn], task: str) -> str:
        """Sends the turns in pieces, each with the notes so far, so that no request exceeds the budget."""
        allowance = self._allowance
        room = max(self._plan.room - allowance - _INSTRUCTION_TOKENS - tokens.count(task), 200)
        pieces = _pieces(turns, room) or [""]
        notes = _shortened(earlier, allowance + (room if not turns else 0))
        asking = f"{task} Keep what matters from the notes so far, if any. Use at most {allowance // 2} words."
        for number, piece in enumerate(pieces):
            words = f"Summarising, part {number + 1} of {len(pieces)}"
            tagged = (("notes_so_far", notes), ("conversation", piece))
            parts = (*(Text(envelope(tag, (), text)) for tag, text in tagged if text), Text(asking))
            progress = Progress(words, number / len(pieces), activity=Activity.SUMMARISING)
            notes = _shortened(await self._ask(RequestMessage("user", parts), progress), allowance)
        return notes

    async def _ask(self, message: RequestMessage, progress: Progress) -> str:
        """Returns the model's text. Thinking counts as output, so the request has the model's whole output limit."""
        model, view = self._plan.model, self._view
        view.progress(progress)
        thinking = replace(progress, message=f"{progress.message}: thinking", activity=Activity.THINKING)
        request = Request(_SYSTEM, (message,), max_output=model.max_output)
        released = await in_thread(self._plan.snapshot.gate.release, request)
        text = ""
        async with aclosing(self._project.models.stream(model, released)) as events:
            async for event in events:
                self._count(event)
                if isinstance(event, Text):
                    text += event.text
                elif isinstance(event, Retracted):
                    text = ""
                elif isinstance(event, Reasoning):
                    view.progress(thinking)
                elif isinstance(event, Progress):
                    view.progress(event)
                elif isinstance(event, Finished) and (early := early_ending(model, event.reason, event.detail)):
                    raise _CutShortError(f"{model.id} {early}")
                if len(text) > self._allowance * _MAX_CHARACTERS_PER_TOKEN:
                    raise _CutShortError(f"{model.id} wrote far more than it was asked to")
        if not text.strip():
            raise ModelError(f"{model.id} wrote an empty summary")
        return text.strip()

    def _count(self, event: Event) -> None:
        """Counts a request from the model's first sign of work, and fills in its usage if the server gives one."""
        if isinstance(event, Text | Reasoning | Finished) and not self._is_working:
            self._usages.append(Usage())
            self._is_working = True
        if isinstance(event, Finished) and event.usage:
            self._usages[-1] = event.usage
        self._is_working &= not isinstance(event, Finished | Abandoned)

    async def record(self) -> None:
        """Records what the requests cost, so that it counts towards the chat's total whatever becomes of the notes."""
        if self._usages and self._view.keeps_records:
            try:
                await in_thread(self._save)
            except StoreError as error:
                self._view.notify(Notice("records", str(error)))

    def _save(self) -> None:
        model, store = self._plan.model, self._project.store
        record = Record(self.id, time.time(), model.id, ending="complete", stands_alone=True)
        record_store.save(store, self._plan.snapshot.gate.release((with_spending(record, model, self._usages), None)))
        if self._view.path:
            record_store.note_chat(store, self._view.path, [self.id])


def _pieces(turns: Sequence[PastTurn], room: int) -> list[str]:
    """Packs whole turns into pieces of `room` tokens. In a very long history they are shortened to fit MAX_PIECES."""
    texts = [
        f"User{f' (attached {attached})' if attached else ''}: {past.words}\n\nAssistant: {past.reply}\n\n"
        for past, attached in zip(turns, map(_attached, turns), strict=True)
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
