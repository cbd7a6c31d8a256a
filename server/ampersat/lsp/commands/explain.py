"""The Explain command, which shows what a draft or a turn sends, and the Copy command, which copies the prompt."""

from collections.abc import Iterator

from ampersat.lsp.clipboard import copy_text
from ampersat.lsp.details import show_report
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Fix, Span
from ampersat.processes.threads import in_thread
from ampersat.project.read_mode import ReadMode
from ampersat.prompt.explain import report
from ampersat.prompt.gather.gather import gather
from ampersat.prompt.plan import Plan, checked_plan, plan

EXPLAIN = Fix("Explain", command="ampersat.explain")


def register(server: Server) -> None:
    @server.chat_command("ampersat.explain")
    async def explain(chat: OpenChat, turn: int | None = None) -> None:
        if turn is None:
            snapshot = await gather(chat.project, chat.chat, chat.read_options(ReadMode.EXPLAIN), chat.snapshot)
            explained = await in_thread(report.of_draft, plan(snapshot))
        else:
            explained = await in_thread(report.of_turn, await chat.plan(), chat.project.store, turn)
        await show_report(server.client, chat, explained)

    @server.chat_command("ampersat.copy")
    async def copy(chat: OpenChat) -> None:
        snapshot = await gather(chat.project, chat.chat, chat.read_options(ReadMode.COPY), chat.snapshot)
        await copy_text(server.client, chat, await in_thread(report.for_clipboard, checked_plan(snapshot)))

    def actions(chat: OpenChat, _plan: Plan, _span: Span) -> Iterator[Fix]:
        if not chat.is_external_prompt:
            yield EXPLAIN

    server.action_providers.append(actions)
