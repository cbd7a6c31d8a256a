"""Explain and Copy."""

from collections.abc import Iterator
from dataclasses import replace

from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.lsp.showing import copy_text, show_report
from ampersat.notice import Fix, Span
from ampersat.processes.threads import in_thread
from ampersat.prompt.explain import report
from ampersat.prompt.gather.gather import gather
from ampersat.prompt.layout import lay_out
from ampersat.prompt.plan import Plan, plan

EXPLAIN = Fix("Explain", command="ampersat.explain")


def register(server: Server) -> None:
    @server.chat_command("ampersat.explain")
    async def explain(chat: OpenChat, turn: int | None = None) -> None:
        if turn is None:
            snapshot = await gather(chat.project, chat.chat, chat.occasion(), chat.snapshot)
            explained = await in_thread(report.of_draft, plan(snapshot))
        else:
            explained = await in_thread(report.of_turn, await chat.plan(), chat.project.store, turn)
        await show_report(server.client, chat, explained)

    @server.chat_command("ampersat.copy")
    async def copy(chat: OpenChat) -> None:
        from ampersat.conversation.send import checked

        snapshot = await gather(
            chat.project, chat.chat, replace(chat.occasion(), settling=True, sending=True), chat.snapshot
        )
        await copy_text(server.client, chat, report.as_one_text(report.spoken(lay_out(checked(snapshot)))))

    def actions(chat: OpenChat, _plan: Plan, _span: Span) -> Iterator[Fix]:
        if not chat.is_prompt:
            yield EXPLAIN

    server.actions.append(actions)
