"""Holds a reply while it streams, and works out the edits that bring the chat up to date with it."""

import secrets
from dataclasses import dataclass, field

from ampersat.chat import edits
from ampersat.chat.edits import Edit
from ampersat.chat.file import Chat

_ALPHABET = "abcdefghijklmnopqrstuvwxyz0123456789"


def new_id() -> str:
    """Returns a random id, which links a reply or a summary in a chat to its record."""
    return "".join(secrets.choice(_ALPHABET) for _ in range(12))


@dataclass
class Reply:
    """A Reply is the model's answer to message `index` of `asked`, which is the chat as it was sent.

    Its whole `text` is kept here, because the user can edit the chat while it streams. `opened` says that the reply's
    marker has appeared in the chat.
    """

    asked: Chat
    index: int
    heading: str
    id: str = field(default_factory=new_id)
    text: str = ""
    opened: bool = False

    @property
    def written(self) -> str:
        """The text so far, in the form that it takes in a chat file."""
        return edits.as_written(self.text)

    def next_edit(self, chat: Chat) -> Edit | None:
        """Returns the edit that adds the reply, or its missing text, to `chat`. Returns None if nothing is missing.

        Once the marker has been seen it is never added again: if it is missing, the user has removed it.
        """
        self.opened = self.opened or chat.with_id(self.id) is not None
        if self.opened:
            return edits.extend_reply(chat, self.id, self.written)
        return edits.open_reply(chat, self.asked, self.index, self.heading, self.id, self.written)

    def flag_edit(self, chat: Chat, *, complete: bool) -> Edit | None:
        """Returns the edit that sets or clears the `incomplete` flag on the reply's marker, if one is needed."""
        message = chat.with_id(self.id)
        return (edits.unflag if complete else edits.flag)(chat, message, edits.INCOMPLETE) if message else None
