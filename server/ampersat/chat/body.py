"""Parses the text of one message into prose, code, mentions, commands and calls of prompt files.

Offsets count from the start of that text, not from the start of the chat.
"""

import bisect
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from ampersat.chat.mentions import START, Mention, mention_at
from ampersat.decoding import with_line_feeds
from ampersat.notice import Span

COMMANDS = {
    "explain": "Show what this draft would send, and send nothing.",
    "compact": "Summarise the older turns. `/compact fast` calls no model; other words give the summary a focus.",
    "no-compact": "Refuse this turn rather than shrink anything.",
    "pin": "Always send this turn in full.",
    "remember": "Add the rest of the line to the project's memory.",
    "new": "Draft a note of this chat's decisions and open a fresh chat that mentions it.",
    "copy": "Put the assembled prompt on the clipboard, and send nothing.",
}
"""The help text of each slash command, by name."""

CALL = "/"
"""The sigil of a line that may call a prompt file."""
PROMPT_NAME = r"\w(?:[\w.:\u0300-\u036f-]{0,98}[\w\u0300-\u036f])?"
MAX_CALLS = 30

LINE_START = r"(?<![^\r\n])"
_LINE_END = r"(?:\r\n|\r|\n|\Z)"
_COMMAND = re.compile(
    rf"/(?<![^\r\n]/)(?:(explain|no-compact|pin|new|copy)|(compact|remember)([ \t][^\r\n]*)?)[ \t]*{_LINE_END}"
)
_CALL = re.compile(rf"/(?<![^\r\n]/)({PROMPT_NAME})(?:[^\S\r\n][^\r\n]*)?(?![^\r\n])")
_RUN = re.compile(r"!(?<![^\r\n]!)(?![\[\s!=])([^\r\n]+)")
_FENCE = re.compile(rf"{LINE_START}[ \t>]*+(?:(?:[-*+]|\d+[.)])[ \t]+)?(`{{3,}}+|~{{3,}}+)([^\r\n]*){_LINE_END}")
_TICKS_OR_MENTION = re.compile(rf"(?=[`@])(?:(?<!\\)`+|{START})")
_TICKS = re.compile(r"`+")
_BLANK_LINE = re.compile(r"(?:\r\n|\r(?!\n)|\n)[ \t]*[\r\n]")
# Each `@` in a word starts a mention that holds the rest of that word. A message may have this many characters in
# such inner mentions, so that a long run of `@` signs costs no more than other text.
_MAX_OVERLAP = 1_000_000


def escape(text: str) -> str:
    r"""Escapes anything in `text` that looks like a message marker: `<!-- chat:` becomes `<!-- chat\:`.

    Escaping a prefix of a text gives a prefix of the escaped text, so a reply can be escaped as it streams.
    """
    return re.sub(r"(<!-- chat\\*):", r"\1\\:", text)


def unescape(text: str) -> str:
    """Reverses `escape`."""
    return re.sub(r"(<!-- chat\\*)\\:", r"\1:", text)


@dataclass(frozen=True)
class Command:
    """A line that holds a slash command, such as `/compact fast`, or a shell command, such as `!make`."""

    name: str
    argument: str
    span: Span


@dataclass(frozen=True)
class Fence:
    """A fenced code block.

    `span` includes the fence lines and `content` does not. `info` is the text after the opening fence, such as
    `python`. A block that is not `closed` runs to the end of the message.
    """

    span: Span
    content: Span
    info: str
    closed: bool


