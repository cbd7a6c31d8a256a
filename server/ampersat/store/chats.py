"""Creates, renames and deletes chats.

A new chat is an *unnamed* one: a file in the project's state folder, so that it stays out of `git status`. Its branch,
and any title that the user gives it, are kept in small files beside it.
"""

import contextlib
import itertools
import os
import re
import shutil
import time
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Literal, get_args

from ampersat.chat.file import Chat, parse
from ampersat.decoding import decode_start
from ampersat.errors import RefusedError, UnreadableError
from ampersat.store import chat_values, record_store
from ampersat.store.folder import Store
from ampersat.wording import shortened
from ampersat.workspace.files import MAX_FILE_BYTES, read_regular
from ampersat.workspace.git import branch
from ampersat.workspace.roots import is_chat, real
from ampersat.yaml_text import YamlError

FOLDER = "chats"
TRASH = "trash"
MAX_TITLE = 100
_ENDING = ".chat.md"
_MAX_STEM = 48
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d-\d{4}(-\d+)?")
# VS Code moves a renamed file's tab a moment after the file, and would take a new chat of the old name with it.
_created: set[Path] = set()
_LEADING_MENTIONS = re.compile(r"\A(?:@\S+ )+")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d")

Label = Literal["branch", "title"]


def new_chat_text(mention: str = "") -> str:
    """Returns the text of a new chat. Its last line is where the user types."""
    return f"## You <!-- chat:user -->\n\n{mention} " if mention else "## You <!-- chat:user -->\n\n\n"


def new_chat(store: Store, text: str) -> Path:
    """Creates a chat file that holds exactly `text`. It blocks on the disk and on git."""
    with store.writing():
        path = _create_unique(store.make(FOLDER), time.strftime("%Y-%m-%d-%H%M"), _created)
        _created.add(path)
        path.write_bytes(text.encode(errors="replace"))
        _set_label(store, path, "branch", branch(store.root))
    chat_values.forget(store, path)
    return path


def unnamed_chats(store: Store, folder: str = FOLDER) -> list[Path]:
    return list((store.folder / folder).glob(f"*{_ENDING}"))


def holds_any(store: Store) -> bool:
    """Returns whether the folders for chats hold anything but labels, such as a chat under an odd name."""
    files = (file for folder in (FOLDER, TRASH) for file in (store.folder / folder).glob("*"))
    return any(file.suffix[1:] not in get_args(Label) for file in files)


def read_text(chat: Path, first: int = MAX_FILE_BYTES) -> str:
    """Returns a chat file's text, or that of its `first` bytes. Raises UnreadableError."""
    return decode_start(read_regular(chat, str(chat), first))


def title_of(chat: Chat) -> str:
    """Returns the `title` in a chat's front matter, or else its first words. It is empty if there are neither."""
    with contextlib.suppress(YamlError):
        if (title := chat.options().get("title")) and isinstance(title, str | int | float):
            return _one_line(str(title))
    return _one_line(next((message.body.words for message in chat.messages if message.body.words), ""))


def label(store: Store, chat: Path, kind: Label) -> str | None:
    """Returns the git branch on which a chat was started, or the title that the user gave it."""
    try:
        return _label_file(store, chat, kind).read_text("utf-8", "replace") or None
    except OSError:
        return None


def note_replies(store: Store, path: Path, chat: Chat) -> None:
    """Notes that the file `path` holds this chat's replies, so that their records are kept."""
    record_store.note_chat(store, real(path), (message.id for message in chat.messages if message.id))


def note_unnamed_chats(store: Store) -> None:
    """Notes the replies of the unnamed chats that the records do not know, such as one that was renamed by hand."""
    for path in set(map(real, unnamed_chats(store))).difference(record_store.noted_chats(store)):
        with contextlib.suppress(UnreadableError):
            note_replies(store, path, parse(read_text(path)))


