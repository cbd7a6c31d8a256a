"""Code lenses: Send or Stop and Explain on the draft, and Details on each reply."""

from collections.abc import Iterator

from lsprotocol import types

from ampersat.lsp.features.explain import EXPLAIN
from ampersat.lsp.features.sending import SEND, STOP
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Fix
from ampersat.prompt.plan import Plan


def register(server: Server) -> None:
    @server.chat_request(types.TEXT_DOCUMENT_CODE_LENS)
    async def lenses(chat: OpenChat, _params: types.CodeLensParams) -> list[types.CodeLens]:
        found = () if chat.is_prompt else _lenses(chat, await chat.plan())
        return [types.CodeLens(chat.document.range((at, at)), server.as_command(chat, fix)) for at, fix in found]


def _lenses(chat: OpenChat, plan: Plan) -> Iterator[tuple[int, Fix]]:
    for turn in plan.chat.all_turns:
        if turn.reply and turn.reply.id in plan.snapshot.history.records:
            yield turn.reply.start, Fix("Details", command="ampersat.explain", arguments=(turn.number,))
        if turn.reply and "incomplete" in turn.reply.attributes and not chat.sending:
            yield turn.reply.start, Fix("Continue", command="ampersat.continue", arguments=(turn.number,))
    yield chat.head[0], STOP if chat.sending else SEND
    yield chat.head[0], EXPLAIN
