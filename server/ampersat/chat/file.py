"""Parses a chat file into its front matter, messages and turns.

Each message starts at a marker, which is an HTML comment such as `<!-- chat:user -->`, usually at the end of a heading.
Only the first message may lack one.
"""

import bisect
import functools
import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ampersat.chat.body import Body
from ampersat.notice import Notice, Span
from ampersat.yaml_text import YamlError, load_yaml

FORMAT = 1
ROLES = ("user", "assistant", "summary")
MAX_CHARACTERS = 20_000_000

_OPENING = "<!-- chat:"
_MARKER = re.compile(
    r"<!-- chat:(?P<role>[^\s>]*?)(?P<attributes>[ \t][^\r\n]{0,1000}?)?-->(?P<end>[ \t]*(?:\r\n?|\n|\Z))?"
)
_HEADING = re.compile(r" {0,3}#{1,6}[ \t]")
_ATTRIBUTE = re.compile(r'([^\s=]+)(?:=(?:"([^"]*)"|(\S*)))?')
# `---` followed by prose is a horizontal rule. Front matter must start with a key, a comment or its closing `---`.
_FRONT_MATTER = re.compile(
    r"\ufeff?---[ \t]*(?:\r\n?|\n)(?=\s*(?:[\w-]+[ \t]*[:=]|#|---))(.*?)(?<=[\r\n])---[ \t]*(?:\r\n?|\n|\Z)", re.DOTALL
)


@dataclass(frozen=True)
class Message:
    """One message of a chat: a user's message, a reply or a summary.

    It runs from the offset `start` to `end`, and its body starts at `body_start`. `marker` is the span of its
    `<!-- chat:... -->` comment, if it has one. `attributes` come from that comment, and a flag has an empty value.
    """

    role: str
    start: int
    body_start: int
    body: Body
    marker: Span | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)

    @property
    def end(self) -> int:
        return self.body_start + len(self.body.raw)

    @property
    def id(self) -> str | None:
        return self.attributes.get("id")

    def span(self, start: int, end: int) -> Span:
        """Converts offsets in the body to offsets in the chat."""
        return self.body_start + start, self.body_start + end


@dataclass(frozen=True)
class Turn:
    """A user's message with its replies. Only the last reply counts as history. `number` starts at one."""

    number: int
    message: Message
    replies: tuple[Message, ...] = ()

    @property
    def reply(self) -> Message | None:
        return self.replies[-1] if self.replies else None

    @property
    def end(self) -> int:
        return (self.reply or self.message).end

    @property
    def pinned(self) -> bool:
        flagged = any("pin" in message.attributes for message in (self.message, *self.replies))
        return flagged or self.message.body.command("pin") is not None


@dataclass(frozen=True)
class Chat:
    """A parsed chat file. It always has at least one user message.

    `front_matter` is the YAML between the `---` lines, and `front_end` is the offset at which the messages start.
    """

    text: str
    front_matter: str
    front_end: int
    messages: tuple[Message, ...]

    @functools.cached_property
    def draft_index(self) -> int:
        return next(i for i in reversed(range(len(self.messages))) if self.messages[i].role == "user")

    @property
    def draft(self) -> Message:
        """The last user message, which is the one to send next."""
        return self.messages[self.draft_index]

    @functools.cached_property
    def turns(self) -> tuple[Turn, ...]:
        """The turns before the draft."""
        return _turns(self.messages[: self.draft_index])

    @functools.cached_property
    def all_turns(self) -> tuple[Turn, ...]:
        """The same as `turns`, plus the draft's own turn if the draft already has a reply."""
        return (
            _turns(self.messages)
            if any(m.role == "assistant" for m in self.messages[self.draft_index :])
            else self.turns
        )

    @functools.cached_property
    def summary(self) -> Message | None:
        """The latest summary before the draft."""
        return next((m for m in reversed(self.messages[: self.draft_index]) if m.role == "summary"), None)

    @functools.cached_property
    def covered(self) -> int:
        """The number of turns that the latest summary covers."""
        return sum(turn.message.start < self.summary.start for turn in self.turns) if self.summary else 0

    @property
    def newline(self) -> str:
        """The line ending that the file uses, judged by its first line."""
        first = re.search(r"\r\n?|\n", self.text)
        return first[0] if first else "\n"

    def digest(self, turns: int) -> str:
        """Returns the `hash` attribute for a summary of the first `turns` turns. It ignores spacing and flags."""
        texts = (f"{t.message.body.words}\0{t.reply.body.text if t.reply else ''}" for t in self.turns[:turns])
        return hashlib.sha256(" ".join("\0".join(texts).split()).encode(errors="replace")).hexdigest()[:12]

    def message_at(self, offset: int) -> Message | None:
        index = bisect.bisect_right(self.messages, offset, key=lambda message: message.start)
        return self.messages[index - 1] if index else None

    def turn_at(self, offset: int) -> Turn | None:
        return next((turn for turn in self.all_turns if turn.message.start <= offset < turn.end), None)

    def with_id(self, reply_id: str) -> Message | None:
        """Returns the last message whose marker has that id."""
        return next((message for message in reversed(self.messages) if message.id == reply_id), None)

    def options(self) -> dict[str, Any]:
        """Returns the front matter's keys and values. Raises YamlError if it is not a YAML mapping."""
        values = load_yaml(self.front_matter) if self.front_matter.strip() else None
        if values is not None and not isinstance(values, dict):
            raise YamlError("write one `key: value` on each line, with a space after the colon")
        return values or {}

    def faults(self) -> Iterator[Notice]:
        """Yields a notice for each problem with the markers. One with the severity "error" blocks sending."""
        for before, message in zip((None, *self.messages), self.messages, strict=False):
            if message.role not in ROLES:
                advice = f"use {', '.join(ROLES)}, or upgrade Ampersat if a newer version wrote it"
                yield Notice("format", f"chat:{message.role} is not a known role; {advice}", "error", message.marker)
            if before and before.role == "user" and before.body.missing_fence:
                advice = r"close the fence above, or write `<!-- chat\:` to keep this as text"
                yield Notice("marker-in-fence", f"this marker starts a new message; {advice}", span=message.marker)


