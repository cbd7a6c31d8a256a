"""Stores which session of an agent a chat has, and what that session has seen."""

from dataclasses import dataclass
from pathlib import Path

from ampersat.privacy.fields import FileNames, Verbatim
from ampersat.privacy.gate import Released
from ampersat.store import agent_picks
from ampersat.store.folder import Store


@dataclass(frozen=True)
class AgentSession:
    """`version` is a digest of the conversation as the session knows it, and of the settings that it depends on.

    `files` are those that it was sent or has used, and `pieces` are digests of the automatic context that it was sent.
    """

    id: Verbatim[str]
    version: Verbatim[str]
    files: FileNames[tuple[str, ...]] = ()
    pieces: Verbatim[tuple[str, ...]] = ()


def session_of(store: Store, chat: Path | None) -> AgentSession | None:
    return agent_picks.load(store, chat, AgentSession)


def keep_session(store: Store, chat: Path | None, session: Released[AgentSession]) -> None:
    agent_picks.save(store, chat, session.value)


def forget_session(store: Store, chat: Path | None) -> None:
    with store.writing():
        (store.folder / agent_picks.file_name(store, chat, AgentSession)).unlink(missing_ok=True)


def follow_rename(store: Store, chat: Path, new: Path) -> None:
    """Gives a chat's picks and its session to its new name."""
    agent_picks.copy_picks(store, chat, new)
    if session := session_of(store, chat):
        agent_picks.save(store, new, session)
