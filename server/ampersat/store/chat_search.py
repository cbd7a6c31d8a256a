"""Lists a project's chats, and finds them by what was said in them."""

import contextlib
import itertools
import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ampersat.chat.file import Chat, parse
from ampersat.decoding import with_line_feeds
from ampersat.errors import StoreError, UnreadableError
from ampersat.store import record_store
from ampersat.store.chats import TRASH, label, read_text, title_of, unnamed_chats
from ampersat.store.folder import Store
from ampersat.wording import counted, shortened
from ampersat.workspace.files import MAX_FILE_BYTES
from ampersat.workspace.roots import is_chat, real

MAX_LISTED = 1000
MAX_MATCH = 200
_BEFORE_MATCH = 40
_TITLE_BYTES = 16_384
_UNITS = ((365 * 86_400, "year"), (30 * 86_400, "month"), (86_400, "day"), (3600, "hour"), (60, "minute"))


@dataclass(frozen=True)
class SavedChat:
    """A chat, as it is shown in a list.

    `title` is the one that the user gave, or else its first words. `branch` is the git branch on which it was started,
    and `changed` is a Unix time. After a search, `match` is the text of the best `line`, which counts from 1.
    """

    path: Path
    title: str
    branch: str | None
    changed: float
    line: int | None = None
    match: str | None = None

    @property
    def age(self) -> str:
        seconds = time.time() - self.changed
        for length, unit in _UNITS:
            if seconds >= length:
                return f"{counted(int(seconds // length), unit)} ago"
        return "just now"

    @property
    def fields(self) -> dict[str, object]:
        """What the editors and `--json` are told of it, apart from where it is."""
        return {"title": self.title, "branch": self.branch, "age": self.age, "line": self.line, "match": self.match}


def saved_chats(store: Store, query: str = "", open_texts: Mapping[Path, str] | None = None) -> list[SavedChat]:
    """Returns the project's chats that have every word of `query` in their messages or title, latest first.

    These are its unnamed chats, the files that hold a recorded reply, and those in `open_texts`, which has the text
    that an editor shows by real path. Chats in which nothing was written are left out.
    """
    texts, words = open_texts or {}, query.casefold().split()
    dated = [(changed, path) for path in _known(store, texts) if (changed := _changed(path)) is not None]
    found = (_found(store, path, changed, words, texts.get(path)) for changed, path in sorted(dated, reverse=True))
    return list(itertools.islice(filter(None, found), MAX_LISTED))


def _known(store: Store, opened: Iterable[Path]) -> set[Path]:
    paths = [*unnamed_chats(store), *opened]
    # A damaged record store is reported when a chat is opened or sent. It should not hide the unnamed chats.
    with contextlib.suppress(StoreError):
        paths += record_store.noted_chats(store)
    trash = real(store.folder / TRASH)
    return {path for path in map(real, paths) if is_chat(path.name) and path.parent != trash}


def _changed(path: Path) -> float | None:
    try:
        return os.path.getmtime(path)
    except OSError:
        return None


def _found(store: Store, path: Path, changed: float, words: list[str], text: str | None) -> SavedChat | None:
    try:
        chat = parse(read_text(path, MAX_FILE_BYTES if words else _TITLE_BYTES) if text is None else text)
    except UnreadableError:
        return None
    title = label(store, path, "title") or title_of(chat)
    said = "\n".join([title, *(message.body.raw for message in chat.messages)]).casefold() if words else ""
    if not all(word in said for word in words):
        return None
    line, match = _best_line(chat, words) if words else (None, None)
    return SavedChat(path, title, label(store, path, "branch"), changed, line, match) if title else None


def _best_line(chat: Chat, words: list[str]) -> tuple[int, str] | tuple[None, None]:
    """Returns the first line that has the words as a phrase, or else the first with the most of them."""
    terms = (" ".join(words), *words)

    def score(text: str) -> int:
        return sum(map(text.casefold().__contains__, terms))

    best_score, start, row, best = 0, 0, 0, ""
    for message in chat.messages:
        if score(message.body.raw) > best_score:
            for index, line in enumerate(with_line_feeds(message.body.raw).split("\n")):
                if (found := score(line)) > best_score:
                    best_score, start, row, best = found, message.body_start, index, line
    if not best_score:
        return None, None
    return with_line_feeds(chat.text[:start]).count("\n") + row + 1, _around(best, terms)


def _around(line: str, terms: Iterable[str]) -> str:
    """Returns a line for display. Of a long one it keeps the part with the first term that it has."""
    folded = line.casefold()
    at = next(folded.index(term) for term in terms if term in folded)
    start = max(0, at - _BEFORE_MATCH) if len(line) > MAX_MATCH else 0
    return "".join(filter(str.isprintable, shortened("…" * bool(start) + line[start:], MAX_MATCH)))
