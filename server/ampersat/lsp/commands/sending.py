"""The commands that call the model (send, retry, continue and compact), and the command that stops them."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from typing import TYPE_CHECKING, Any

from lsprotocol import types

from ampersat.chat.edits import DisturbedError
from ampersat.chat.file import Chat, parse
from ampersat.errors import AmpersatError, RefusedError
from ampersat.lsp.failures import COMPACT_FAST, report_failure
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Fix, Notice, Span
from ampersat.progress import Activity
from ampersat.project.read_mode import ReadMode
from ampersat.prompt.gather.gather import gather
from ampersat.prompt.gather.past_turn import Resend
from ampersat.prompt.plan import Plan, checked_plan

if TYPE_CHECKING:
    from ampersat.lsp.buffer_view import BufferView

SEND = Fix("Send", command="ampersat.send")
STOP = Fix("Stop", command="ampersat.stop")


def register(server: Server) -> None:
    @server.chat_command("ampersat.send")
    def send(chat: OpenChat, end: dict[str, int] | None = None) -> None:
        send_draft(server, chat, _as_sent(chat, end))

    @server.chat_command("ampersat.stop")
    def stop(chat: OpenChat) -> None:
        _stop(chat)

    @server.chat_command("ampersat.retry")
    def retry(chat: OpenChat, turn: int, model: str | None = None, mentions: str = "") -> None:
        from ampersat.conversation.send import resend

        _start_send(
            server, chat, lambda view: resend(chat.project, view, Resend("retry", turn), model or None, mentions)
        )

    @server.chat_command("ampersat.continue")
    def continue_reply(chat: OpenChat, turn: int) -> None:
        from ampersat.conversation.send import resend

        _start_send(server, chat, lambda view: resend(chat.project, view, Resend("continue", turn)))

    @server.chat_command("ampersat.compact")
    def compact(chat: OpenChat, argument: str = "") -> None:
        from ampersat.conversation.compaction import compact_on_request

        async def work(view: "BufferView") -> None:
            snapshot = await gather(chat.project, view.chat, chat.read_options(ReadMode.SUMMARY), chat.snapshot)
            await compact_on_request(chat.project, view, checked_plan(snapshot), argument)

        _start_send(server, chat, work)

    def actions(chat: OpenChat, _plan: Plan, _span: Span) -> Iterator[Fix]:
        if not chat.is_external_prompt:
            yield STOP if chat.sending else SEND

    server.action_providers.append(actions)


def send_draft(server: Server, chat: OpenChat, sent: Chat | None = None) -> None:
    """Starts sending the chat's draft, or the draft of `sent`, which is the chat as it was a moment ago."""
    from ampersat.conversation.send import send

    _start_send(server, chat, lambda view: send(chat.project, view, before=chat.snapshot), sent)


def _as_sent(chat: OpenChat, end: dict[str, int] | None) -> Chat:
    """Returns the chat without what was typed after `end`, the position at which it ended when Send was pressed."""
    now = chat.chat
    if end is None:
        return now
    offset = chat.document.offset(types.Position(max(end.get("line", 0), 0), max(end.get("character", 0), 0)))
    is_in_draft = now.draft is now.messages[-1] and now.draft.body_start <= offset
    return parse(now.text[:offset], now, offset) if is_in_draft and now.text[offset:].strip() else now


def _stop(chat: OpenChat) -> None:
    """Cancels the send, but only once: a second Stop must not interrupt the insertion of the text that arrived."""
    if chat.sending and not chat.sending.cancelling():
        chat.sending.cancel()


def _start_send(
    server: Server,
    chat: OpenChat,
    work: Callable[["BufferView"], Coroutine[Any, Any, object]],
    sent: Chat | None = None,
) -> None:
    """Starts `work` as the chat's send, with a progress bar, and turns its failure into a diagnostic.

    `work` gets a view of `sent`, or else of the buffer as it is at this moment. A chat runs one send at a time.
    """
    from ampersat.lsp.buffer_view import BufferView

    if chat.is_external_prompt:
        raise RefusedError("this buffer is another tool's prompt; expand it and send it there")
    if chat.sending:
        server.client.show_message("a reply is still being written; wait for it, or stop it")
        return
    view = BufferView(server, chat, sent or chat.chat)
    chat.send_notices = [
        (reply_id, notice) for reply_id, notice in chat.send_notices if reply_id and notice.code != "send-failed"
    ]

    async def run() -> None:
        try:
            with server.client.progress("Ampersat", cancel=lambda: _stop(chat)) as view.update_progress_bar:
                await work(view)
        except asyncio.CancelledError:
            if chat.progress and chat.progress.activity is Activity.SUMMARISING:
                stopped = Notice("compacted", "summarising was stopped", "info", fixes=(COMPACT_FAST,))
                chat.send_notices.append((None, stopped))
        except AmpersatError as error:
            if isinstance(error, DisturbedError) and view.reply:
                server.interrupted_replies[chat.uri] = view.reply
            report_failure(server, chat, error, view.reply.id if view.reply else None)

    def on_done(_task: object) -> None:
        chat.sending = chat.progress = chat.streaming = chat.after_edit = None
        chat.publish_soon()
        chat.refresh_soon(0)
        if view.reply and view.is_complete and not chat.closed:
            for listener in server.on_reply:
                server.spawn(listener(chat, view.reply.id), "handling the reply")

    chat.sending = server.spawn(run(), "sending")
    chat.sending.add_done_callback(on_done)
    server.spawn(server.publish(chat))
