"""Keeps a project's last `ask` conversation, for `ask --continue` and `apply`.

It is a chat file in the state folder. Nobody types in it, so unlike a chat it is stored masked.
"""

from pathlib import Path

from ampersat.chat.file import Chat
from ampersat.errors import RefusedError
from ampersat.privacy.gate import Gate
from ampersat.store import record_store
from ampersat.store.chats import read_text
from ampersat.store.folder import Store

# It is not named *.chat.md, which keeps it out of the list of chats.
_FILE_NAME = "last-ask.md"


def path_in(store: Store) -> Path:
    return store.folder / _FILE_NAME


def earlier_turns(store: Store) -> str:
    """Returns the text of the last conversation, without a draft."""
    if not path_in(store).exists():
        raise RefusedError(f"there is no earlier question in {store.root} to go on from; ask without --continue")
    return read_text(path_in(store))


def keep(store: Store, chat: Chat, gate: Gate) -> None:
    """Replaces the last conversation by the turns of `chat`, and removes the records that only it needed."""
    messages = chat.messages[: chat.draft_index]
    bodies = gate.release(tuple(gate.screen(message.body.raw).text for message in messages)).value
    markers = (chat.text[message.start : message.body_start].strip() for message in messages)
    text = "".join(f"{marker}\n{body.rstrip()}\n\n" for marker, body in zip(markers, bodies, strict=True))
    store.write(_FILE_NAME, text.encode(errors="replace"))
    record_store.forget(store, path_in(store), (message.id for message in messages))
