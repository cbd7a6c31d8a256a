"""Shows a turn's events in the view as they arrive, and builds and saves the turn's record."""

import asyncio
import time
from dataclasses import dataclass, replace

from ampersat.backends.interface import Image, Reasoning, Request, Retracted, Text
from ampersat.backends.models.calibration import record_counts
from ampersat.chat import edits
from ampersat.context.mentions.terminal import CommandOutput
from ampersat.conversation.reply import Reply
from ampersat.conversation.spending import with_spending
from ampersat.conversation.tool_loop.loop import TurnEvent
from ampersat.conversation.transcript import Transcript
from ampersat.conversation.view import ChatView
from ampersat.errors import HookError, PatternError, StoreError
from ampersat.notice import Notice, Span
from ampersat.privacy.gate import Released
from ampersat.processes.threads import in_thread
from ampersat.progress import Activity, Progress
from ampersat.project.project import Project
from ampersat.project.pruning import prune_daily
from ampersat.prompt.calls import sent_calls
from ampersat.prompt.explain import report
from ampersat.prompt.explain.items import by_source, items
from ampersat.prompt.explain.notices import turn_digest
from ampersat.prompt.gather.automatic import summary_key
from ampersat.prompt.plan import Plan
from ampersat.store import record_store
from ampersat.store.records import Ending, Record, SentMention, SentPiece

_SAVE_EVERY_SECONDS = 2


@dataclass(frozen=True)
class ActivityLine(Text):
    """Text that Ampersat adds to an agent's reply, to say what it does. `line` says the same without Markdown."""

    line: str = ""


class TurnRecorder:
    """A TurnRecorder follows one turn. It saves the record every few seconds, so that a crash loses little text.

    If the store fails, the user gets a warning and the reply goes on. A continued reply adds to its earlier record.
    """

    def __init__(
        self,
        project: Project,
        view: ChatView,
        plan: Plan,
        request: Released[Request],
        reply: Reply,
        transcript: Transcript,
    ) -> None:
        self._project, self._view = project, view
        self.plan, self.request, self.reply = plan, request, reply
        self._transcript = transcript
        self._reasoning_characters = 0
        self.has_text = False
        self._earlier = plan.snapshot.history.records.get(reply.id)
        self.record = self._earlier or Record(reply.id, time.time(), plan.model.id, roots=project.root_places)
        self._first_text: list[str] = []
        # The parts of the reply's text that were shown, and then turned out to be thinking.
        self._retracted: list[Span] = []
        self._saved_at = 0.0
        self._described = self._earlier is not None or bool(reply.text)
        self._skips_store = not view.keeps_records
        self._saving: asyncio.Task[None] | None = None

    async def on_event(self, event: TurnEvent) -> None:
        """Shows an event of the turn in the view."""
        if isinstance(event, Text):
            await self._on_text(event.text, event.line if isinstance(event, ActivityLine) else None)
        elif isinstance(event, Reasoning):
            self._reasoning_characters += len(event.text)
            amount = f" ({self._reasoning_characters:,} characters)" if self._reasoning_characters else ""
            self._view.progress(Progress(f"Thinking{amount}", activity=Activity.THINKING))
        elif isinstance(event, Retracted) and self.has_text:
            start = len(self.reply.text) - event.characters
            await self._on_text("\n\n")
            self._retracted.append((start, len(self.reply.text)))
        elif isinstance(event, Progress):
            self._view.progress(event)
        elif isinstance(event, Notice):
            self._view.notify(event)

    async def _on_text(self, delta: str, activity: str | None = None) -> None:
        """Adds text to the reply. Leading white space is held back until real text follows."""
        if not self.has_text:
            self._first_text.append(delta)
            if not delta.strip():
                return
            delta = _joined(self.reply.text, "".join(self._first_text), self._earlier)
            self.has_text = True
        self.reply.text += delta
        self._view.progress(None)
        try:
            if time.monotonic() > self._saved_at + _SAVE_EVERY_SECONDS:
                await self.save("streaming")
        finally:
            if activity is None:
                self._view.on_text(self.reply, delta)
            else:
                self._view.on_activity(self.reply, activity)

    def _said(self) -> str:
        """Returns the reply's text without what was retracted."""
        text = self.reply.text
        for start, end in reversed(self._retracted):
            text = text[:start] + text[end:]
        return text

    async def remove_retracted(self) -> None:
        """Takes the retracted text out of the finished reply. While it streams, a reply only ever grows."""
        if self._retracted:
            shown, said = self.reply.written, self._said()
            await self._view.change(
                lambda chat: edits.rewrite_reply(chat, self.reply.id, shown, edits.as_written(said))
            )
            self.reply.text, self.has_text, self._retracted = said if said.strip() else "", bool(said.strip()), []
            self._view.notify(Notice("thinking", "the text before </think> was thinking, and is left out", "info"))

    async def save(self, ending: Ending) -> None:
        """Saves the record as it stands. A save that Stop interrupts still finishes before the next one begins."""
        if self._saving:
            await asyncio.shield(self._saving)
        self._saving = asyncio.create_task(self._save(ending))
        await asyncio.shield(self._saving)
        self._saved_at = time.monotonic()

    async def _save(self, ending: Ending) -> None:
        try:
            await in_thread(self._write, ending, self._said())
        except (StoreError, HookError, PatternError) as error:
            self._skips_store = True
            self._view.notify(Notice("records", f"this turn has no record: {error}"))

    def _write(self, ending: Ending, text: str) -> None:
        plan, earlier = self.plan, self._earlier
        details = None
        if not self._described:
            self._described = True
            self.record = _describe(self.record, plan)
            details = None if self._skips_store else report.details(plan, self.request)
        usages = self._transcript.usages
        self.record = replace(
            with_spending(self.record, plan.model, usages, earlier),
            exchanges=(*(earlier.exchanges if earlier else ()), *self._transcript.exchanges),
            reply=text,
            agent=self._transcript.agent,
            ending=ending,
            cached=earlier.cached if earlier else next((usage.cached for usage in usages if usage.input), 0),
            stands_alone=not text.strip(),
        )
        if not self._skips_store:
            released = self._project.workspace.gate.release((self.record, details))
            record_store.save(self._project.store, released)
            self.record = released.value[0]

    async def finish(self) -> None:
        """Calibrates token estimates by the reported usage, notes the reply's chat, and prunes old records."""
        try:
            await in_thread(self._finish)
        except StoreError as error:
            self._view.notify(Notice("records", str(error)))

    def _finish(self) -> None:
        has_images = any(isinstance(part, Image) for message in self.request.value.messages for part in message.parts)
        if self._transcript.steps and not has_images:
            record_counts(self.plan.model, self.plan.fit.tokens, self._transcript.steps[0].usage.input)
        if not self._skips_store:
            if self._view.path:
                ids = [self.reply.id, *(message.id for message in self.reply.asked.messages if message.id)]
                record_store.note_chat(self._project.store, self._view.path, ids)
            prune_daily(self._project.store, self.plan.snapshot.settings.records)


