"""A chat that is open in the editor, with a Plan that keeps up with the typing."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any

from ampersat.chat.file import Chat, parse
from ampersat.lsp.client import path_of
from ampersat.lsp.document import Document
from ampersat.notice import Notice, Span
from ampersat.progress import Progress
from ampersat.project.project import Project
from ampersat.project.read_mode import ReadMode
from ampersat.project.scope import Scope
from ampersat.prompt.gather.gather import ReadOptions, catch_up, gather, retyped, same_past
from ampersat.prompt.gather.mentions import distinct
from ampersat.prompt.plan import Plan, plan
from ampersat.prompt.snapshot import Snapshot

PAUSE_SECONDS = 0.4
_PUBLISH_SECONDS = 0.08
_PATIENCE_SECONDS = 0.15
_FRESH_SECONDS = 1.5

Spawn = Callable[[Coroutine[Any, Any, Any]], "asyncio.Task[Any]"]


class OpenChat:
    """A keystroke reads only what it made new. A pause, or a change elsewhere, reads everything again.

    `is_prompt` marks another tool's prompt. `kept` holds what came up in a send: each notice with the id of the
    reply that it is about, or None for the draft. `shown` is what the diagnostics last said. `expected` is the
    text that an edit of ours, now on its way, will make.
    """

    def __init__(
        self,
        document: Document,
        project: Project,
        spawn: Spawn,
        publish: Callable[["OpenChat"], Coroutine[Any, Any, None]],
        *,
        is_prompt: bool = False,
    ) -> None:
        self.document, self.project, self.is_prompt = document, project, is_prompt
        self.path = path_of(document.uri)
        self.snapshot: Snapshot | None = None
        self.kept: list[tuple[str | None, Notice]] = []
        self.shown: list[Notice] = []
        self.sending: asyncio.Task[Any] | None = None
        self.progress: Progress | None = None
        self.closed = False
        self.typed_at = self.menu_at = 0.0
        self.expected: str | None = None
        self._spawn, self._publish = spawn, publish
        self._chat, self._unchanged = parse(document.text), len(document.text)
        self._plan: tuple[Snapshot, Plan] | None = None
        self._catching_up: asyncio.Task[None] | None = None
        self._reading: asyncio.Task[None] | None = None
        self._outdated = False
        self._read_at = 0.0
        self._timers: dict[str, asyncio.TimerHandle] = {}

    @property
    def uri(self) -> str:
        return self.document.uri

    @property
    def chat(self) -> Chat:
        """The document as it is now."""
        if self._chat.text is not self.document.text:
            self._chat = parse(self.document.text, self._chat, self._unchanged)
            self._unchanged = len(self.document.text)
        return self._chat

    @property
    def head(self) -> Span:
        """The draft's first line, where whatever concerns the whole draft is shown."""
        draft = self.chat.draft
        start = draft.start if draft.marker else draft.end - len(draft.body.raw.lstrip())
        return self.document.line_span(self.document.line_of(start))

    def edited(self, unchanged: int) -> None:
        """The document has changed from that offset on."""
        self._unchanged = min(self._unchanged, unchanged)
        if self.expected is None or self.document.text.rstrip() != self.expected.rstrip():
            self.typed_at, self.menu_at = time.monotonic(), 0
        self.publish_soon()
        self.refresh_soon()

    def menu_may_be_open(self) -> None:
        """Completion gave items. An edit now could destroy text in a plain client."""
        self.menu_at = time.monotonic()

    def refresh_soon(self, seconds: float = PAUSE_SECONDS, *, postpone: bool = True) -> None:
        """Typing should `postpone` a refresh that is due; a stream of changes on disk should not."""
        if postpone or "refresh" not in self._timers:
            self._later("refresh", seconds, self._refresh)

    def publish_soon(self) -> None:
        # During a send the changes never pause, so a timer that is running is left to fire.
        if not (self.sending and "publish" in self._timers):
            self._later(
                "publish",
                4 * _PUBLISH_SECONDS if self.sending else _PUBLISH_SECONDS,
                lambda: self._spawn(self._publish(self)),
            )

    def close(self) -> None:
        self.closed = True
        for timer in self._timers.values():
            timer.cancel()
        for task in filter(None, (self.sending, self._reading)):
            task.cancel()

    async def plan(self) -> Plan:
        """The Plan for the text as it is when this returns. A mention that is slow to read is pending."""
        patient = True
        while True:
            chat, snapshot = self.chat, self.snapshot
            usable = snapshot is not None and same_past(chat, snapshot.chat)
            if snapshot and usable:
                if (
                    self._plan
                    and self._plan[0] is snapshot
                    and self._plan[1].chat is chat
                    and not self._unread(snapshot)
                ):
                    return self._plan[1]
                if not patient or not self._unread(snapshot):
                    planned = plan(snapshot if snapshot.chat is chat else retyped(self.project, snapshot, chat))
                    self._plan = snapshot, planned
                    return planned
            if not self._catching_up or self._catching_up.done():
                self._catching_up = self._spawn(self._catch_up())
            done, _ = await asyncio.wait([self._catching_up], timeout=_PATIENCE_SECONDS if usable else None)
            for task in done:
                task.result()
            patient = not usable

    async def fresh_plan(self) -> Plan:
        """For when the user looks closely: what is not watched, such as git's state, is read again first."""
        if self.snapshot and (time.monotonic() > self._read_at + _FRESH_SECONDS or "refresh" in self._timers):
            self._refresh()
        if self._reading:
            await asyncio.wait([self._reading], timeout=4 * _PATIENCE_SECONDS)
        return await self.plan()

    async def scope(self) -> Scope:
        """For readers that serve the typing. It waits only for the first reading of the settings."""
        snapshot = self.snapshot or (await self.plan()).snapshot
        return Scope(self.project, snapshot.settings, ReadMode.TYPING, snapshot.model, self.chat)

    def read_options(self, mode: ReadMode) -> ReadOptions:
        """Another tool adds its own context and tools."""
        return ReadOptions(mode, {"sources": [], "tools": False} if self.is_prompt else {})

    def _unread(self, snapshot: Snapshot) -> bool:
        return not snapshot.too_long and any(m.typed not in snapshot.readings for m in distinct(self.chat.draft.body))

    def _later(self, name: str, seconds: float, callback: Callable[[], object]) -> None:
        def fire() -> None:
            del self._timers[name]
            callback()

        if timer := self._timers.get(name):
            timer.cancel()
        if not self.closed:
            self._timers[name] = asyncio.get_running_loop().call_later(seconds, fire)

    async def _catch_up(self) -> None:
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
        if not self._reading or self._reading.done():
            self._reading = self._spawn(self._read_all())

    async def _read_all(self) -> None:
        await self.plan()
        while self._outdated and not self.sending:
            self._outdated = False
            self.snapshot = await gather(self.project, self.chat, self.read_options(ReadMode.TYPING), self.snapshot)
            self._read_at = time.monotonic()
            self.publish_soon()
