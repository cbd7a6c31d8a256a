"""The code actions on an earlier turn, and the commands that pin, unpin and fork it. None of them deletes text."""

from collections.abc import Iterator

from ampersat.chat import edits
from ampersat.chat.edits import Edit
from ampersat.chat.file import Chat, Turn
from ampersat.errors import RefusedError
from ampersat.lsp import dialogs
from ampersat.lsp.chat_edits import place
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Fix, Span
from ampersat.processes.threads import in_thread
from ampersat.prompt.plan import Plan

_MAX_MODELS = 6
_CHOOSE_RETRY = "ampersat.chooseRetry"


def register(server: Server) -> None:
    known_models: list[str] = []
    running_listing: list[object] = []

    async def actions(chat: OpenChat, plan: Plan, span: Span) -> list[Fix]:
        turn = plan.chat.turn_at(span[0])
        if not turn or chat.is_external_prompt:
            return []
        if server.client.has_dialogs:
            return list(
                _actions(
                    chat,
                    plan,
                    turn,
                    [Fix("Retry with another model…", command=_CHOOSE_RETRY, arguments=(turn.number,))],
                )
            )
        if turn.reply and not running_listing:
            running_listing.append(server.spawn(list_models()))
        others = [model for model in _used_first(plan, known_models) if model != plan.model.id][:_MAX_MODELS]
        return list(_actions(chat, plan, turn, [_retry(plan, turn, model) for model in others]))

    async def list_models() -> None:
        """Updates the models that Retry offers. Asking the providers can take seconds, so the menu does not wait."""
        try:
            known_models[:] = [model for model, _ in await in_thread(server.app.models.choices)]
        finally:
            running_listing.clear()

    @server.chat_command(_CHOOSE_RETRY)
    async def choose_retry(chat: OpenChat, number: int) -> None:
        plan, listed = await chat.plan(), dict(await in_thread(server.app.models.choices))
        others = [(model, listed[model]) for model in _used_first(plan, list(listed)) if model != plan.model.id]
        options = [(plan.model.id, "this chat's model"), *others]
        if model := await dialogs.pick(server.client, "Retry with which model?", options):
            server.run_command(chat.uri, _retry(plan, _turn(chat.chat, number), model))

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

        path = await in_thread(fork, chat.project, chat.chat, _turn(chat.chat, number), chat.path)
        await server.client.show_chat(path)

    server.action_providers.append(actions)


def _turn(chat: Chat, number: int) -> Turn:
    if not 1 <= number <= len(chat.all_turns):
        raise RefusedError(f"there is no turn {number}; this chat has {len(chat.all_turns)}, counted from 1")
    return chat.all_turns[number - 1]


def _used_first(plan: Plan, models: list[str]) -> list[str]:
    """Returns the models with those that have replied in this chat first."""
    used = {record.model for record in plan.snapshot.history.records.values()}
    return sorted(models, key=lambda model: model not in used)


def _retry(plan: Plan, turn: Turn, model: str) -> Fix:
    arguments = (turn.number,) if model == plan.model.id else (turn.number, model)
    return Fix(f"Retry with {model}", command="ampersat.retry", arguments=arguments)


def _actions(chat: OpenChat, plan: Plan, turn: Turn, other_models: list[Fix]) -> Iterator[Fix]:
    """Yields a turn's actions. Those that come and go are last, so that the others keep their places in the menu."""
    number, reply = turn.number, turn.reply
    can_resend = reply is not None and not chat.sending
    if can_resend:
        yield _retry(plan, turn, plan.model.id)
    if reply and reply.id in plan.snapshot.history.records:
        yield Fix("Details of this turn", command="ampersat.explain", arguments=(number,))
    if not turn.pinned:
        yield Fix("Pin this turn", command="ampersat.pin", arguments=(number,))
    elif not turn.message.body.command("pin"):
        yield Fix("Unpin this turn", command="ampersat.unpin", arguments=(number,))
    yield Fix("Fork from here", command="ampersat.fork", arguments=(number,))
    if can_resend:
        yield from other_models
    if can_resend and reply and edits.INCOMPLETE in reply.attributes:
        yield Fix("Continue this reply", command="ampersat.continue", arguments=(number,))
