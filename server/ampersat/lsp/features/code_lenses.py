"""Shows code lenses: Send or Stop and Explain on the draft, a few on each reply, and the providers' own."""

from collections.abc import Iterator
from dataclasses import replace

from lsprotocol import types

from ampersat.chat.edits import INCOMPLETE
from ampersat.lsp.client import Client
from ampersat.lsp.commands.explain import EXPLAIN
from ampersat.lsp.commands.sending import SEND, STOP
from ampersat.lsp.failures import CHOOSE_MODEL
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Fix
from ampersat.prompt.explain.costs import draft_line, reply_total
from ampersat.prompt.explain.look_ups import look_ups
from ampersat.prompt.plan import Plan
from ampersat.settings.provider import STARTER_MODEL


def register(server: Server) -> None:
    @server.chat_request(types.TEXT_DOCUMENT_CODE_LENS)
    async def lenses(chat: OpenChat, _params: types.CodeLensParams) -> list[types.CodeLens]:
        if chat.is_external_prompt:
            return []
        plan = await chat.plan()
        own = [*_on_replies(server.client, chat, plan), *_on_draft(server.client, chat, plan)]
        if server.client.is_neovim:
            own = list(dict.fromkeys([*own, *_remedies(server.client, chat, plan)]))
        found = sorted([*await server.collect(server.lens_providers, chat, plan), *own], key=lambda lens: lens[0])
        return [types.CodeLens(chat.document.range((at, at)), server.as_command(chat, fix)) for at, fix in found]


def _on_replies(client: Client, chat: OpenChat, plan: Plan) -> Iterator[tuple[int, Fix]]:
    retry = "ampersat.chooseRetry" if client.has_dialogs else "ampersat.retry"
    for turn in plan.chat.all_turns:
        if not (reply := turn.reply):
            continue
        about, record = (turn.number,), plan.snapshot.history.records.get(reply.id or "")
        if INCOMPLETE in reply.attributes and not chat.sending:
            yield reply.start, Fix("Continue", command="ampersat.continue", arguments=about)
        if not chat.sending:
            yield reply.start, Fix("Retry", command=retry, arguments=about)
        if record:
            usage = f" · {reply_total(record)}" if client.is_our_vscode and record.ending != "streaming" else ""
            for title in filter(None, (f"Details{usage}", look_ups(record.exchanges))):
                yield reply.start, Fix(title, command="ampersat.explain", arguments=about)


def _on_draft(client: Client, chat: OpenChat, plan: Plan) -> Iterator[tuple[int, Fix]]:
    at = chat.draft_first_line[0]
    yield at, STOP if chat.sending else SEND
    yield at, replace(EXPLAIN, title=f"Explain · {draft_line(plan)}") if client.has_total_in_lens else EXPLAIN


def _remedies(client: Client, chat: OpenChat, plan: Plan) -> Iterator[tuple[int, Fix]]:
    """Yields the fixes of what a send has reported, and a way off the starter model. Neovim has no buttons for them."""
    if client.has_dialogs and plan.model.id == STARTER_MODEL and not plan.chat.turns:
        yield chat.draft_first_line[0], CHOOSE_MODEL
    for reply_id, notice in chat.send_notices:
        reply = plan.chat.with_id(reply_id) if reply_id else None
        if reply or not reply_id:
            yield from (
                (reply.start if reply else chat.draft_first_line[0], fix) for fix in notice.fixes if fix.command
            )
