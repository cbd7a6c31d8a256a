"""Shows inlay hints: the tokens after each mention, the total on the draft, and the usage on each reply."""

from collections.abc import Iterator

from lsprotocol import types

from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.prompt.budget.stages import attachment_cost
from ampersat.prompt.explain.costs import chat_total, draft_total, reply_total
from ampersat.prompt.plan import DraftMention, Plan


def register(server: Server) -> None:
    @server.chat_request(types.TEXT_DOCUMENT_INLAY_HINT)
    async def hints(chat: OpenChat, params: types.InlayHintParams) -> list[types.InlayHint]:
        plan, document = await chat.plan(), chat.document
        start, end = document.line_span(params.range.start.line)[0], document.line_span(params.range.end.line)[1]
        return [
            types.InlayHint(document.position(offset), label, padding_left=True)
            for offset, label in _hints(chat, plan, start, end, with_usage=not server.client.is_our_vscode)
            if start <= offset <= end
        ]


def _hints(chat: OpenChat, plan: Plan, start: int, end: int, *, with_usage: bool) -> Iterator[tuple[int, str]]:
    """Yields the offset and the label of each hint. Turns outside `start` to `end` are skipped.

    `with_usage` is false for VS Code, which would wrap the usage in the middle of a number. Its code lens shows it.
    """
    records = plan.snapshot.history.records
    for kept in plan.turns_in(start, end):
        for old in kept.past.mentions:
            size = plan.amount(sum(attachment_cost(part, plan.model) for part in old.parts))
            yield old.span[1], "compressed" if kept.form != "whole" else f"{size} stale" if old.changes else size
        for reply in kept.past.turn.replies if with_usage else ():
            record = records.get(reply.id or "")
            if record and reply.marker and record.ending != "streaming":
                yield reply.marker[1], reply_total(record)
    for mention in plan.mentions:
        if label := _label(plan, mention):
            yield mention.span[1], label
    if not chat.is_external_prompt:
        verdict = "refused" if plan.over_budget else None
        yield chat.draft_first_line[1], " · ".join(filter(None, (draft_total(plan), verdict, chat_total(plan))))


def _label(plan: Plan, mention: DraftMention) -> str | None:
    size = f"{plan.amount(mention.raw_tokens)} tok"
    return {"sent": size, "cut": f"{size}, cut", "pending": "…", "unresolved": None}.get(mention.state, mention.state)
