"""Shows code lenses: Send or Stop and Explain on the draft, Details and Continue on replies, and the providers' own."""

from collections.abc import Iterator

from lsprotocol import types

from ampersat.lsp.commands.explain import EXPLAIN
from ampersat.lsp.commands.sending import SEND, STOP
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Fix
from ampersat.prompt.explain.costs import reply_total
from ampersat.prompt.plan import Plan


def register(server: Server) -> None:
    @server.chat_request(types.TEXT_DOCUMENT_CODE_LENS)
    async def lenses(chat: OpenChat, _params: types.CodeLensParams) -> list[types.CodeLens]:
        if chat.is_external_prompt:
            return []
        plan = await chat.plan()
        own = list(_lenses(chat, plan, with_usage=server.client.is_our_vscode))
        found = sorted([*await server.collect(server.lens_providers, chat, plan), *own], key=lambda lens: lens[0])
        return [types.CodeLens(chat.document.range((at, at)), server.as_command(chat, fix)) for at, fix in found]


def _lenses(chat: OpenChat, plan: Plan, *, with_usage: bool) -> Iterator[tuple[int, Fix]]:
    for turn in plan.chat.all_turns:
        if turn.reply and (record := plan.snapshot.history.records.get(turn.reply.id or "")):
            usage = f" · {reply_total(record)}" if with_usage and record.ending != "streaming" else ""
            yield turn.reply.start, Fix(f"Details{usage}", command="ampersat.explain", arguments=(turn.number,))
        if turn.reply and "incomplete" in turn.reply.attributes and not chat.sending:
            yield turn.reply.start, Fix("Continue", command="ampersat.continue", arguments=(turn.number,))
    yield chat.draft_first_line[0], STOP if chat.sending else SEND
    yield chat.draft_first_line[0], EXPLAIN