def _turns(messages: tuple[Message, ...]) -> tuple[Turn, ...]:
    groups: list[list[Message]] = []
    for message in messages:
        if message.role == "user":
            groups.append([message])
        elif message.role == "assistant":
            groups[-1].append(message)
    non_empty = [group for group in groups if group[1:] or group[0].body.words]
    return tuple(Turn(number, group[0], tuple(group[1:])) for number, group in enumerate(non_empty, 1))


def parse(text: str, before: Chat | None = None, unchanged: int = 0) -> Chat:
    """Parses the text of a chat. Any text is accepted; `Chat.faults` reports the problems.

    To parse quickly after an edit, pass the previous Chat as `before`, and as `unchanged` the number of characters at
    the start that are the same. The messages within those are reused.
    """
    kept = 0
    if before:
        # A message can be reused only if the marker that ends it is unchanged too, to the end of its line.
        kept = max(0, bisect.bisect_left(before.messages, unchanged, key=lambda message: message.body_start) - 1)
        while (
            kept and before.messages[kept].body_start > 0 and text[before.messages[kept].body_start - 1] not in "\r\n"
        ):
            kept -= 1
        kept = kept if "---" not in text[:4] or before.front_end else 0
    if before and kept:
        messages = before.messages[:kept] + tuple(_messages(text, before.messages[kept].start))
        return Chat(text, before.front_matter, before.front_end, messages)
    front = _FRONT_MATTER.match(text)
    if front and _OPENING in front[1]:
        front = None
    start = front.end() if front else 0
    marked = tuple(_messages(text, start))
    opening = Message("user", start, start, Body(text[start : marked[0].start if marked else len(text)]))
    needed = opening.body.raw.strip() or not marked or marked[0].role != "user"
    return Chat(text, front[1] if front else "", start, (opening, *marked) if needed else marked)


def _messages(text: str, start: int) -> Iterator[Message]:
    markers = list(_markers(text, start))
    ends = [line for line, _ in markers[1:]] + [len(text)]
    for (line, found), end in zip(markers, ends, strict=False):
        pairs = _ATTRIBUTE.findall(found["attributes"] or "")
        attributes = {name: quoted or bare for name, quoted, bare in pairs}
        comment = found.start(), found.end() - len(found["end"] or "")
        yield Message(found["role"], line, found.end(), Body(text[found.end() : end]), comment, attributes)


def _markers(text: str, start: int) -> Iterator[tuple[int, re.Match[str]]]:
    """Yields the offset at which each marker's line starts, with the marker."""
    at = line = start
    while (found_at := text.find(_OPENING, at)) >= 0:
        line = max(line, text.rfind("\n", at, found_at) + 1, text.rfind("\r", at, found_at) + 1)
        at = found_at + 1
        found = _MARKER.match(text, found_at)
        first = line == found_at or (found_at == 1 and text[0] == "\ufeff")
        if found and (first or (found["end"] is not None and _HEADING.match(text, line + (text[line] == "\ufeff")))):
            yield line, found
            at = found.end() - 1
