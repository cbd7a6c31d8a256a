"""Works out which mode and model an agent has in a chat: the user's pick, or else their settings."""

from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ampersat.backends.agents.interface import Choice, ChoiceKind
from ampersat.backends.interface import Model
from ampersat.processes.threads import in_thread
from ampersat.project.project import Project
from ampersat.store.agent_picks import picks_of

if TYPE_CHECKING:
    from ampersat.backends.agents.agent import Agent


def running_agent(project: Project, model: Model) -> AbstractAsyncContextManager["Agent"]:
    """Lends an agent that works in the project's folder, and starts one if none is idle."""
    return project.models.agents.lend(model, project.root, project.workspace.gate.mask)


def wanted(project: Project, chat: Path | None, model: Model) -> dict[ChoiceKind, str]:
    """Returns the ids to set. A kind that is missing is left to the agent. It blocks."""
    picked = picks_of(project.store, chat).choices.get(model.id, {})
    # The model comes first, since the modes may depend on it.
    settings: dict[ChoiceKind, str | None] = {"model": model.settings.agent_model, "mode": model.settings.agent_mode}
    return {kind: value for kind, usual in settings.items() if (value := picked.get(kind, usual))}


async def agent_choices(project: Project, chat: Path | None, model: Model) -> tuple[Choice, ...]:
    """Returns the agent's modes and models, with those that the chat's next turn gets. Raises ModelError."""
    async with running_agent(project, model) as agent:
        session = next(iter(agent.sessions.values()), None) or await agent.new_session()
        # The agent may have changed its mode, and what the user is shown here must hold for the next turn.
        for each in agent.sessions.values():
            each.picked.clear()
    chosen = await in_thread(wanted, project, chat, model)
    offered = (offer.choice for offer in session.offers.values())
    return tuple(replace(choice, current=chosen.get(choice.kind, choice.current)) for choice in offered)
