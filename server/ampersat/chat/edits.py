"""Computes edits to the text of a chat.

A function that makes a change returns the next edit that is needed, or None once the chat has the change. So it can be
called again after the user has typed, and the change is never made twice.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ampersat.chat.body import escape
from ampersat.chat.file import Chat, Message
from ampersat.decoding import well_formed, with_line_feeds
from ampersat.errors import AmpersatError
from ampersat.notice import Span

DRAFT_MARKER = "## You <!-- chat:user -->"
INCOMPLETE = "incomplete"
"""The flag that a reply's marker has until the reply's end has been written."""
# The white space before more text. The indent of a new line belongs to that text.
_GAP_BEFORE_TEXT = re.compile(r"\s*[\r\n](?=[ \t]*\S)|[ \t]*(?=\S)")


class DisturbedError(AmpersatError):
    """The part of the chat that an edit was meant for has been deleted or changed."""


@dataclass(frozen=True)
class Edit:
    """A replacement of the chat's text from the offset `start` to the offset `end` with `text`."""

    start: int
    end: int
    text: str

    def applied_to(self, text: str) -> str:
        return text[: self.start] + self.text + text[self.end :]


def marker(heading: str, role: str, attributes: Mapping[str, str]) -> str:
    """Returns the line that starts a message, such as `## You <!-- chat:user pin -->`.

    An attribute with an empty value is written as a bare flag.
    """
    described = "".join(f" {name}={value}" if value else f" {name}" for name, value in attributes.items())
    return f"## {' '.join(escape(heading).split())} <!-- chat:{role}{described} -->"


def as_written(reply: str) -> str:
    """Returns a reply as it is written into a chat: trimmed, escaped and with line feeds.

    A prefix of a reply gives a prefix of the result, so a reply can be written as it streams.
    """
    return escape(re.sub(r"\A\s*\n", "", with_line_feeds(well_formed(reply)).rstrip())).replace("\0", "\ufffd")


def _insert(chat: Chat, offset: int, text: str) -> Edit:
    return Edit(offset, offset, text.replace("\n", chat.newline))


def _insert_block(chat: Chat, offset: int, text: str) -> Edit:
    """Inserts `text` after a blank line, which is added if it is missing."""
    before = with_line_feeds(chat.text[max(0, offset - 4) : offset])
    missing = 2 - (len(before) - len(before.rstrip("\n"))) if offset else 0
    return _insert(chat, offset, "\n" * max(missing, 0) + text)


def follow(chat: Chat, old: Chat, index: int) -> int:
    """Returns the index in `chat` of the message that was at `index` in `old`, an earlier version of the chat.

    The user may have typed anywhere in between. Raises DisturbedError if the message is gone.
    """
    wanted = old.messages[index]
    same_role = [i for i, message in enumerate(chat.messages) if message.role == wanted.role]
    rank = sum(message.role == wanted.role for message in old.messages[:index])
    same_count = len(same_role) == sum(message.role == wanted.role for message in old.messages)
    if same_count and chat.messages[same_role[rank]].body.raw.strip():
        return same_role[rank]
    words = wanted.body.raw.strip()
    matching = [i for i in same_role if words in chat.messages[i].body.raw]
    if not matching:
        raise DisturbedError("the message that was sent is no longer in the chat")
    return min(matching, key=lambda i: abs(i - index))


def _end_of_exchange(chat: Chat, old: Chat, index: int) -> tuple[int, bool]:
    """Returns the offset for a new reply to a message, and whether a new draft is needed after that reply.

    What was typed at the end of the draft after it was sent is not part of it, so it ends up in the new draft.
    """
    at = follow(chat, old, index)
    while at + 1 < len(chat.messages) and chat.messages[at + 1].role == "assistant":
        at += 1
    last = chat.messages[at]
    if any(message.role == "user" for message in chat.messages[at + 1 :]):
        return last.end, False
    sent = old.messages[index].body.raw.rstrip()
    is_untouched = last.role == "user" and last.body.raw.startswith(sent)
    if is_untouched and (later := _GAP_BEFORE_TEXT.match(last.body.raw, len(sent))):
        return last.body_start + later.end(), True
    return last.end, True


