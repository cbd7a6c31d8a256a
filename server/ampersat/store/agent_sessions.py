"""Stores which session of an agent a chat has, and what that session has seen."""

from dataclasses import dataclass
from pathlib import Path

from ampersat.privacy.fields import FileNames, Verbatim, rewritten
from ampersat.privacy.gate import Released
from ampersat.privacy.sealed_names import unsealed
from ampersat.store import agent_picks
from ampersat.store.folder import Store
from ampersat.workspace.roots import Roots


@dataclass(frozen=True)
class Stamp:
    """A file's size and the time of its last change, or None if it is missing."""

    relpath: FileNames[str]
    state: tuple[int, int] | None

    @staticmethod
    def of(relpath: str, path: Path) -> "Stamp":
        try:
            status = path.stat()
        except (OSError, ValueError):
            return Stamp(relpath, None)
        return Stamp(relpath, (status.st_size, status.st_mtime_ns))


@dataclass(frozen=True)
class AgentSession:
    """`version` is a digest of the conversation as the session knows it, and of the settings that it depends on.

    `files` are those that it was sent or has used, and `pieces` are digests of the automatic context that it was sent.
    `stamps` say how the files that it has worked with stood when its last turn ended.
    """

    id: Verbatim[str]
    version: Verbatim[str]
    files: FileNames[tuple[str, ...]] = ()
    pieces: Verbatim[tuple[str, ...]] = ()
    stamps: tuple[Stamp, ...] = ()


def session_of(store: Store, chat: Path | None, roots: Roots) -> AgentSession | None:
    """Returns a chat's session, with the true names of its files."""
    session = agent_picks.load(store, chat, AgentSession)
    return rewritten(session, lambda relpath, _: unsealed(relpath, roots.path))


def keep_session(store: Store, chat: Path | None, session: Released[AgentSession]) -> None:
    agent_picks.save(store, chat, session.value)


def forget_session(store: Store, chat: Path | None) -> None:
    with store.writing():
        (store.folder / agent_picks.file_name(store, chat, AgentSession)).unlink(missing_ok=True)


def follow_rename(store: Store, chat: Path, new: Path) -> None:
    """Gives a chat's picks and its session to its new name."""
    agent_picks.copy_picks(store, chat, new)
    if session := agent_picks.load(store, chat, AgentSession):
        agent_picks.save(store, new, session)
