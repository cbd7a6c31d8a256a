"""Works out what is being typed at the cursor: a mention, a command, or a key or value of the front matter."""

import re
from dataclasses import dataclass
from typing import Literal

from ampersat.chat.file import Chat
from ampersat.chat.mentions import MAX_LENGTH, being_typed

_MAX_FRONT_MATTER = 20_000
# Half-typed front matter does not parse, so it is recognised by the shape of the lines above the cursor.
_OPEN_FRONT_MATTER = re.compile(r"\ufeff?---[ \t]*\r?\n(?:(?:[\w-]+[ \t]*:|[ \t#]|- )[^\n]*\n|\r?\n)*+")
_KEY = re.compile(r"^([\w-]+)[ \t]*:", re.MULTILINE)
_VALUE = re.compile(r"""(?:[\w-]+[ \t]*:[ \t]+|[ \t]*-[ \t]+)(?:\[(?:[^\]]*,)?[ \t]*)?["']?([^\s,"'\[\]#]*)""")
_COMMAND = re.compile(r"/[\w.:-]*|/compact [a-z]+")


@dataclass(frozen=True)
class Typing:
    """An unfinished mention, command, front matter key or front matter value, which completion can finish.

    `text` runs from the offset `start` to the cursor. For a value, `key` is the key that it belongs to. `taken` holds
    the keys or values that are already written, which need not be suggested again.
    """

    what: Literal["mention", "command", "key", "value"]
    start: int
    text: str
    key: str = ""
    taken: frozenset[str] = frozenset()


def typing_at(chat: Chat, line_start: int, cursor: int) -> Typing | None:
    """Returns what is being typed at the offset `cursor`, or None in code, in a reply and in ordinary prose."""
    start = max(line_start, cursor - MAX_LENGTH - 1)
    line = chat.text[start:cursor]
    in_front_matter = cursor < _MAX_FRONT_MATTER and _OPEN_FRONT_MATTER.fullmatch(chat.text, 0, line_start)
    if in_front_matter and (option := _typing_in_front_matter(chat.text, line_start, cursor)):
        return option
    if _COMMAND.fullmatch(line):
        typing = Typing("command", start, line)
    elif "@" in line and (at := being_typed(line)) is not None and not line.startswith(("/remember ", "/compact ")):
        typing = Typing("mention", start + at, line[at:])
    else:
        return None
    message = chat.message_at(typing.start)
    if not message or message.role != "user" or typing.start < message.body_start:
        return None
    body, base = message.body, message.body_start
    ticks = (start + tick.start() for tick in re.finditer(r"(?<!\\)`", chat.text[start : typing.start]))
    # A code span that is still being typed has no closing backtick yet.
    in_open_span = any(not body.in_code(tick - base) for tick in ticks)
    return None if in_open_span or body.in_code(typing.start - base) else typing


def _typing_in_front_matter(text: str, line_start: int, cursor: int) -> Typing | None:
    """Returns the front matter key or value that is being typed."""
    line = text[line_start:cursor]
    front = re.split(r"\n(?:---|.*<!-- chat:)", text[:_MAX_FRONT_MATTER], maxsplit=1)[0]
    if re.fullmatch(r"\w*", line):
        others = (key[1] for key in _KEY.finditer(front) if key.start() != line_start)
        return Typing("key", line_start, line, taken=frozenset(others))
    value, keys = _VALUE.fullmatch(line), list(_KEY.finditer(text, 0, cursor))
    if not value or not keys:
        return None
    start = line_start + value.start(1)
    return Typing("value", start, value[1], keys[-1][1], frozenset(re.findall(r"\w+", text[keys[-1].end() : start])))
