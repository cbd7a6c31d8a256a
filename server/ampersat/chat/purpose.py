"""Writes and recognises the chats that an editor opens for one purpose: a rewrite, or a commit message.

The purpose is an attribute of the first marker, so it survives a restart. It adds nothing to the prompt: all that the
model is told stands in the draft.
"""

from urllib.parse import quote, unquote

from ampersat.chat.edits import marker
from ampersat.chat.file import Chat

_REWRITE = """Rewrite the code that is mentioned below, as the words after the mention ask.
Reply with only the edit, or with one code block that replaces all of that code."""
_COMMIT = """Write the commit message for the changes in {changes}
Start with a subject line of at most 72 characters. If the reason is not obvious, give it in a short body.
Reply with only the message."""


def rewrite_text(mention: str) -> str:
    """Returns the text of a chat that rewrites the mentioned lines. The user's request goes at its end."""
    return f"{marker('You', 'user', {'rewrite': ''})}\n\n{_REWRITE}\n\n{mention} "


def commit_text(uri: str, *, is_staged: bool, has_history: bool) -> str:
    """Returns the text of a chat that drafts a commit message for the buffer `uri`. It is ready to send."""
    lines = [_COMMIT.format(changes="@$staged" if is_staged else "@$diff")]
    lines += ["Files that git does not track are not part of this commit."] * (not is_staged)
    lines += ["Follow the style of the earlier commits in @$log"] * has_history
    return "\n".join([marker("You", "user", {"commit": quote(uri, safe=":/", errors="replace")}), "", *lines, ""])


def is_rewrite(chat: Chat) -> bool:
    return _attribute(chat, "rewrite") is not None


def commit_buffer(chat: Chat) -> str | None:
    """Returns the URI of the buffer for which this chat drafts a commit message, if it does."""
    return unquote(_attribute(chat, "commit") or "") or None


def _attribute(chat: Chat, name: str) -> str | None:
    return next((message.attributes.get(name) for message in chat.messages if message.marker), None)
