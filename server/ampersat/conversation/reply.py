"""A reply on its way into a chat."""

import secrets
from dataclasses import dataclass, field

from ampersat.chat import edits
from ampersat.chat.edits import Edit
from ampersat.chat.file import Chat

_ALPHABET = "abcdefghijklmnopqrstuvwxyz0123456789"


def new_id() -> str:
    return "".join(secrets.choice(_ALPHABET) for _ in range(12))


@dataclass
class Reply:
    """It answers message `index` of `asked`, the chat as it was sent. Its whole `text` is kept outside the chat."""

    asked: Chat
    index: int
    heading: str
    id: str = field(default_factory=new_id)
    text: str = ""
    opened: bool = False

    @property
    def written(self) -> str:
        return edits.as_written(self.text)

    def next_edit(self, chat: Chat) -> Edit | None:
        """Once its marker has been seen, a missing marker means that the user took it away."""
        self.opened = self.opened or chat.with_id(self.id) is not None
        if self.opened:
            return edits.extend_reply(chat, self.id, self.written)
        return (
            edits.open_reply(chat, self.asked, self.index, self.heading, self.id, self.written)
            if self.written
            else None
        )

    def marking(self, chat: Chat, *, complete: bool) -> Edit | None:
        message = chat.with_id(self.id)
        return (edits.unflag if complete else edits.flag)(chat, message, "incomplete") if message else None
