"""Shows inlay hints: the tokens after each mention, the total on the draft, and the usage on each reply."""

from collections.abc import Iterator

from lsprotocol import types

from ampersat.lsp.client import Client
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.prompt.budget.stages import old_mention_cost
from ampersat.prompt.explain.costs import draft_line, reply_total
from ampersat.prompt.plan import DraftMention, Plan

_HOW_TO_START = " · type @ to mention; Send is a code action"


def register(server: Server) -> None:
    @server.chat_request(types.TEXT_DOCUMENT_INLAY_HINT)
    async def hints(chat: OpenChat, params: types.InlayHintParams) -> list[types.InlayHint]:
        plan, document = await chat.plan(), chat.document
        start, end = document.line_span(params.range.start.line)[0], document.line_span(params.range.end.line)[1]
        return [
            types.InlayHint(document.position(offset), label, padding_left=True)
            for offset, label in _hints(server.client, chat, plan, start, end)
            if start <= offset <= end
        ]


def _hints(client: Client, chat: OpenChat, plan: Plan, start: int, end: int) -> Iterator[tuple[int, str]]:
    """Yields the offset and the label of each hint. Turns outside `start` to `end` are skipped.

    VS Code would wrap a total in the middle of a number, so its code lenses show those.
    """
    records = plan.snapshot.history.records
    for kept in plan.turns_in(start, end):
        for old in kept.past.mentions:
            size = plan.amount(old_mention_cost(old, plan.model))
            yield old.span[1], "compressed" if kept.form != "whole" else f"{size} stale" if old.changes else size
        for reply in () if client.is_our_vscode else kept.past.turn.replies:
            record = records.get(reply.id or "")
            if record and reply.marker and record.ending != "streaming":
                yield reply.marker[1], reply_total(record)
    for mention in plan.mentions:
        if label := _label(plan, mention):
            yield mention.span[1], label
    if not client.has_total_in_lens and not chat.is_external_prompt:
        # An extended client shows this advice itself, with its own keys.
        is_advised = not client.is_extended and not plan.chat.draft.body.raw.strip() and not chat.sending
        yield chat.draft_first_line[1], draft_line(plan) + _HOW_TO_START * is_advised


def _label(plan: Plan, mention: DraftMention) -> str | None:
    size = f"{plan.amount(mention.raw_tokens)} tok"
    return {"sent": size, "cut": f"{size}, cut", "pending": "…", "unresolved": None}.get(mention.state, mention.state)
