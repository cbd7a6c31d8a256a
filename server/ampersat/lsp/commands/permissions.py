"""Shows an agent's open request as a diagnostic and code actions, and takes the user's answer."""

from collections.abc import Iterator

from ampersat.errors import RefusedError
from ampersat.lsp import dialogs
from ampersat.lsp.agents import permissions
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.question import Question
from ampersat.lsp.server import Server
from ampersat.notice import Fix, Notice, Span
from ampersat.prompt.plan import Plan


def register(server: Server) -> None:
    @server.chat_command("ampersat.answer")
    def answer(chat: OpenChat, key: str, option: str) -> None:
        question = _open(chat, key)
        question.answer.set_result(next((each for each in question.permission.options if each.id == option), None))

    @server.file_command("ampersat.chooseAnswer")
    async def choose_answer(uri: str) -> None:
        """The user may be in any file when the request comes."""
        waiting = [chat for chat in server.chats.values() if chat.question]
        if not (chat := next((chat for chat in waiting if chat.uri == uri), waiting[0] if waiting else None)):
            raise RefusedError("no agent is waiting for an answer")
        question = _open(chat, None)
        choices = {fix.title: fix for fix in question.choices}
        if title := await dialogs.pick(server.client, question.title, [(title, "") for title in choices]):
            server.run_command(chat.uri, choices[title])

    @server.chat_command("ampersat.showRequest")
    async def show_request(chat: OpenChat, key: str) -> None:
        await permissions.show(server, chat, _open(chat, key))

    def notices(chat: OpenChat, plan: Plan) -> Iterator[Notice]:
        if not (question := chat.question):
            return
        if server.client.has_agents:
            yield Notice("permission", question.title, "warning", fixes=tuple(question.choices))
            return
        # Helix shows a diagnostic only under the cursor, which is still in the message or already in the draft.
        reply = plan.chat.with_id(chat.streaming) if chat.streaming else None
        turn = plan.chat.turn_at(reply.start) if reply else None
        span = (turn.message.start, plan.chat.draft.end) if turn else None
        yield Notice("permission", question.excerpt, "warning", span, tuple(question.choices))

    def actions(chat: OpenChat, _plan: Plan, _span: Span) -> list[Fix]:
        return chat.question.choices if chat.question else []

    def lenses(chat: OpenChat, _plan: Plan) -> Iterator[tuple[int, Fix]]:
        if chat.question and dialogs.can_pick(server.client):
            yield (
                chat.draft_first_line[0],
                Fix(f"Answer {chat.question.permission.agent}…", command="ampersat.chooseAnswer"),
            )

    server.notice_providers.append(notices)
    server.action_providers.append(actions)
    server.lens_providers.append(lenses)


def _open(chat: OpenChat, key: str | None) -> Question:
    question = chat.question
    if not question or question.answer.done() or key not in (None, question.id):
        raise RefusedError("that request is no longer open, so nothing was allowed")
    return question
