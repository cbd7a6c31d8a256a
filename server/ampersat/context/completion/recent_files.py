"""Finds the files that the user is most likely to mention next: open ones, then those mentioned recently."""

import functools
import itertools
import os
import time
from collections.abc import Iterator
from pathlib import Path

from ampersat.chat.file import Chat, parse
from ampersat.decoding import decode_start
from ampersat.project.locate import locate
from ampersat.project.project import Project
from ampersat.project.scope import Scope
from ampersat.workspace.roots import is_chat

_MAX_OPEN = 20
_MAX_MENTIONS = 20
_OTHER_CHATS = 3
_CHAT_BYTES = 100_000
_FRESH_SECONDS = 2


def recent_files(scope: Scope) -> dict[str, str]:
    """Maps each recent file's relpath to the reason, "open" or "mentioned". Files outside the roots are left out."""
    roots = scope.workspace.roots
    opened = (buffer.path for buffer in scope.workspace.editor.shown()[:_MAX_OPEN] if buffer.path)
    found = {roots.relpath(path): "open" for path in opened if roots.holding(path) and ".git" not in path.parts}
    typed = tuple(itertools.islice(_targets(scope.chat), _MAX_MENTIONS))
    for relpath in _mentioned(scope.project, typed, int(time.monotonic() / _FRESH_SECONDS)):
        found.setdefault(relpath, "mentioned")
    return found


def _targets(chat: Chat, *, draft: bool = False) -> Iterator[tuple[str, ...]]:
    """Yields the paths that each file mention in the chat may mean, latest mention first."""
    for message in reversed(chat.messages[-2 * _MAX_MENTIONS :]):
        if message.role == "user" and (draft or message is not chat.draft):
            for mention in reversed(message.body.mentions):
                if not mention.sigil:
                    yield tuple(candidate.target for candidate in mention.places())


@functools.lru_cache(maxsize=4)
def _mentioned(project: Project, typed: tuple[tuple[str, ...], ...], _moment: int) -> list[str]:
    """Resolves this chat's mentions to relpaths, and then those of the latest unnamed chats, as a new chat has none.

    `_moment` is only part of the cache's key, so that the result expires.
    """
    others = (targets for chat in _latest_chats(project) for targets in _targets(chat, draft=True))
    roots, relpaths = project.workspace.roots, []
    for targets in itertools.islice(itertools.chain(typed, others), _MAX_MENTIONS):
        paths = (path for target in targets for path in locate(target, project) if os.path.isfile(path))
        endings = (roots.path(relpath) for target in targets for relpath in _unique_match(project, target))
        path = next(itertools.chain(paths, endings), None)
        if path and roots.holding(path) and not is_chat(path.name):
            relpaths.append(roots.relpath(path))
    return relpaths


def _unique_match(project: Project, ending: str) -> list[str]:
    relpaths = project.paths.ending_with(ending) if "." in ending and project.paths.ready else []
    return relpaths if len(relpaths) == 1 else []


def _latest_chats(project: Project) -> Iterator[Chat]:
    try:
        files = sorted((project.store.folder / "chats").glob("*.chat.md"), key=os.path.getmtime, reverse=True)
        yield from (parse(_head(file)) for file in files[:_OTHER_CHATS])
    except OSError:
        return


def _head(file: Path) -> str:
    with file.open("rb") as chat:
        return decode_start(chat.read(_CHAT_BYTES))
