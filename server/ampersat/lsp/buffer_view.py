"""Shows a conversation in an editor's buffer: the reply streams into the chat, and notices become diagnostics."""

import asyncio
import time
from dataclasses import replace
from pathlib import Path

from ampersat.backends.agents.interface import Permission, PermissionOption
from ampersat.chat.edits import DisturbedError
from ampersat.chat.file import Chat
from ampersat.conversation.reply import Reply, new_id
from ampersat.conversation.view import ChatChange, ChatView
from ampersat.errors import StoreError
from ampersat.lsp import dialogs
from ampersat.lsp.agents import permissions
from ampersat.lsp.agents.buffers import OpenFiles
from ampersat.lsp.chat_edits import place
from ampersat.lsp.clipboard import copy_text
from ampersat.lsp.details import show_report
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.reply_writer import ReplyWriter
from ampersat.lsp.server import Server
from ampersat.notice import Notice
from ampersat.privacy.gate import Released
from ampersat.processes.threads import in_thread
from ampersat.progress import Progress, ProgressCallback
from ampersat.prompt.explain.notices import notices
from ampersat.prompt.explain.report import Report
from ampersat.prompt.plan import Plan
from ampersat.wording import list_some
from ampersat.workspace.roots import real

_PROGRESS_SECONDS = 0.25
_CODES_KEPT_AFTER_SEND = ("unresolved", "denied", "masked", "cut", "over-budget", "index")


class BufferView(ChatView):
    """The ChatView for one send in an editor.

    `chat` is the chat that was `sent`, or the buffer after this view's last change. `update_progress_bar` is set
    by whoever shows the bar. `reply` is None until the reply begins, and `is_complete` says that the model ended it and
    the buffer has all of it.
    """

    keeps_records = True

    def __init__(self, server: Server, open_chat: OpenChat, sent: Chat) -> None:
        super().__init__(sent)
        self.path = open_chat.path
        self.update_progress_bar: ProgressCallback = lambda _progress: None
        self.is_complete = False
        self._server, self._open_chat = server, open_chat
        self._writer: ReplyWriter | None = None
        self._of_plan: list[Notice] = []
        self._reported_at = 0.0
        self._files = OpenFiles(server, open_chat.project)

    @property
    def reply(self) -> Reply | None:
        return self._writer.reply if self._writer else None

    async def change(self, change: ChatChange) -> None:
        await place(self._server.client, self._open_chat, change, new_id())
        self.chat = self._open_chat.chat

    def begin(self, reply: Reply) -> None:
        self._writer, self._open_chat.streaming = ReplyWriter(self._server, self._open_chat, reply), reply.id
        self._move_notices(None, reply.id)
        self._writer.catch_up()

    async def withdraw(self, reply: Reply) -> None:
        writer, self._writer = self._writer, None
        self._move_notices(reply.id, None)
        # The message is the draft again, whose own Plan says these things.
        self._open_chat.send_notices[:] = [
            each for each in self._open_chat.send_notices if each[1] not in self._of_plan
        ]
        if writer:
            await asyncio.shield(self._server.spawn(writer.withdraw()))

    def on_text(self, reply: Reply, delta: str) -> None:
        if self._writer:
            self._writer.catch_up()

    async def finish(self, reply: Reply, *, complete: bool) -> None:
        try:
            if self._writer:
                await self._writer.finish(complete=complete)
        except DisturbedError as error:
            raise DisturbedError(f"{error}{await self._save(reply)}") from None
        self.chat, self.is_complete = self._open_chat.chat, complete

    async def _save(self, reply: Reply) -> str:
        """Saves a reply that could not be inserted to a file, and returns the words that say where it is."""
        store, text = self._open_chat.project.store, self._open_chat.project.workspace.gate.mask(reply.text)
        try:
            path = await in_thread(store.write, "interrupted-reply.md", f"{text}\n".encode())
        except StoreError:
            return ""
        return f"; the reply so far is in {path}"

    def _move_notices(self, old: str | None, new: str | None) -> None:
        """Moves notices from one reply to another, where None stands for the draft."""
        notices = self._open_chat.send_notices
        notices[:] = [(new if reply_id == old else reply_id, notice) for reply_id, notice in notices]

    def on_plan(self, plan: Plan) -> None:
        """Keeps as diagnostics on this turn the problems that only sending reveals, such as a failed fetch."""
        shown = {notice.message for notice in self._open_chat.published_notices}
        for notice in notices(plan):
            about_draft = notice.span is None or notice.span[0] >= plan.chat.draft.start
            if notice.code in _CODES_KEPT_AFTER_SEND and about_draft and notice.message not in shown:
                self._of_plan.append(replace(notice, span=None, fixes=()))
                self.notify(self._of_plan[-1])

    def notify(self, notice: Notice) -> None:
        if notice.code in ("command", "empty"):
            self._server.client.show_message(notice.message, notice.severity)
            return
        self._open_chat.send_notices.append((self.reply.id if self.reply else None, notice))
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

    async def show(self, path: Path, *, to_type_in: bool = False) -> None:
        client = self._server.client
        await (client.show_chat(path) if to_type_in else client.show_file(path, focus=False))

    async def permit(self, permission: Permission) -> PermissionOption | None:
        return await permissions.ask(self._server, self._open_chat, permission)

    async def save_buffers(self) -> None:
        """From here on, the buffers also follow what the agent writes."""
        if failed := await self._files.save():
            cause = f"{list_some(failed)} has text that could not be saved, so the agent works without it"
            self.notify(Notice("unsaved", f"{cause}; save or reload it yourself"))
        if self._open_chat.sending:
            self._server.spawn(self._files.follow(self._open_chat.sending))

    async def write_file(self, path: Path, text: str) -> None:
        await super().write_file(path, await self._files.with_users_edits(real(path), text))

    async def confirm(self, question: str, action: str) -> bool:
        client = self._server.client
        return (
            not dialogs.can_pick(client)
            or await dialogs.pick(client, question, [(action, ""), ("Not now", "")]) == action
        )