def open_reply(chat: Chat, old: Chat, index: int, heading: str, reply_id: str, text: str) -> Edit | None:
    """Inserts a reply to message `index` of `old`, after any that it has, and then a new draft if there is none.

    The reply is flagged as incomplete, so that it does not pass for whole if nothing ever finishes it.
    """
    if chat.with_id(reply_id):
        return None
    offset, opens_draft = _end_of_exchange(chat, old, index)
    draft = f"{DRAFT_MARKER}\n\n" if opens_draft else ""
    first_line = marker(heading, "assistant", {"id": reply_id, INCOMPLETE: ""})
    return _insert_block(chat, offset, f"{first_line}\n\n{text}\n\n{draft}")


def withdraw_reply(chat: Chat, old: Chat, index: int, reply_id: str) -> Edit | None:
    """Takes back `open_reply` for a reply that got no text. All that the user has typed since stays.

    If the reply's question was the draft of `old`, it becomes the draft again, together with the new draft.
    """
    if not (reply := chat.with_id(reply_id)):
        return None
    at = chat.messages.index(reply)
    question, following = chat.messages[at - 1], chat.messages[at + 1 : at + 2]
    if not (index == old.draft_index and question.role == "user" and following == (chat.draft,)):
        return Edit(reply.start, reply.body_start if reply.body.text else reply.end, "")
    draft, blank_line = chat.draft, chat.newline * 2
    start = question.body_start + len(question.body.raw.rstrip())
    typed_in_reply = reply.body.raw.strip() and blank_line + reply.body.raw.strip()
    if gap := _GAP_BEFORE_TEXT.match(draft.body.raw):
        return Edit(start, draft.body_start + gap.end(), typed_in_reply + blank_line)
    sent = old.draft.body.raw
    return Edit(start, draft.end, typed_in_reply + sent[len(sent.rstrip()) :])


def open_draft(chat: Chat, old: Chat) -> Edit | None:
    """Inserts a new draft after the message that was the draft in `old`."""
    offset, opens_draft = _end_of_exchange(chat, old, old.draft_index)
    return _insert_block(chat, offset, f"{DRAFT_MARKER}\n\n") if opens_draft else None


def _reply(chat: Chat, reply_id: str) -> Message:
    if not (reply := chat.with_id(reply_id)):
        raise DisturbedError("the reply's marker was removed")
    return reply


def reply_so_far(chat: Chat, reply_id: str) -> str:
    """Returns the text that the chat holds for a reply, in the same form as `as_written` gives."""
    return re.sub(r"\A\s*\n", "", with_line_feeds(_reply(chat, reply_id).body.raw).rstrip())


def append_to_reply(chat: Chat, reply_id: str, text: str) -> Edit:
    """Adds `text` to the end of a reply. Unlike `extend_reply`, it does not check what is already there."""
    reply = _reply(chat, reply_id)
    if reply.body.raw.strip():
        return _insert(chat, reply.body_start + len(reply.body.raw.rstrip()), text)
    if reply.body.raw.startswith(chat.newline * 2):
        return _insert(chat, reply.body_start + len(chat.newline), text)
    return _insert(chat, reply.body_start, f"\n{text}\n")


def extend_reply(chat: Chat, reply_id: str, written: str) -> Edit | None:
    """Adds the part of `written` that the reply in the chat still lacks.

    `written` is the whole reply so far, from `as_written`. Raises DisturbedError if the user has edited the reply.
    """
    present = reply_so_far(chat, reply_id)
    if not written.startswith(present):
        raise DisturbedError("the reply was edited while it was being written")
    return append_to_reply(chat, reply_id, written[len(present) :]) if len(written) > len(present) else None


