"""Separates reasoning from reply text, for servers with no reasoning parser, which leave it in the text with tags."""

import enum
from collections.abc import AsyncIterator

from ampersat.backends.interface import Event, Finished, Reasoning, Retracted, Text, ToolCall
from ampersat.backends.json_values import fix_surrogates

_TAGS = {"<think>": "</think>", "<thinking>": "</thinking>", "[THINK]": "[/THINK]"}
_LONE_TAG = _TAGS["<think>"]
# A closing tag after a line or a sentence ends thinking. One after a quote mark or a space is being talked about.
_BEFORE_LONE_TAG = "\n.!?。"
_MAX_LEADING_SPACE = 1000


class _Stage(enum.Enum):
    START = enum.auto()
    THINKING = enum.auto()
    # The line ends between the closing tag and the reply are dropped.
    GAP = enum.auto()
    REPLY = enum.auto()


class ThinkSplitter:
    """Splits the text of one response as it arrives.

    Some chat templates write the opening tag themselves, so the text has only the closing one. That shows too late to
    keep the thinking back, and it is retracted. With `starts_thinking` it is expected instead, and is given out as text
    only if the response ends well without the tag. Afterwards `starts_thinking` says which of the two it was.
    """

    def __init__(self, *, starts_thinking: bool = False, may_start_thinking: bool = True) -> None:
        self.starts_thinking = starts_thinking
        self._stage = _Stage.START
        self._closing = _LONE_TAG
        # The text that cannot be classified until more has come.
        self._held = ""
        # While it is unsure whether the response began with thinking, this has all that was given out.
        self._unsure: list[str] | None = [] if may_start_thinking else None

    async def split(self, events: AsyncIterator[Event]) -> AsyncIterator[Event]:
        """Turns the thinking at the start of the text into Reasoning events, and makes all text safe to encode."""
        async for event in events:
            if isinstance(event, Text):
                ready = self._feed(event.text)
            elif isinstance(event, Reasoning):
                # This server separates the thinking itself.
                if self._stage is _Stage.START:
                    self.starts_thinking, self._unsure = False, None
                ready = [Reasoning(fix_surrogates(event.text))]
            elif isinstance(event, Finished | ToolCall):
                ready = [*self._flush(is_whole=isinstance(event, ToolCall) or event.reason == "stop"), event]
            else:
                ready = [event]
            for item in ready:
                yield item

    def _feed(self, text: str) -> list[Event]:
        self._held += text
        events: list[Event] = []
        if self._stage is _Stage.START:
            self._start()
        if self._stage is _Stage.REPLY and self._unsure is not None:
            events += self._watch(self._unsure)
        if self._stage is _Stage.THINKING:
            events += self._think()
        if self._stage is _Stage.GAP:
            self._held = self._held.lstrip("\r\n")
            self._stage = _Stage.REPLY if self._held else _Stage.GAP
        if self._stage is _Stage.REPLY and self._unsure is None:
            events += [Text(text)] if (text := self._take()) else []
        return events

    def _start(self) -> None:
        start = self._held.lstrip()
        if opening := next((tag for tag in _TAGS if start.startswith(tag)), None):
            self._held, self._stage, self._closing = start.removeprefix(opening), _Stage.THINKING, _TAGS[opening]
            self.starts_thinking, self._unsure = False, None
        elif len(self._held) > _MAX_LEADING_SPACE or not any(tag.startswith(start) for tag in _TAGS):
            self._stage = _Stage.THINKING if self.starts_thinking else _Stage.REPLY

    def _think(self) -> list[Event]:
        thought, closed, rest = self._held.partition(self._closing)
        if closed:
            thought, self._held, self._stage, self._unsure = fix_surrogates(thought), rest, _Stage.GAP, None
        else:
            thought = self._take(self._closing)
            if self._unsure is not None:
                self._unsure.append(thought)
        return [Reasoning(thought)] if thought else []

    def _watch(self, given: list[str]) -> list[Event]:
        """Gives out text, until the first closing tag shows whether it was thinking."""
        last, closed, rest = self._held.partition(_LONE_TAG)
        if not closed:
            given.append(text := self._take(_LONE_TAG))
            return [Text(text)] if text else []
        self._unsure, before = None, "".join(given)
        whole = before + last
        if whole.count("```") % 2 or "<think>" in whole or whole[-1:] not in _BEFORE_LONE_TAG:
            return []
        self._held, self._stage, self.starts_thinking = rest, _Stage.GAP, True
        return [Retracted(len(before)), Reasoning(fix_surrogates(whole))]

    def _take(self, tag: str = "") -> str:
        """Removes and returns the held text, except for an end that may be the first half of `tag` or of a character.

        JSON may spell an emoji as two escapes, and a server may send them in two events.
        """
        half_tag = next((size for size in range(len(tag) - 1, 0, -1) if self._held.endswith(tag[:size])), 0)
        end = len(self._held) - (half_tag or "\ud800" <= self._held[-1:] <= "\udbff")
        text, self._held = self._held[:end], self._held[end:]
        return fix_surrogates(text)

    def _flush(self, *, is_whole: bool) -> list[Event]:
        held, self._held = fix_surrogates(self._held), ""
        if self._stage is _Stage.THINKING and self._unsure is not None and is_whole:
            held, self._stage, self.starts_thinking = "".join(self._unsure) + held, _Stage.REPLY, False
        self._unsure = None
        return [Reasoning(held) if self._stage is _Stage.THINKING else Text(held)] if held else []
