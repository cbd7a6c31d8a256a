"""Stores which session of an agent a chat has, and what that session has seen."""

from dataclasses import dataclass
from pathlib import Path

from ampersat.privacy.fields import FileNames, Verbatim, rewritten
from ampersat.privacy.gate import Released
from ampersat.privacy.sealed_names import unsealed
from ampersat.stamps import stamp_of
from ampersat.store import chat_values
from ampersat.store.folder import Store
from ampersat.workspace.roots import Roots


@dataclass(frozen=True)
class SeenFile:
    """A file's size and the time of its last change, or None if it is missing."""

    relpath: FileNames[str]
    state: tuple[int, int] | None

    @staticmethod
    def of(relpath: str, roots: Roots) -> "SeenFile":
        stamp = stamp_of(roots.path(relpath))
        return SeenFile(relpath, (stamp.size, stamp.modified_ns) if stamp else None)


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
    stamps: tuple[SeenFile, ...] = ()


def session_of(store: Store, chat: Path | None, roots: Roots) -> AgentSession | None:
    """Returns a chat's session, with the true names of its files."""
    session = chat_values.load(store, chat, "agentsession", AgentSession)
    return rewritten(session, lambda relpath, _: unsealed(relpath, roots.path))


def keep_session(store: Store, chat: Path | None, session: Released[AgentSession]) -> None:
    chat_values.save(store, chat, "agentsession", session.value)


def forget_session(store: Store, chat: Path | None) -> None:
    chat_values.forget(store, chat, ["agentsession"])