def rewrite_reply(chat: Chat, reply_id: str, old: str, new: str) -> Edit | None:
    """Replaces a reply's text with `new`, unless it is no longer `old`. Both are as `as_written` gives them."""
    reply = chat.with_id(reply_id)
    if not reply or old == new or reply_so_far(chat, reply_id) != old:
        return None
    raw = reply.body.raw
    gap = re.match(r"\s*[\r\n]", raw)
    start, end = reply.span(gap.end() if gap else 0, len(raw.rstrip()))
    return Edit(start, end, new.replace("\n", chat.newline))


def flag(chat: Chat, message: Message, name: str, value: str = "") -> Edit | None:
    """Adds a flag or attribute to a message's marker, or a marker to a first message that has none."""
    if name in message.attributes:
        return None
    if not message.marker:
        return _insert(chat, message.start, f"{marker('You', 'user', {name: value})}\n\n")
    end = message.marker[0] + len(chat.text[message.marker[0] : message.marker[1] - 3].rstrip())
    return Edit(end, end, f" {name}={value}" if value else f" {name}")


def unflag(chat: Chat, message: Message, name: str) -> Edit | None:
    """Removes a flag from a message's marker."""
    found = message.marker and re.compile(rf"[ \t]{name}(?=\s|-->)").search(chat.text, *message.marker)
    return Edit(found.start(), found.end(), "") if found else None


def add_mentions(chat: Chat, message: Message, mentions: str) -> Edit | None:
    """Adds mentions on a line of their own at the top of a message, where no code block can hide them."""
    if not mentions or re.search(rf"(?<!\S){re.escape(mentions)}(?!\S)", message.body.raw):
        return None
    blank = re.match(r"[ \t]*(?:\r\n?|\n)", message.body.raw)
    start = message.body_start + (blank.end() if blank else 0)
    return _insert(chat, start, f"{mentions}\n" if chat.text[start - 1 : start] in "\r\n" else f"\n{mentions}\n")


def add_to_draft(chat: Chat, text: str) -> Edit | None:
    """Adds a paragraph to the end of the draft. If the chat ends with a reply, it first opens a new draft."""
    draft = chat.draft
    if draft is not chat.messages[-1]:
        return _insert_block(chat, len(chat.text), f"{DRAFT_MARKER}\n\n")
    if text in draft.body.text:
        return None
    return _insert_block(chat, draft.end, f"{escape(text)}\n")


def add_summary(chat: Chat, covered: int, attributes: Mapping[str, str], text: str) -> Edit | None:
    """Inserts a summary after the first `covered` turns, and after any older summary that follows them.

    `attributes` must hold an `id` and a `hash`. Raises DisturbedError if the turns do not match that hash.
    """
    if chat.with_id(attributes["id"]):
        return None
    if len(chat.turns) < covered or chat.digest(covered) != attributes["hash"]:
        raise DisturbedError("the turns were edited while they were being summarised; compact again")
    end = chat.turns[covered - 1].end
    offset = next(message.start for message in chat.messages if message.start >= end and message.role == "user")
    heading = f"Summary of turns 1-{covered}" if covered > 1 else "Summary of turn 1"
    return _insert_block(chat, offset, f"{marker(heading, 'summary', attributes)}\n\n{as_written(text)}\n\n")


def set_option(chat: Chat, key: str, value: str) -> Edit | None:
    """Sets a front matter key to `value`, which is YAML on one line."""
    line = f"{key}: {value}"
    if not chat.front_end:
        return _insert(chat, int(chat.text.startswith("\ufeff")), f"---\n{line}\n---\n\n")
    if span := option_span(chat, key):
        return None if chat.text[slice(*span)] == line else Edit(*span, line)
    return _insert(chat, chat.text.rindex("---", 0, chat.front_end), f"{line}\n")


def option_span(chat: Chat, key: str) -> Span | None:
    """Returns where a key of the front matter stands with its value, if it is there."""
    entry = rf"(?<![^\r\n]){re.escape(key)}[ \t]*:[^\r\n]*(?:(?:\r\n?|\n)[ \t-][^\r\n]*)*"
    if not (found := re.search(entry, chat.front_matter)):
        return None
    start = chat.text.rindex("---", 0, chat.front_end) - len(chat.front_matter)
    return start + found.start(), start + found.end()