def prepare_rename(store: Store, path: Path, chat: Chat, title: str | None) -> Path:
    """Returns an unused path for a chat, in the same folder, and gives that path all that is stored for it.

    The caller then moves the file. Without a `title`, only a chat that is named by its time gets a new name, from its
    own title.
    """
    stem = _stem_for(_LEADING_MENTIONS.sub("", title_of(chat)) if title is None else title)
    if title is not None and not stem:
        raise RefusedError("a chat's title needs a letter or a digit; give another")
    if title is None and not (stem and _TIMESTAMP.fullmatch(_stem_of(path))):
        return path
    new = next(each for each in _candidates(path.parent, stem) if each == path or not os.path.lexists(each))
    # An open chat may have replies that were never noted, and a request that gave no text has no reply.
    note_replies(store, new, chat)
    record_store.note_chat(store, real(new), record_store.noted_in(store, real(path)))
    chat_values.copy(store, path, new)
    with store.writing():
        _set_label(store, path, "title", None)
        _set_label(store, new, "branch", label(store, path, "branch"))
        _set_label(store, new, "title", title and _one_line(title))
    return new


def delete_chat(store: Store, path: Path) -> Path:
    """Moves a chat to the trash in the project's state folder, and returns its path there."""
    if not os.path.isfile(path):
        raise UnreadableError(f"{path} is no longer a file, so there is nothing to delete")
    return move_chat(store, path, store, TRASH)


def move_chat(source: Store, path: Path, target: Store, folder: str) -> Path:
    """Moves a chat with its labels into a folder of the `target` store, under an unused name. Returns its new path."""
    with target.writing():
        new = _create_unique(target.make(folder), _stem_of(path))
    try:
        shutil.move(path, new)
    except OSError as error:
        new.unlink(missing_ok=True)
        raise UnreadableError(f"{path} cannot be moved ({error.strerror}); check its folder's permissions") from None
    with target.writing():
        for kind in get_args(Label):
            _set_label(target, new, kind, label(source, path, kind))
            _set_label(source, path, kind, None)
    chat_values.forget(source, path)
    return new


def check_is_chat(path: Path | None) -> Path:
    """Returns `path` if it names a chat file. Raises RefusedError otherwise."""
    if not path or not is_chat(path.name):
        raise RefusedError(f"{path or 'this document'} is not a chat file; those are named *{_ENDING}")
    return path


def _one_line(text: str) -> str:
    return shortened("".join(c for c in text.lstrip()[: MAX_TITLE * 10] if c.isprintable() or c.isspace()), MAX_TITLE)


def _stem_of(chat: Path) -> str:
    return chat.name[: -len(_ENDING)]


def _stem_for(title: str) -> str:
    """Returns a title's first words as a file name that every system takes, or nothing if it has no words."""
    plain = re.sub("['\u2019]", "", unicodedata.normalize("NFC", title[:MAX_TITLE]).lower())
    words = "".join(c if unicodedata.category(c)[0] in "LMN" or c == "_" else " " for c in plain).split()
    stem = "-".join(words)
    if len(stem) > _MAX_STEM:
        stem = stem[: _MAX_STEM + 1].rpartition("-")[0] or stem[:_MAX_STEM]
    return f"{stem}-chat" if _WINDOWS_DEVICE.fullmatch(stem) else stem


def _candidates(folder: Path, stem: str) -> Iterator[Path]:
    yield folder / f"{stem}{_ENDING}"
    yield from (folder / f"{stem}-{number}{_ENDING}" for number in itertools.count(2))


def _create_unique(folder: Path, stem: str, avoided: Collection[Path] = ()) -> Path:
    """Creates an empty chat file with an unused name. Creation is exclusive, as two editors may ask at once."""
    candidates = (path for path in _candidates(folder, stem) if path not in avoided)
    while True:
        with contextlib.suppress(FileExistsError):
            (path := next(candidates)).touch(mode=0o600, exist_ok=False)
            return path


def _label_file(store: Store, chat: Path, kind: Label) -> Path:
    """Returns the file of a label. For a chat in the project it is in the state folder too, under a hash."""
    folder = real(chat.parent)
    if folder.is_relative_to(real(store.folder)):
        return chat.with_name(f".{chat.name}.{kind}")
    return store.folder / FOLDER / f".{store.digest_of(folder / chat.name)[:16]}.{kind}"


def _set_label(store: Store, chat: Path, kind: Label, text: str | None) -> None:
    file = _label_file(store, chat, kind)
    if text:
        store.make(FOLDER)
        file.write_bytes(text.encode(errors="replace"))
    else:
        file.unlink(missing_ok=True)
