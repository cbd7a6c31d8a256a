"""Separates reasoning from reply text. A server with no reasoning parser starts the text with a `<think>` block."""

import enum
from collections.abc import AsyncIterator

from ampersat.backends.interface import Event, Finished, Reasoning, Text
from ampersat.backends.json_values import fix_surrogates

_OPEN, _CLOSE = "<think>", "</think>"


class _Stage(enum.Enum):
    START = enum.auto()
    THINKING = enum.auto()
    # The line ends between `</think>` and the reply are dropped.
    GAP = enum.auto()
    REPLY = enum.auto()


class _ThinkSplitter:
    """Splits text as it arrives. `held` is the text that cannot be classified until more has come."""

    def __init__(self) -> None:
        self.held = ""
        self.stage = _Stage.START

    def feed(self, text: str) -> list[Event]:
        self.held += text
        events: list[Event] = []
        if self.stage is _Stage.START:
            if (start := self.held.lstrip()).startswith(_OPEN):
                self.held, self.stage = start.removeprefix(_OPEN), _Stage.THINKING
            elif not _OPEN.startswith(start):
                self.stage = _Stage.REPLY
        if self.stage is _Stage.THINKING:
            reasoning, closed, rest = self.held.partition(_CLOSE)
            if closed:
                self.held, self.stage = rest, _Stage.GAP
            else:
                # The text may end with the first half of the closing tag.
                kept = next(size for size in reversed(range(len(_CLOSE))) if reasoning.endswith(_CLOSE[:size]))
                reasoning, self.held = reasoning[: len(reasoning) - kept], reasoning[len(reasoning) - kept :]
            events += [Reasoning(fix_surrogates(reasoning))] if reasoning else []
        if self.stage is _Stage.GAP:
            self.held = self.held.lstrip("\r\n")
            self.stage = _Stage.REPLY if self.held else _Stage.GAP
        if self.stage is _Stage.REPLY:
            # JSON may spell an emoji as two escapes, and a server may send them in two events.
            whole = len(self.held) - ("\ud800" <= self.held[-1:] <= "\udbff")
            events += [Text(fix_surrogates(self.held[:whole]))] if whole else []
            self.held = self.held[whole:]
        return events

    def flush(self) -> list[Event]:
        held, self.held = fix_surrogates(self.held), ""
        return [Reasoning(held) if self.stage is _Stage.THINKING else Text(held)] if held else []


async def split_reasoning(events: AsyncIterator[Event]) -> AsyncIterator[Event]:
    """Turns a leading `<think>` block into Reasoning events, and makes all text safe to encode."""
    splitter = _ThinkSplitter()
    async for event in events:
        if isinstance(event, Text):
            ready = splitter.feed(event.text)
        elif isinstance(event, Reasoning):
            ready = [Reasoning(fix_surrogates(event.text))]
        else:
            ready = [*splitter.flush(), event] if isinstance(event, Finished) else [event]
        for item in ready:
            yield item
