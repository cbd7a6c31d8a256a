"""Stores what the user has picked for a chat: the agents that its header may name, and their modes and models."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from ampersat.store import chat_values
from ampersat.store.folder import Store


@dataclass(frozen=True)
class Picks:
    """`choices` has the mode and the model for each agent's id, as in {"acp/codex": {"mode": "agent"}}."""

    agents: tuple[str, ...] = ()
    choices: dict[str, dict[str, str]] = field(default_factory=dict)


def picks_of(store: Store, chat: Path | None) -> Picks:
    return chat_values.load(store, chat, "picks", Picks) or Picks()


def pick_agent(store: Store, chat: Path | None, model: str) -> None:
    """Lets the chat's header name this agent."""
    picks = picks_of(store, chat)
    chat_values.save(store, chat, "picks", replace(picks, agents=tuple(dict.fromkeys((*picks.agents, model)))))


def pick_choice(store: Store, chat: Path | None, model: str, kind: str, value: str) -> None:
    """Sets the "mode" or the "model" that an agent has in this chat."""
    picks = picks_of(store, chat)
    choices = {**picks.choices, model: {**picks.choices.get(model, {}), kind: value}}
    chat_values.save(store, chat, "picks", replace(picks, choices=choices))


def copy_picks(store: Store, chat: Path | None, new: Path) -> None:
    """Gives a chat's picks to one that was made from it."""
    chat_values.copy(store, chat, new, ["picks"])
