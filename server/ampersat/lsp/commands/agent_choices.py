"""The commands that pick a mode or a model of the chat's agent."""

from collections.abc import Iterator
from pathlib import Path

from ampersat.backends.agents.interface import Choice, ChoiceKind, ChoiceValue
from ampersat.backends.interface import Model
from ampersat.errors import RefusedError
from ampersat.lsp import dialogs
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Fix, Span
from ampersat.processes.threads import in_thread
from ampersat.prompt.plan import Plan
from ampersat.store.agent_picks import pick_choice

_CHOOSE, _SET = "ampersat.chooseForAgent", "ampersat.setForAgent"


def register(server: Server) -> None:
    # An editor that cannot show a list gets its items as code actions, until the user takes one.
    offered: dict[str, list[Fix]] = {}

    @server.chat_command(_CHOOSE)
    async def choose(chat: OpenChat, kind: ChoiceKind) -> None:
        from ampersat.conversation.agents.choices import agent_choices

        model, path = await _agent_of(chat)
        with server.client.progress(f"Asking {model.short_name} for its {kind}s"):
            choices = await agent_choices(chat.project, path, model)
        if not (choice := next((each for each in choices if each.kind == kind and each.values), None)):
            raise RefusedError(f"{model.id} offers no {kind}s to pick from; set that in its own settings")
        options = {_label(value, choice): value for value in choice.values}
        if not dialogs.can_pick(server.client):
            offered[chat.uri] = [
                Fix(f"Use the {kind} {label}", None, _SET, (kind, v.id)) for label, v in options.items()
            ]
            server.client.show_message(f"the {kind}s of {model.short_name} are now among the code actions")
            return
        listed = [(label, value.description) for label, value in options.items()]
        if label := await dialogs.pick(server.client, f"Which {kind} of {model.short_name}?", listed):
            await set_value(chat, kind, options[label].id)

    @server.chat_command(_SET)
    async def set_value(chat: OpenChat, kind: ChoiceKind, value: str) -> None:
        model, path = await _agent_of(chat)
        await in_thread(pick_choice, chat.project.store, path, model.id, kind, value)
        offered.pop(chat.uri, None)
        server.client.show_message(f"from this chat's next turn on, {model.short_name} uses the {kind} {value}")
        chat.refresh_soon(0)

    def actions(chat: OpenChat, plan: Plan, span: Span) -> Iterator[Fix]:
        if plan.model.is_agent and not chat.is_external_prompt and span[0] >= plan.chat.draft.start:
            yield from offered.get(chat.uri, ())
            for kind in ("mode", "model"):
                yield Fix(f"Pick the agent's {kind}…", command=_CHOOSE, arguments=(kind,))

    server.action_providers.append(actions)
    server.on_close.append(lambda chat: offered.pop(chat.uri, None))


def _label(value: ChoiceValue, choice: Choice) -> str:
    has_namesake = any(other.name == value.name and other is not value for other in choice.values)
    return value.name + f" [{value.id}]" * has_namesake + " (in use)" * (value.id == choice.current)


async def _agent_of(chat: OpenChat) -> tuple[Model, Path]:
    if not (model := (await chat.fresh_plan()).model).is_agent:
        raise RefusedError(f"{model.id} is not a coding agent; pick one as this chat's model first")
    if not chat.path:
        raise RefusedError("the pick is kept by the chat's file name; save the chat first")
    return model, chat.path
