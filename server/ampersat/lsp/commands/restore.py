"""The command that inserts a reply which was interrupted by an edit, a closed buffer or a crash."""

from collections.abc import Iterator
from dataclasses import replace

from ampersat.chat import edits
from ampersat.chat.file import Chat, Message
from ampersat.conversation.reply import Reply, new_id
from ampersat.errors import RefusedError
from ampersat.lsp.chat_edits import place
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Fix, Notice
from ampersat.prompt.plan import Plan
from ampersat.store.records import Record


def register(server: Server) -> None:
    def interrupted_replies(chat: OpenChat, plan: Plan) -> Iterator[Reply]:
        """Yields the replies of which more text arrived than the chat holds."""
        if chat.sending:
            return
        if reply := server.interrupted_replies.get(chat.uri):
            yield reply
        for index, message in enumerate(plan.chat.messages):
            record = plan.snapshot.history.records.get(message.id or "")
            if record and _lacks_text(message, record) and not (reply and reply.id == message.id):
                heading = record.model.rpartition("/")[2]
                yield Reply(plan.chat, _question_index(plan.chat, index), heading, record.id, record.reply)

    def notices(chat: OpenChat, plan: Plan) -> Iterator[Notice]:
        for reply in interrupted_replies(chat, plan):
            message = plan.chat.with_id(reply.id)
            fix = Fix("Insert the interrupted reply", command="ampersat.restore", arguments=(reply.id,))
            span = message.marker if message else None
            yield Notice("interrupted", "a reply was interrupted; all that arrived is kept", "info", span, (fix,))

    @server.chat_command("ampersat.restore")
    async def restore(chat: OpenChat, reply_id: str) -> None:
        plan = await chat.plan()
        found = next((reply for reply in interrupted_replies(chat, plan) if reply.id == reply_id), None)
        if not found:
            raise RefusedError("that reply is no longer kept; Details on its turn shows what was recorded")
        record = plan.snapshot.history.records.get(reply_id)
        complete = record is not None and record.ending == "complete"
        reply = _reply_to_insert(chat.chat.with_id(reply_id), replace(found, opened=False), chat.chat)
        await place(
            server.client, chat, lambda now: reply.next_edit(now) or reply.flag_edit(now, complete=complete), reply.id
        )
        server.interrupted_replies.pop(chat.uri, None)
        chat.send_notices = [(key, notice) for key, notice in chat.send_notices if notice.code != "send-failed"]
        chat.publish_soon()

    server.notice_providers.append(notices)


def _lacks_text(reply: Message, record: Record) -> bool:
    """Whether the record shows that a reply was cut off, and has more of it. An undo can cut off a finished reply.

    The first release flagged a reply only at its end, so there the record alone shows that it never ended.
    """
    if edits.INCOMPLETE not in reply.attributes:
        return record.ending == "streaming"
    return len(record.reply.strip()) > len(reply.body.text)


def _question_index(chat: Chat, index: int) -> int:
    """Returns the index of the user's message that the reply at `index` answers."""
    return next(before for before in range(index, -1, -1) if chat.messages[before].role == "user")


def _reply_to_insert(existing: Message | None, reply: Reply, chat: Chat) -> Reply:
    """Returns the reply to insert, given the `existing` message with its id, if the chat has one.

    The user's edits are never overwritten. If they only added to the reply, nothing more is inserted. If they changed
    its text, the reply gets a new id, so that it is inserted again below their version.
    """
    if not existing:
        return reply
    so_far = edits.reply_so_far(chat, reply.id)
    if so_far.startswith(reply.written):
        return replace(reply, text=existing.body.text)
    return reply if reply.written.startswith(so_far) else replace(reply, id=new_id())
