"""Keeps the editor's status line, inlay hints and code lenses current when a chat's Plan changes."""

from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.question import Question
from ampersat.lsp.server import Server
from ampersat.prompt.explain.costs import draft_total
from ampersat.prompt.plan import Plan
from ampersat.store.chats import title_of


def register(server: Server) -> None:
    last_status: dict[str, object] = {}
    last_state: dict[str, object] = {}

    def on_plan(chat: OpenChat, plan: Plan) -> None:
        # A client requests hints by itself after an edit, but not when the server has read something new or a send
        # starts or ends. Each new reading gives the Snapshot a new memo.
        state = plan.snapshot.memo, chat.sending is not None, chat.question
        if last_state.get(chat.uri) != state:
            last_state[chat.uri] = state
            server.client.refresh_annotations()
        if server.client.is_extended and last_status.get(chat.uri) != (status := _status(chat, plan)):
            last_status[chat.uri] = status
            server.client.notify("ampersat/status", status)

    def on_close(chat: OpenChat) -> None:
        last_status.pop(chat.uri, None)
        last_state.pop(chat.uri, None)

    server.on_plan.append(on_plan)
    server.on_close.append(on_close)


def _status(chat: OpenChat, plan: Plan) -> dict[str, object]:
    """Returns the params of the `ampersat/status` notification."""
    activity = "waiting for you" if chat.question else chat.progress.message if chat.progress else None
    return {
        "uri": chat.uri,
        "title": title_of(plan.chat),
        "model": plan.model.id,
        "tokens": plan.tokens,
        "budget": plan.budget,
        "estimated": not plan.model.exact,
        "refused": plan.over_budget is not None,
        "sending": chat.sending is not None,
        "activity": activity,
        "question": _question(chat.question) if chat.question else None,
        "text": f"{plan.model.short_name} · {(activity or 'replying') if chat.sending else draft_total(plan)}",
    }


def _question(question: Question) -> dict[str, object]:
    answers = [{"title": fix.title, "arguments": fix.arguments} for fix in question.answers]
    shown = {"title": question.title, "text": question.text, "language": question.language}
    return {"id": question.id, **shown, "answers": answers}