def _joined(before: str, lead: str, earlier: Record | None) -> str:
    """Returns `lead`, the start of a continuation, with the white space that should separate it from `before`.

    The chat drops the white space at the end of a reply, and models seldom begin with any.
    """
    if not before or lead[0].isspace():
        return lead
    lost = earlier.reply[len(earlier.reply.rstrip()) :] if earlier else ""
    return (lost or " " * (lead[0].isalnum() and before[-1] not in "([{_-/")) + lead


def _codemap(plan: Plan) -> tuple[str | None, tuple[str, ...]]:
    """Returns the codemap that later turns reuse, and the files on it. A retry keeps that of the turn before."""
    codemap = next((piece.attachment for piece, _ in plan.fit.pieces if piece.role == "map"), None)
    if codemap and not codemap.recorded:
        return codemap.text, codemap.names
    last = plan.snapshot.history.last_record
    return (last.codemap, last.codemap_files) if codemap and last else (None, ())


def _describe(record: Record, plan: Plan) -> Record:
    """Adds to the record what the Plan sends: mentions, automatic context, diffs and token counts."""
    pieces = [(piece, fitted.sent) for piece, fitted in plan.fit.pieces if fitted.sent]
    codemap, codemap_files = _codemap(plan)
    mentioned = (part.attachment for mention in plan.mentions for part in mention.parts)
    failed = (each.failed for each in mentioned if isinstance(each, CommandOutput) and each.failed)
    return replace(
        record,
        failed=next(failed, None),
        mentions=tuple(
            SentMention(mention.typed, tuple(part.sent for part in mention.parts if part.sent))
            for mention in plan.mentions
        ),
        calls=tuple(sent_calls(plan.chat.draft.body, plan.snapshot.readings)),
        given=tuple(part.sent for part in plan.given if part.sent),
        automatic=tuple(SentPiece(piece.source, piece.why, sent, piece.role) for piece, sent in pieces),
        changes=plan.fit.changes,
        codemap=codemap,
        codemap_files=codemap_files,
        codemap_for=summary_key(plan.snapshot.history),
        history=tuple(map(turn_digest, plan.snapshot.history.turns)),
        tokens=plan.tokens,
        budget=plan.budget,
        pile=by_source(items(plan)),
    )
