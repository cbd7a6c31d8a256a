"""Writes a streaming reply into an editor's buffer, in which the user may type and undo meanwhile."""

import asyncio
import contextlib
from dataclasses import replace

from ampersat.chat import edits
from ampersat.chat.edits import DisturbedError, Edit
from ampersat.chat.file import Chat
from ampersat.conversation.reply import Reply
from ampersat.lsp.chat_edits import place
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server

# Keyed by whether the client is extended. In a standard client each edit is an undo step, so it gets fewer edits.
_BATCH_SECONDS = {True: 0.03, False: 0.4}


class ReplyWriter:
    """Keeps the buffer up to date with `reply`, in batches. All its edits are one undo group."""

    def __init__(self, server: Server, open_chat: OpenChat, reply: Reply) -> None:
        self.reply = reply
        self._server, self._open_chat = server, open_chat
        self._task: asyncio.Task[None] | None = None
        self._error: DisturbedError | None = None
        self._is_withdrawn = False
        self._confirmed = self._offered = len(reply.written)
        # How much of the reply had been confirmed when its text in the buffer had this hash. Undo goes back to one.
        self._confirmed_at: dict[int, int] = {}
        # What an undo takes out must come back at once, even if the model is in a long pause.
        open_chat.after_edit = self._start

    def catch_up(self) -> None:
        """Starts adding what the buffer lacks. Raises DisturbedError if an earlier batch could not be added."""
        if self._error:
            raise self._error
        self._start()

    async def finish(self, *, complete: bool) -> None:
        """Adds the rest, and then sets or clears the flag. Raises DisturbedError unless the buffer has all the text."""
        await self._end_batches()
        if self._error:
            raise self._error
        while self._next_edit(self.reply, self._open_chat.chat):
            await self._place_batch()
        if not _holds_all(edits.reply_so_far(self._open_chat.chat, self.reply.id), self.reply.written):
            raise DisturbedError("part of the reply was deleted while it was being written")
        client = self._server.client
        await place(client, self._open_chat, lambda now: self.reply.flag_edit(now, complete=complete), self.reply.id)

    async def withdraw(self) -> None:
        """Removes the reply, which is still empty. A buffer that cannot be edited keeps it, flagged as incomplete."""
        self._is_withdrawn = True
        await self._end_batches()
        with contextlib.suppress(DisturbedError):
            await self._place_batch()

    def _start(self) -> None:
        if not self._error and (not self._task or self._task.done()):
            self._task = self._server.spawn(self._place_batches())

    async def _end_batches(self) -> None:
        self._open_chat.after_edit = None
        if self._task:
            await asyncio.wait([self._task])

    async def _place_batches(self) -> None:
        try:
            while self._next_edit(self.reply, self._open_chat.chat):
                await self._place_batch()
                if self.reply.text:
                    await asyncio.sleep(_BATCH_SECONDS[self._server.client.is_extended])
        except DisturbedError as error:
            self._error = error

    async def _place_batch(self) -> None:
        """Inserts one batch: the text that had arrived when the editor was first ready for an edit."""
        reply, batch = self.reply, list[Reply]()

        def change(chat: Chat) -> Edit | None:
            batch[:] = batch or [replace(reply)]
            batch[0].opened |= reply.opened
            edit = self._next_edit(batch[0], chat)
            reply.opened = batch[0].opened
            return edit

        def applied() -> None:
            self._confirmed, reply.opened = self._offered, True

        await place(self._server.client, self._open_chat, change, reply.id, follow=True, applied=applied)

    def _next_edit(self, reply: Reply, chat: Chat) -> Edit | None:
        """Returns the edit that adds the missing part of the reply, or None if nothing is missing.

        The reply is compared with the buffer, so text that an undo took out is added again. An extended client also
        confirms each edit reliably, so there the reply can go on even after the user has typed inside it.
        """
        if self._is_withdrawn:
            return edits.withdraw_reply(chat, reply.asked, reply.index, reply.id)
        written = reply.written
        self._offered = len(written)
        present = edits.reply_so_far(chat, reply.id) if chat.with_id(reply.id) else ""
        if written.startswith(present) or not self._server.client.is_extended:
            return reply.next_edit(chat)
        placed = self._confirmed_at.setdefault(hash(present), self._confirmed)
        return edits.append_to_reply(chat, reply.id, written[placed:]) if written[placed:] else None


def _holds_all(present: str, written: str) -> bool:
    """Whether `present` is `written`, apart from white space and anything that the user has typed into it."""
    remaining = iter(present)
    return present == written or all(character in remaining for character in written if not character.isspace())
