"""Finds the files that are just as a chat's own replies left them. It may block."""

import functools
from collections.abc import Iterable

from ampersat.changes.applying import journal
from ampersat.changes.applying.journal import Entry
from ampersat.chat.file import Chat
from ampersat.errors import DeniedError, UnreadableError
from ampersat.project.project import Project


def as_replies_left_them(relpaths: Iterable[str], chat: Chat, project: Project) -> frozenset[str]:
    """Returns those of the files that a reply in this chat changed, and that have had no edit since but to spacing."""
    replies = {message.id for message in chat.messages if message.id}
    applied = [entry for entry in _entries(project, journal.entry_ids(project)) if entry.reply in replies]
    left: dict[str, str | None] = {}
    for file in (file for entry in reversed(applied) for file in entry.changes.files):
        left |= {(file.origin or file).relpath: None, file.relpath: file.after}
    return frozenset(relpath for relpath in relpaths if relpath in left and _holds(relpath, left[relpath], project))


@functools.lru_cache(maxsize=2)
def _entries(project: Project, ids: tuple[str, ...]) -> tuple[Entry, ...]:
    """`ids` is only part of the cache's key."""
    return tuple(journal.readable_entries(project))


def _holds(relpath: str, text: str | None, project: Project) -> bool:
    workspace = project.workspace
    path = workspace.roots.path(relpath)
    if text is None:
        return not path.exists()
    try:
        return "".join(workspace.read(path).text.split()) == "".join(workspace.gate.mask(text).split())
    except (DeniedError, UnreadableError):
        return False
