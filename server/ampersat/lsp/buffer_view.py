"""A conversation that takes place in an editor's buffer."""

import asyncio
import contextlib
import time
from dataclasses import replace
from pathlib import Path

from ampersat.chat import edits
from ampersat.chat.edits import DisturbedError, Edit
from ampersat.chat.file import Chat
from ampersat.conversation.reply import Reply, new_id
from ampersat.conversation.view import ChatChange, ChatView
from ampersat.errors import StoreError
from ampersat.lsp.chat_edits import place
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.report_and_clipboard import copy_text, show_report
from ampersat.lsp.server import Server
from ampersat.notice import Notice
from ampersat.processes.threads import in_thread
from ampersat.progress import Progress, ProgressCallback
from ampersat.prompt.explain.notices import notices
from ampersat.prompt.explain.report import Report
from ampersat.prompt.plan import Plan

# Each edit is an undo step in a plain client, so it gets fewer.
_BATCH_SECONDS = {True: 0.03, False: 0.4}
_PROGRESS_SECONDS = 0.25
_FIRST_KNOWN_AT_SEND = ("unresolved", "denied", "masked", "cut", "over-budget")


class BufferView(ChatView):
    """`chat` is the buffer as it was when the send began, or after this page's last change."""

    keeps_records = True

    def __init__(self, server: Server, open_chat: OpenChat) -> None:
        super().__init__(open_chat.chat)
        self.path = open_chat.path
        self.report: ProgressCallback = lambda _progress: None
        self.reply: Reply | None = None
        self._server, self._open = server, open_chat
        self._told: list[Notice] = []
        self._placing: asyncio.Task[None] | None = None
        self._error: DisturbedError | None = None
        self._placed = self._offered = ""
        self._reported_at = 0.0

    async def change(self, change: ChatChange) -> None:
        await place(self._server.client, self._open, change, new_id())
        self.chat = self._open.chat

    def on_text(self, reply: Reply, delta: str) -> None:
        if self._error:
            raise self._error
        if self.reply is not reply:
            self.reply = reply
            self._placed = edits.as_written(reply.text.removesuffix(delta))
            for notice in self._told:
                self._open.kept[self._open.kept.index((None, notice))] = reply.id, notice
        if not self._placing or self._placing.done():
            self._placing = self._server.spawn(self._keep_up(reply))

    async def finish(self, reply: Reply, *, complete: bool) -> None:
        self.reply = reply
        if self._placing:
            await asyncio.wait([self._placing])
        try:
            if self._error:
                raise self._error
            while self._next_edit(reply, self._open.chat):
                await self._place(reply)
            await place(self._server.client, self._open, lambda now: reply.marking(now, complete=complete), reply.id)
        except DisturbedError as error:
            await self._rescue(reply, error)
        self.chat = self._open.chat

    async def _keep_up(self, reply: Reply) -> None:
        try:
            while True:
                await self._place(reply)
                await asyncio.sleep(_BATCH_SECONDS[self._server.client.is_ours])
                if not self._next_edit(reply, self._open.chat):
                    return
        except DisturbedError as error:
            self._error = error

    async def _place(self, reply: Reply) -> None:
        """Places the text that had arrived when the editor was first ready for it."""
        batch: list[Reply] = []

        def change(chat: Chat) -> Edit | None:
            batch[:] = batch or [replace(reply)]
            edit = self._next_edit(batch[0], chat)
            reply.opened = batch[0].opened
            return edit

        def applied() -> None:
            self._placed, reply.opened = self._offered, True

        await place(self._server.client, self._open, change, reply.id, follow=True, applied=applied)

    def _next_edit(self, reply: Reply, chat: Chat) -> Edit | None:
        """Our own clients say truly what they placed, so there the user may even type inside the reply."""
        self._offered = written = reply.written
        if not self._server.client.is_ours or not (reply.opened or chat.with_id(reply.id)):
            return reply.next_edit(chat)
        reply.opened = True
        missing = written[len(self._placed) :]
        return edits.append_to_reply(chat, reply.id, missing) if missing else None

    async def _rescue(self, reply: Reply, error: DisturbedError) -> None:
        """Keeps a reply that could not be placed in a file of its own, and raises."""
        store, where = self._open.project.store, ""
        with contextlib.suppress(StoreError):
            text = self._open.project.workspace.gate.mask(reply.text)
            await in_thread(store.write, "interrupted-reply.md", f"{text}\n".encode())
            where = f"; the reply so far is in {store.folder / 'interrupted-reply.md'}"
        if not self._open.closed:
            with contextlib.suppress(DisturbedError):
                await place(self._server.client, self._open, lambda now: reply.marking(now, complete=False), reply.id)
        raise DisturbedError(f"{error}{where}") from None

    def on_plan(self, plan: Plan) -> None:
        """What the user could not see before sending, such as a page that failed to load, stays on that turn."""
        shown = {notice.message for notice in self._open.shown}
        for notice in notices(plan):
            about_draft = notice.span is None or notice.span[0] >= plan.chat.draft.start
            if notice.code in _FIRST_KNOWN_AT_SEND and about_draft and notice.message not in shown:
                self.notify(replace(notice, span=None, fixes=()))

    def notify(self, notice: Notice) -> None:
        if notice.code in ("command", "empty"):
            self._server.client.say(notice.message, notice.severity)
            return
        self._open.kept.append((self.reply.id if self.reply else None, notice))
        self._told.append(notice)
        self._open.publish_soon()

    def progress(self, progress: Progress | None) -> None:
        before, self._open.progress = self._open.progress, progress
        too_soon = time.monotonic() < self._reported_at + _PROGRESS_SECONDS
        if progress == before or (progress and progress.continues(before) and too_soon):
            return
        self._reported_at = time.monotonic()
        self.report(progress or Progress("Replying"))
        self._open.publish_soon()

    async def explain(self, report: Report) -> None:
        await show_report(self._server.client, self._open, report)

    async def copy(self, text: str) -> None:
        await copy_text(self._server.client, self._open, text)

    async def show(self, path: Path) -> None:
        await self._server.client.show(path)
