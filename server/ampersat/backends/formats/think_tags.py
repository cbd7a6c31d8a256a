"""Making a stream's text fit for a buffer, whichever format it came in."""

from collections.abc import AsyncIterator

from ampersat.backends.interface import Event, Finished, Reasoning, Text

_OPEN, _CLOSE = "<think>", "</think>"


def valid(text: str) -> str:
    """With its surrogates paired, and any lone one replaced."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class _Sorter:
    """A server with no reasoning parser leaves a `<think>` block at the start of the text."""

    def __init__(self) -> None:
        self.held = ""
        self.stage = "start"

    def feed(self, text: str) -> list[Event]:
        self.held += text
        events: list[Event] = []
        if self.stage == "start":
            if (start := self.held.lstrip()).startswith(_OPEN):
                self.held, self.stage = start.removeprefix(_OPEN), "thinking"
            elif not _OPEN.startswith(start):
                self.stage = "reply"
        if self.stage == "thinking":
            thought, closed, rest = self.held.partition(_CLOSE)
            if closed:
                self.held, self.stage = rest, "gap"
            else:
                kept = next(size for size in reversed(range(len(_CLOSE))) if thought.endswith(_CLOSE[:size]))
                thought, self.held = thought[: len(thought) - kept], thought[len(thought) - kept :]
            events += [Reasoning(valid(thought))] if thought else []
        if self.stage == "gap":
            self.held = self.held.lstrip("\r\n")
            self.stage = "reply" if self.held else "gap"
        if self.stage == "reply":
            # JSON may spell an emoji as two escapes, and a server may send them in two events.
            whole = len(self.held) - ("\ud800" <= self.held[-1:] <= "\udbff")
            events += [Text(valid(self.held[:whole]))] if whole else []
            self.held = self.held[whole:]
        return events

    def flush(self) -> list[Event]:
        held, self.held = valid(self.held), ""
        return [Reasoning(held) if self.stage == "thinking" else Text(held)] if held else []


async def split_reasoning(events: AsyncIterator[Event]) -> AsyncIterator[Event]:
    sorter = _Sorter()
    async for event in events:
        if isinstance(event, Text):
            ready = sorter.feed(event.text)
        elif isinstance(event, Reasoning):
            ready = [Reasoning(valid(event.text))]
        else:
            ready = [*sorter.flush(), event] if isinstance(event, Finished) else [event]
        for item in ready:
            yield item
