"""Stores what the user has picked for a chat: the agents that its header may name, and their modes and models.

A chat file may come with a cloned repository, so these are kept in the state folder, by the chat's path.
"""

import hashlib
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import msgspec

from ampersat.store.folder import Store
from ampersat.workspace.roots import real

T = TypeVar("T")
_FOLDER = "agents"


@dataclass(frozen=True)
class Picks:
    """`choices` has the mode and the model for each agent's id, as in {"acp/codex": {"mode": "agent"}}."""

    agents: tuple[str, ...] = ()
    choices: dict[str, dict[str, str]] = field(default_factory=dict)


def file_name(store: Store, chat: Path | None, kind: type) -> str:
    """Returns the name in the state folder of a chat's value of this class. Chats without a file share one."""
    path = real(chat) if chat else Path()
    # A relative path stays right when the project moves.
    name = path.relative_to(store.root) if path.is_relative_to(store.root) else path
    return f"{_FOLDER}/{hashlib.sha256(os.fsencode(name)).hexdigest()[:24]}.{kind.__name__.lower()}.json"


def load(store: Store, chat: Path | None, kind: type[T]) -> T | None:
    """Returns a chat's value of this class. A missing or damaged file gives None."""
    try:
        return msgspec.json.decode((store.folder / file_name(store, chat, kind)).read_bytes(), type=kind)
    except (OSError, ValueError, msgspec.DecodeError):
        return None


def save(store: Store, chat: Path | None, value: object) -> None:
    store.make(_FOLDER)
    store.write(file_name(store, chat, type(value)), msgspec.json.encode(value))


def picks_of(store: Store, chat: Path | None) -> Picks:
    return load(store, chat, Picks) or Picks()


def pick_agent(store: Store, chat: Path | None, model: str) -> None:
    """Lets the chat's header name this agent."""
    picks = picks_of(store, chat)
    save(store, chat, replace(picks, agents=tuple(dict.fromkeys((*picks.agents, model)))))


def pick_choice(store: Store, chat: Path | None, model: str, kind: str, value: str) -> None:
    """Sets the "mode" or the "model" that an agent has in this chat."""
    picks = picks_of(store, chat)
    save(store, chat, replace(picks, choices={**picks.choices, model: {**picks.choices.get(model, {}), kind: value}}))


def copy_picks(store: Store, chat: Path | None, new: Path) -> None:
    """Gives a chat's picks to one that was made from it."""
    if picks := load(store, chat, Picks):
        save(store, new, picks)
