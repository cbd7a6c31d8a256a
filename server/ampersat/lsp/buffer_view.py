"""Shows a conversation in an editor's buffer: the reply streams into the chat, and notices become diagnostics."""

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
from ampersat.privacy.gate import Released
from ampersat.processes.threads import in_thread
from ampersat.progress import Progress, ProgressCallback
from ampersat.prompt.explain.notices import notices
from ampersat.prompt.explain.report import Report
from ampersat.prompt.plan import Plan

# Keyed by whether the client is extended. In a standard client each edit is an undo step, so it gets fewer edits.
_BATCH_SECONDS = {True: 0.03, False: 0.4}
_PROGRESS_SECONDS = 0.25
_CODES_KEPT_AFTER_SEND = ("unresolved", "denied", "masked", "cut", "over-budget")


class BufferView(ChatView):
    """The ChatView for one send in an editor.

    `chat` is the buffer as it was when the send began, or after this view's last change. `update_progress_bar` is set
    by whoever shows the bar. `reply` is None until the reply begins, and `is_complete` says that the model ended it and
    the buffer has all of it.
    """

    keeps_records = True

    def __init__(self, server: Server, open_chat: OpenChat) -> None:
        super().__init__(open_chat.chat)
        self.path = open_chat.path
        self.update_progress_bar: ProgressCallback = lambda _progress: None
        self.reply: Reply | None = None
        self.is_complete = False
        self._server, self._open_chat = server, open_chat
        self._notices: list[Notice] = []
        self._placing: asyncio.Task[None] | None = None
        self._error: DisturbedError | None = None
        self._confirmed_text = self._offered_text = ""
        self._reported_at = 0.0

    async def change(self, change: ChatChange) -> None:
        await place(self._server.client, self._open_chat, change, new_id())
        self.chat = self._open_chat.chat

    def on_text(self, reply: Reply, delta: str) -> None:
        if self._error:
            raise self._error
        if self.reply is not reply:
            self.reply, self._open_chat.streaming = reply, reply.id
            self._confirmed_text = edits.as_written(reply.text.removesuffix(delta))
            # The notices that came before the reply began move from the draft to the reply.
            for notice in self._notices:
                self._open_chat.send_notices[self._open_chat.send_notices.index((None, notice))] = reply.id, notice
        if not self._placing or self._placing.done():
            self._placing = self._server.spawn(self._place_batches(reply))

    async def finish(self, reply: Reply, *, complete: bool) -> None:
        self.reply = reply
        if self._placing:
            await asyncio.wait([self._placing])
        try:
            if self._error:
                raise self._error
            while self._next_edit(reply, self._open_chat.chat):
                await self._place_batch(reply)
            await place(
                self._server.client, self._open_chat, lambda now: reply.flag_edit(now, complete=complete), reply.id
            )
        except DisturbedError as error:
            await self._save_and_raise(reply, error)
        self.chat, self.is_complete = self._open_chat.chat, complete

    async def _place_batches(self, reply: Reply) -> None:
        """Inserts the reply's text in batches, until the buffer has all that has arrived."""
        try:
            while True:
                await self._place_batch(reply)
                await asyncio.sleep(_BATCH_SECONDS[self._server.client.is_extended])
                if not self._next_edit(reply, self._open_chat.chat):
                    return
        except DisturbedError as error:
            self._error = error

    async def _place_batch(self, reply: Reply) -> None:
        """Inserts one batch: the text that had arrived when the editor was first ready for an edit."""
        batch: list[Reply] = []

        def change(chat: Chat) -> Edit | None:
            batch[:] = batch or [replace(reply)]
            edit = self._next_edit(batch[0], chat)
            reply.opened = batch[0].opened
            return edit

        def applied() -> None:
            self._confirmed_text, reply.opened = self._offered_text, True

        await place(self._server.client, self._open_chat, change, reply.id, follow=True, applied=applied)

    def _next_edit(self, reply: Reply, chat: Chat) -> Edit | None:
        """Returns the edit that adds the missing part of the reply, or None if nothing is missing.

        An extended client reliably confirms each edit, so only the unconfirmed text is appended, and the user may even
        type inside the reply. With a standard client, the reply is compared with the buffer.
        """
        self._offered_text = written = reply.written
        if not self._server.client.is_extended or not (reply.opened or chat.with_id(reply.id)):
            return reply.next_edit(chat)
        reply.opened = True
        missing = written[len(self._confirmed_text) :]
        return edits.append_to_reply(chat, reply.id, missing) if missing else None

    async def _save_and_raise(self, reply: Reply, error: DisturbedError) -> None:
        """Saves a reply that could not be inserted to a file, marks it incomplete, and raises DisturbedError."""
        store, where = self._open_chat.project.store, ""
        with contextlib.suppress(StoreError):
            text = self._open_chat.project.workspace.gate.mask(reply.text)
            await in_thread(store.write, "interrupted-reply.md", f"{text}\n".encode())
            where = f"; the reply so far is in {store.folder / 'interrupted-reply.md'}"
        if not self._open_chat.closed:
            with contextlib.suppress(DisturbedError):
                await place(
                    self._server.client, self._open_chat, lambda now: reply.flag_edit(now, complete=False), reply.id
                )
        raise DisturbedError(f"{error}{where}") from None

    def on_plan(self, plan: Plan) -> None:
        """Keeps as diagnostics on this turn the problems that only sending reveals, such as a failed fetch."""
        shown = {notice.message for notice in self._open_chat.published_notices}
        for notice in notices(plan):
            about_draft = notice.span is None or notice.span[0] >= plan.chat.draft.start
            if notice.code in _CODES_KEPT_AFTER_SEND and about_draft and notice.message not in shown:
                self.notify(replace(notice, span=None, fixes=()))

    def notify(self, notice: Notice) -> None:
        if notice.code in ("command", "empty"):
            self._server.client.show_message(notice.message, notice.severity)
            return
        self._open_chat.send_notices.append((self.reply.id if self.reply else None, notice))
        self._notices.append(notice)
        self._open_chat.publish_soon()

    def progress(self, progress: Progress | None) -> None:
        before, self._open_chat.progress = self._open_chat.progress, progress
        too_soon = time.monotonic() < self._reported_at + _PROGRESS_SECONDS
        if progress == before or (progress and progress.continues(before) and too_soon):
            return
        self._reported_at = time.monotonic()
        self.update_progress_bar(progress or Progress("Replying"))
        self._open_chat.publish_soon()

    async def explain(self, report: Report) -> None:
        await show_report(self._server.client, self._open_chat, report)

    async def copy(self, text: Released[str]) -> None:
        await copy_text(self._server.client, self._open_chat, text)

    async def show(self, path: Path) -> None:
        await self._server.client.show_file(path)
