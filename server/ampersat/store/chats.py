"""Creates and lists unnamed chats. They are files in the project's state folder, so they stay out of `git status`."""

import itertools
import os
import time
from dataclasses import dataclass
from pathlib import Path

from ampersat.chat.file import parse
from ampersat.decoding import decode_start
from ampersat.store.folder import Store
from ampersat.workspace.git import branch

MAX_LISTED = 1000
MAX_TITLE = 100
_HEAD_BYTES = 16_384
_UNITS = ((365 * 86_400, "year"), (30 * 86_400, "month"), (86_400, "day"), (3600, "hour"), (60, "minute"))


@dataclass(frozen=True)
class SavedChat:
    """An unnamed chat, as it is shown in a list.

    `title` is its first words, `branch` is the git branch on which it was started, and `changed` is a Unix time.
    """

    path: Path
    title: str
    branch: str | None
    changed: float

    @property
    def age(self) -> str:
        seconds = time.time() - self.changed
        for length, unit in _UNITS:
            if (count := int(seconds // length)) > 0:
                return f"{count} {unit}{'s' * (count > 1)} ago"
        return "just now"


def new_chat_text(mention: str = "") -> str:
    """Returns the text of a new chat. Its last line is where the user types."""
    return f"## You <!-- chat:user -->\n\n{mention} " if mention else "## You <!-- chat:user -->\n\n\n"


def new_chat(store: Store, text: str) -> Path:
    """Creates a chat file that holds exactly `text`. It blocks on the disk and on git."""
    folder, stem = store.make("chats"), time.strftime("%Y-%m-%d-%H%M")
    try:
        path = _create_unique(folder, stem)
        path.write_bytes(text.encode(errors="replace"))
        if name := branch(store.root):
            _branch_file(path).write_bytes(name.encode())
    except OSError as error:
        raise store.failure(error.strerror or str(error)) from None
    return path


def saved_chats(store: Store) -> list[SavedChat]:
    """Returns the project's unnamed chats, latest first. Chats in which nothing was written are left out."""
    dated = [(changed, path) for path in (store.folder / "chats").glob("*.chat.md") if (changed := _changed(path))]
    titled = ((path, _title(path), changed) for changed, path in sorted(dated, reverse=True))
    chats = (SavedChat(path, title, _branch(path), changed) for path, title, changed in titled if title)
    return list(itertools.islice(chats, MAX_LISTED))


def _create_unique(folder: Path, stem: str) -> Path:
    """Creates an empty chat file with an unused name. Creation is exclusive, as two editors may ask at once."""
    number = 1
    while True:
        path = folder / (f"{stem}-{number}.chat.md" if number > 1 else f"{stem}.chat.md")
        try:
            path.touch(mode=0o600, exist_ok=False)
            return path
        except FileExistsError:
            number += 1


def _branch_file(chat: Path) -> Path:
    return chat.with_name(f".{chat.name}.branch")


def _head(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return decode_start(file.read(_HEAD_BYTES))
    except OSError:
        return ""


def _changed(path: Path) -> float | None:
    try:
        return os.path.getmtime(path) if path.is_file() else None
    except OSError:
        return None


def _branch(chat: Path) -> str | None:
    return _head(_branch_file(chat)) or None


def _title(chat: Path) -> str:
    words = " ".join(next((m.body.words for m in parse(_head(chat)).messages if m.body.words), "").split())
    printable = "".join(filter(str.isprintable, words))
    return printable if len(printable) <= MAX_TITLE else printable[: MAX_TITLE - 1].rstrip() + "…"
