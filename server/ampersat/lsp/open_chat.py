"""A chat that is open in the editor, with a Plan that is kept up to date while the user types."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any

from ampersat.chat.file import Chat, Message, parse
from ampersat.lsp.client import path_of
from ampersat.lsp.document import Document
from ampersat.lsp.question import Question
from ampersat.notice import Notice, Span
from ampersat.progress import Progress
from ampersat.project.project import Project
from ampersat.project.read_mode import ReadMode
from ampersat.project.scope import Scope
from ampersat.prompt.gather.gather import ReadOptions, catch_up, gather, same_history, with_draft
from ampersat.prompt.gather.mentions import distinct
from ampersat.prompt.plan import Plan, plan
from ampersat.prompt.snapshot import Snapshot

PAUSE_SECONDS = 0.4
_PUBLISH_SECONDS = 0.08
_READ_WAIT_SECONDS = 0.15
_FRESH_SECONDS = 1.5

Spawn = Callable[[Coroutine[Any, Any, Any]], "asyncio.Task[Any]"]


class OpenChat:
    """An open chat's document, its latest Snapshot and Plan, and the timers that keep those up to date.

    There are two kinds of update. After a keystroke, a catch-up reads only what is new, such as a mention that was just
    typed. After a pause in typing, or a change outside the chat, a refresh reads everything again.

    - `is_external_prompt` is true if the document is a prompt that another tool will send.
    - `send_notices` holds the notices that arose during sends. Each comes with the id of the reply that it is about, or
      with None if it is about the draft.
    - `published_notices` holds the notices that were last published as diagnostics.
    - `sending` is the task of the send that is under way, and `progress` is what that task is waiting for.
    - `streaming` is the id of the reply that is awaited or being written. `question` is its agent's open request.
    - `reviewed` is the reply whose blocks were last reviewed. `applied` maps the key of each block that was applied,
      if only in part, to its entry in the journal.
    - `typed_at` is when the user last typed. `menu_opened_at` is when a completion menu may have opened, or 0.
    - `expected_text` is the text that the server's pending edit will produce, which tells that edit from typing.
      `editing` is held by whoever makes such edits, and `after_edit` is called after any edit.
    """

    def __init__(
        self,
        document: Document,
        project: Project,
        spawn: Spawn,
        publish: Callable[["OpenChat"], Coroutine[Any, Any, None]],
        *,
        is_external_prompt: bool = False,
    ) -> None:
        self.document, self.project, self.is_external_prompt = document, project, is_external_prompt
        self.path = path_of(document.uri)
        self.snapshot: Snapshot | None = None
        self.send_notices: list[tuple[str | None, Notice]] = []
        self.published_notices: list[Notice] = []
        self.sending: asyncio.Task[Any] | None = None
        self.progress: Progress | None = None
        self.streaming: str | None = None
        self.question: Question | None = None
        self.reviewed: Message | None = None
        self.applied: dict[str, str] = {}
        self.closed = False
        self.typed_at = self.menu_opened_at = 0.0
        self.expected_text: str | None = None
        self.editing = asyncio.Lock()
        self.after_edit: Callable[[], None] | None = None
        self._spawn, self._publish = spawn, publish
        self._chat, self._unchanged_until = parse(document.text), len(document.text)
        self._plan: tuple[Snapshot, Plan] | None = None
        self._catching_up: asyncio.Task[None] | None = None
        self._refreshing: asyncio.Task[None] | None = None
        self._outdated = False
        self._refreshed_at = 0.0
        self._timers: dict[str, asyncio.TimerHandle] = {}

    @property
    def uri(self) -> str:
        return self.document.uri

    @property
    def chat(self) -> Chat:
        """The document's current text, parsed."""
        if self._chat.text is not self.document.text:
            self._chat = parse(self.document.text, self._chat, self._unchanged_until)
            self._unchanged_until = len(self.document.text)
        return self._chat

    @property
    def draft_first_line(self) -> Span:
        """The span of the draft's first line, where anything that concerns the whole draft is shown."""
        draft = self.chat.draft
        start = draft.start if draft.marker else draft.end - len(draft.body.raw.lstrip())
        return self.document.line_span(self.document.line_of(start))

    def is_streaming(self, message: Message) -> bool:
        return message.id is not None and message.id == self.streaming

    def on_edit(self, unchanged_until: int) -> None:
        """Schedules the updates that follow an edit. The text before offset `unchanged_until` is as it was."""
        self._unchanged_until = min(self._unchanged_until, unchanged_until)
        if self.expected_text is None or self.document.text.rstrip() != self.expected_text.rstrip():
            self.typed_at, self.menu_opened_at = time.monotonic(), 0
        if self.after_edit:
            self.after_edit()
        self.publish_soon()
        self.refresh_soon()

    def menu_may_be_open(self) -> None:
        """Notes that completion returned items. In a standard client, editing under an open menu can destroy text."""
        self.menu_opened_at = time.monotonic()

    def refresh_soon(self, seconds: float = PAUSE_SECONDS, *, postpone: bool = True) -> None:
        """Schedules a refresh. With `postpone`, one that is already scheduled is rescheduled.

        Typing should postpone a refresh. A stream of changes on disk should not, or the refresh might never happen.
        """
        if postpone or "refresh" not in self._timers:
            self._start_timer("refresh", seconds, self._refresh)

    def publish_soon(self) -> None:
        """Schedules an update of what the editor shows for this chat, such as its diagnostics."""
        # A streaming reply changes the text without a pause, so restarting the timer would keep it from ever firing.
        if not (self.sending and "publish" in self._timers):
            self._start_timer(
                "publish",
                4 * _PUBLISH_SECONDS if self.sending else _PUBLISH_SECONDS,
                lambda: self._spawn(self._publish(self)),
            )

    def close(self) -> None:
        """Cancels the timers, the refresh and any send."""
        self.closed = True
        for timer in self._timers.values():
            timer.cancel()
        for task in filter(None, (self.sending, self._refreshing)):
            task.cancel()

    async def plan(self) -> Plan:
        """Returns the Plan for the text as it is at the moment of returning.

        It waits only briefly for new mentions. One that is slow to read is marked as pending in the Plan.
        """
        may_wait = True
        while True:
            chat, snapshot = self.chat, self.snapshot
            usable = snapshot is not None and same_history(chat, snapshot.chat)
            if snapshot and usable:
                if (
                    self._plan
                    and self._plan[0] is snapshot
                    and self._plan[1].chat is chat
                    and not self._has_unread_mentions(snapshot)
                ):
                    return self._plan[1]
                if not may_wait or not self._has_unread_mentions(snapshot):
                    planned = plan(snapshot if snapshot.chat is chat else with_draft(snapshot, chat))
                    self._plan = snapshot, planned
                    return planned
            if not self._catching_up or self._catching_up.done():
                self._catching_up = self._spawn(self._catch_up())
            done, _ = await asyncio.wait([self._catching_up], timeout=_READ_WAIT_SECONDS if usable else None)
            for task in done:
                task.result()
            may_wait = not usable

    async def fresh_plan(self) -> Plan:
        """Returns the Plan after a refresh, if one is due and ends quickly.

        This is for requests such as hover, where the user looks at the details. The refresh picks up changes that
        nothing watches, such as git's state.
        """
        if self.snapshot and (time.monotonic() > self._refreshed_at + _FRESH_SECONDS or "refresh" in self._timers):
            self._refresh()
        if self._refreshing:
            await asyncio.wait([self._refreshing], timeout=4 * _READ_WAIT_SECONDS)
        return await self.plan()

    async def scope(self) -> Scope:
        """Returns the Scope for reading while the user types. It waits only if there is no Snapshot yet."""
        snapshot = self.snapshot or (await self.plan()).snapshot
        return Scope(self.project, snapshot.settings, snapshot.gate, ReadMode.TYPING, snapshot.model, self.chat)

    def read_options(self, mode: ReadMode) -> ReadOptions:
        """Returns how to read this chat. Another tool's prompt gets no context or tools, since it adds its own."""
        flags = {"sources": [], "tools": False} if self.is_external_prompt else {}
        return ReadOptions(mode, flags, path=self.path, calls_prompts=not self.is_external_prompt)

    def _has_unread_mentions(self, snapshot: Snapshot) -> bool:
        mentions = () if snapshot.too_long else distinct(self.chat.draft.body, with_calls=snapshot.calls_prompts)
        return any(mention.typed not in snapshot.readings for mention in mentions)

    def _start_timer(self, name: str, seconds: float, callback: Callable[[], object]) -> None:
        """Runs `callback` after a delay, and cancels any earlier timer of this name."""

        def fire() -> None:
            del self._timers[name]
            callback()

        if timer := self._timers.get(name):
            timer.cancel()
        if not self.closed:
            self._timers[name] = asyncio.get_running_loop().call_later(seconds, fire)

    async def _catch_up(self) -> None:
        """Reads what typing has added. If the Snapshot cannot be reused, does a quick read and then a refresh."""
        before, chat = self.snapshot, self.chat
        if before and before.chat.front_matter == chat.front_matter and not before.too_long:
            snapshot = await catch_up(self.project, before, chat)
        else:
            snapshot = await gather(self.project, chat, self.read_options(ReadMode.QUICK), before)
            self.refresh_soon(0)
        if self.snapshot is before:
            self.snapshot = snapshot
            self.publish_soon()

    def _refresh(self) -> None:
        if timer := self._timers.pop("refresh", None):
            timer.cancel()
        self._outdated = True
        if not self._refreshing or self._refreshing.done():
            self._refreshing = self._spawn(self._read_all())

    async def _read_all(self) -> None:
        await self.plan()
        while self._outdated and not self.sending:
            self._outdated = False
            self.snapshot = await gather(self.project, self.chat, self.read_options(ReadMode.TYPING), self.snapshot)
            self._refreshed_at = time.monotonic()
            self.publish_soon()
