"""Telling the client when a chat's figures have changed."""

from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.prompt.explain.costs import draft_total
from ampersat.prompt.plan import Plan


def register(server: Server) -> None:
    told: dict[str, object] = {}
    drawn: dict[str, object] = {}

    def on_plan(chat: OpenChat, plan: Plan) -> None:
        # A client fetches hints after each edit by itself. It must be told of what was read since.
        look = plan.snapshot.memo, chat.sending is not None
        if drawn.get(chat.uri) != look:
            drawn[chat.uri] = look
            server.client.refresh()
        if server.client.is_ours and told.get(chat.uri) != (status := _status(chat, plan)):
            told[chat.uri] = status
            server.client.notify("ampersat/status", status)

    def on_close(chat: OpenChat) -> None:
        told.pop(chat.uri, None)
        drawn.pop(chat.uri, None)

    server.on_plan.append(on_plan)
    server.on_close.append(on_close)


def _status(chat: OpenChat, plan: Plan) -> dict[str, object]:
    name = plan.model.name.rstrip("/").rpartition("/")[2]
    activity = chat.progress.message if chat.progress else None
    return {
        "uri": chat.uri,
        "model": plan.model.id,
        "tokens": plan.tokens,
        "budget": plan.budget,
        "estimated": not plan.model.exact,
        "refused": plan.over_budget is not None,
        "sending": chat.sending is not None,
        "activity": activity,
        "text": f"{name} · {(activity or 'replying') if chat.sending else draft_total(plan)}",
    }
