"""Send and Stop, and all else that calls the model."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from typing import TYPE_CHECKING, Any

from ampersat.chat.edits import DisturbedError
from ampersat.errors import AmpersatError, RefusedError
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Fix, Notice, Span
from ampersat.progress import Activity
from ampersat.project.read_mode import ReadMode
from ampersat.prompt.gather.gather import ReadOptions, gather
from ampersat.prompt.gather.past_turn import Resend
from ampersat.prompt.plan import Plan, checked_plan

if TYPE_CHECKING:
    from ampersat.lsp.buffer_view import BufferView

SEND = Fix("Send", command="ampersat.send")
STOP = Fix("Stop", command="ampersat.stop")
_FAST = Fix("Compact without a model", command="ampersat.compact", arguments=("fast",))


def register(server: Server) -> None:
    @server.chat_command("ampersat.send")
    def send_draft(chat: OpenChat) -> None:
        from ampersat.conversation.send import send

        begin(server, chat, lambda view: send(chat.project, view, before=chat.snapshot))

    @server.chat_command("ampersat.stop")
    def stop(chat: OpenChat) -> None:
        _stop(chat)

    @server.chat_command("ampersat.retry")
    def retry(chat: OpenChat, turn: int, model: str | None = None, mentions: str = "") -> None:
        from ampersat.conversation.send import resend

        begin(server, chat, lambda view: resend(chat.project, view, Resend("retry", turn), model or None, mentions))

    @server.chat_command("ampersat.continue")
    def go_on(chat: OpenChat, turn: int) -> None:
        from ampersat.conversation.send import resend

        begin(server, chat, lambda view: resend(chat.project, view, Resend("continue", turn)))

    @server.chat_command("ampersat.compact")
    def compact(chat: OpenChat, argument: str = "") -> None:
        from ampersat.conversation.compaction import compact_on_request

        async def work(view: "BufferView") -> None:
            snapshot = await gather(chat.project, view.chat, ReadOptions(ReadMode.SUMMARY), chat.snapshot)
            await compact_on_request(chat.project, view, checked_plan(snapshot), argument)

        begin(server, chat, work)

    def actions(chat: OpenChat, _plan: Plan, _span: Span) -> Iterator[Fix]:
        if not chat.is_prompt:
            yield STOP if chat.sending else SEND

    server.actions.append(actions)


def _stop(chat: OpenChat) -> None:
    """A second Stop must not interrupt the placing of what has arrived."""
    if chat.sending and not chat.sending.cancelling():
        chat.sending.cancel()


def begin(server: Server, chat: OpenChat, work: Callable[["BufferView"], Coroutine[Any, Any, object]]) -> None:
    """Runs `work` on the buffer as it is now. A chat does one such thing at a time."""
    from ampersat.conversation.compaction import CompactionError
    from ampersat.lsp.buffer_view import BufferView

    if chat.is_prompt:
        raise RefusedError("this buffer is another tool's prompt; expand it and send it there")
    if chat.sending:
        server.client.say("a reply is still on its way; wait for it, or stop it")
        return
    view = BufferView(server, chat)
    chat.kept = [(reply_id, notice) for reply_id, notice in chat.kept if reply_id and notice.code != "send-failed"]

    def failed(message: str, *fixes: Fix) -> None:
        chat.kept.append((view.reply.id if view.reply else None, Notice("send-failed", message, "error", fixes=fixes)))

    async def run() -> None:
        try:
            with server.client.progress("Ampersat", cancel=lambda: _stop(chat)) as view.report:
                await work(view)
        except asyncio.CancelledError:
            if chat.progress and chat.progress.activity is Activity.SUMMARISING:
                chat.kept.append((None, Notice("compacted", "summarising was stopped", "info", fixes=(_FAST,))))
        except AmpersatError as error:
            fixes = [_FAST] if isinstance(error, CompactionError) else []
            if isinstance(error, DisturbedError) and view.reply:
                server.interrupted[chat.uri] = view.reply
            failed(str(error), *fixes)
            server.client.say(str(error), "warning" if chat.closed else "error")

    def ended(_task: object) -> None:
        chat.sending = chat.progress = None
        chat.publish_soon()
        chat.refresh_soon(0)

    chat.sending = server.spawn(run())
    chat.sending.add_done_callback(ended)
    server.spawn(server.publish(chat))
