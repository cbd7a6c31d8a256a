"""The code actions on an earlier turn, and the commands that pin, unpin and fork it. None of them deletes text."""

from collections.abc import Iterator

from ampersat.chat import edits
from ampersat.chat.edits import Edit
from ampersat.chat.file import Chat, Turn
from ampersat.errors import RefusedError
from ampersat.lsp.chat_edits import place
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.report_and_clipboard import show_chat
from ampersat.lsp.server import Server
from ampersat.notice import Fix, Span
from ampersat.processes.threads import in_thread
from ampersat.prompt.plan import Plan

_MAX_MODELS = 6


def register(server: Server) -> None:
    known_models: list[str] = []
    running_listing: list[object] = []

    async def actions(chat: OpenChat, plan: Plan, span: Span) -> list[Fix]:
        turn = plan.chat.turn_at(span[0])
        if not turn or chat.is_external_prompt:
            return []
        if turn.reply and not running_listing:
            running_listing.append(server.spawn(list_models()))
        return list(_actions(chat, plan, turn, known_models))

    async def list_models() -> None:
        """Updates the models that Retry offers. Asking the providers can take seconds, so the menu does not wait."""
        try:
            known_models[:] = [model for model, _ in await in_thread(server.app.models.choices)]
        finally:
            running_listing.clear()

    @server.chat_command("ampersat.pin")
    async def pin(chat: OpenChat, number: int) -> None:
        await place(server.client, chat, lambda now: edits.flag(now, _turn(now, number).message, "pin"), "pin")

    @server.chat_command("ampersat.unpin")
    async def unpin(chat: OpenChat, number: int) -> None:
        def change(now: Chat) -> Edit | None:
            turn = _turn(now, number)
            return next(filter(None, (edits.unflag(now, m, "pin") for m in (turn.message, *turn.replies))), None)

        await place(server.client, chat, change, "unpin")

    @server.chat_command("ampersat.fork")
    async def fork_here(chat: OpenChat, number: int) -> None:
        from ampersat.conversation.handover import fork

        await show_chat(server.client, await in_thread(fork, chat.project, chat.chat, _turn(chat.chat, number)))

    server.action_providers.append(actions)


def _turn(chat: Chat, number: int) -> Turn:
    if not 1 <= number <= len(chat.all_turns):
        raise RefusedError(f"there is no turn {number}; this chat has {len(chat.all_turns)}, counted from 1")
    return chat.all_turns[number - 1]


def _actions(chat: OpenChat, plan: Plan, turn: Turn, models: list[str]) -> Iterator[Fix]:
    number, reply = turn.number, turn.reply
    if reply and not chat.sending:
        if "incomplete" in reply.attributes:
            yield Fix("Continue this reply", command="ampersat.continue", arguments=(number,))
        used = [record.model for record in plan.snapshot.history.records.values()]
        yield Fix(f"Retry with {plan.model.id}", command="ampersat.retry", arguments=(number,))
        for model in [m for m in dict.fromkeys([*used, *models]) if m != plan.model.id and m in models][:_MAX_MODELS]:
            yield Fix(f"Retry with {model}", command="ampersat.retry", arguments=(number, model))
    if reply and reply.id in plan.snapshot.history.records:
        yield Fix("Details of this turn", command="ampersat.explain", arguments=(number,))
    if not turn.pinned:
        yield Fix("Pin this turn", command="ampersat.pin", arguments=(number,))
    elif not turn.message.body.command("pin"):
        yield Fix("Unpin this turn", command="ampersat.unpin", arguments=(number,))
    yield Fix("Fork from here", command="ampersat.fork", arguments=(number,))