@dataclass(frozen=True)
class Body:
    """The text of one message, without its marker line. `raw` is exactly what the chat file holds."""

    raw: str

    @functools.cached_property
    def text(self) -> str:
        """The whole message, unescaped, trimmed and with line feeds. Use this for a reply or a summary."""
        return _normalise(self.raw)

    @functools.cached_property
    def words(self) -> str:
        """The same as `text`, but without the slash commands. Use this for a user's message."""
        return self._replaced([(command.span, "") for command in self.commands])

    def words_with(self, texts: Mapping[str, str]) -> str:
        """Returns `words` with the text of each called prompt in place of its line. `texts` are keyed by the lines."""
        lines = (line for line in self.calls if line.typed in texts)
        calls = [((line.start, line.start + len(line.typed)), escape(texts[line.typed])) for line in lines]
        return self._replaced([*calls, *((command.span, "") for command in self.commands)]) if calls else self.words

    def _replaced(self, edits: list[tuple[Span, str]]) -> str:
        edits = sorted(edits)
        kept = _between((span for span, _ in edits), len(self.raw))
        new = (*(text for _, text in edits), "")
        return _normalise("".join(self.raw[start:end] + text for (start, end), text in zip(kept, new, strict=True)))

    @functools.cached_property
    def fences(self) -> tuple[Fence, ...]:
        if "```" not in self.raw and "~~~" not in self.raw:
            return ()
        fences = []
        opening = None
        for line in _FENCE.finditer(self.raw):
            if opening is None:
                opening = None if line[1][0] == "`" and "`" in line[2] else line
            elif line[1].startswith(opening[1]) and not line[2].strip():
                content = opening.end(), line.start()
                fences.append(Fence((opening.start(), line.end()), content, opening[2].strip(), closed=True))
                opening = None
        if opening:
            end = len(self.raw)
            fences.append(Fence((opening.start(), end), (opening.end(), end), opening[2].strip(), closed=False))
        return tuple(fences)

    @property
    def missing_fence(self) -> str:
        """The line that would close the last code block, at that block's margin. It is empty if none is open."""
        if not self.fences or self.fences[-1].closed or not (line := _FENCE.match(self.raw, self.fences[-1].span[0])):
            return ""
        return re.sub(r"[^\s>]", " ", self.raw[line.start() : line.start(1)]) + line[1]

    @functools.cached_property
    def commands(self) -> tuple[Command, ...]:
        """The slash commands that are outside code."""
        return tuple(
            Command(line[1] or line[2], (line[3] or "").strip(" \t"), line.span())
            for line in _COMMAND.finditer(self.raw)
            if not self.in_code(line.start())
        )

    @functools.cached_property
    def calls(self) -> tuple[Mention, ...]:
        """The first lines outside code that look like `/name arguments`, each as a mention with the sigil `CALL`.

        Such a line is ordinary text unless a prompt file has that name, which only a look-up shows.
        """
        lines = (
            line for line in _CALL.finditer(self.raw) if line[1] not in COMMANDS and not self.in_code(line.start())
        )
        typed = ((line.start(), line[0].rstrip()) for line in itertools.islice(lines, MAX_CALLS))
        return tuple(Mention(start, text, CALL, None, text[1:]) for start, text in typed)

    @functools.cached_property
    def runs(self) -> tuple[Command, ...]:
        """The shell commands, written as `!CMD` lines outside code. Each has CMD as its argument."""
        lines = _RUN.finditer(self.raw)
        return tuple(Command("!", line[1].strip(), line.span()) for line in lines if not self.in_code(line.start()))

    @functools.cached_property
    def mentions(self) -> tuple[Mention, ...]:
        """The mentions that are outside code and slash commands.

        They may overlap: in `@a.py,@b.py`, only resolving the first shows where it ends.
        """
        lines = [command.span for command in self.commands]
        return tuple(m for m in self._mentions_and_code[0] if not any(start <= m.start < end for start, end in lines))

    def command(self, name: str) -> Command | None:
        """Returns the first slash command with that name, which is given without the slash."""
        return next((command for command in self.commands if command.name == name), None)

    def in_code(self, offset: int) -> bool:
        """Whether the offset is inside a code block or an inline code span."""
        spans = self._mentions_and_code[1]
        index = bisect.bisect_right(spans, offset, key=lambda span: span[0])
        return index > 0 and offset < spans[index - 1][1]

    @functools.cached_property
    def _mentions_and_code(self) -> tuple[list[Mention], list[Span]]:
        """The mentions, and the spans of all code, both in order."""
        found = list(_scan(self.raw, _between((fence.span for fence in self.fences), len(self.raw))))
        # The cursor at the very end of an unclosed fence is still inside it.
        blocks = [(fence.span[0], fence.span[1] + (not fence.closed)) for fence in self.fences]
        inline = [each for each in found if not isinstance(each, Mention)]
        return [each for each in found if isinstance(each, Mention)], sorted(blocks + inline)


def _between(spans: Iterable[Span], length: int) -> Iterator[Span]:
    """Yields the parts of a text of that length that lie around the spans, which are in order."""
    edges = [0, *(edge for span in spans for edge in span), length]
    return zip(edges[::2], edges[1::2], strict=True)


def _scan(text: str, prose: Iterable[Span]) -> Iterator[Mention | Span]:
    """Yields mentions and inline code spans in one pass, so that a backtick in a quoted path opens no span."""
    overlap = mention_end = 0
    for at, end in prose:
        paragraph_end = at
        while found := _TICKS_OR_MENTION.search(text, at, end):
            at, is_inner = found.end(), found.start() < mention_end
            if found[0] != "@":
                if at > paragraph_end:
                    paragraph_end = blank.start() if (blank := _BLANK_LINE.search(text, at, end)) else end
                if closing := next((t for t in _TICKS.finditer(text, at, paragraph_end) if t[0] == found[0]), None):
                    at = closing.end()
                    yield found.start(), at
            elif not (is_inner and overlap > _MAX_OVERLAP) and (mention := mention_at(text, found.start())):
                yield mention
                overlap += len(mention.typed) if is_inner else 0
                mention_end = mention.start + len(mention.typed)
                at = mention_end - len(mention.rest)


def _normalise(raw: str) -> str:
    return unescape(re.sub(r"\A\s*\n", "", with_line_feeds(raw)).rstrip())
