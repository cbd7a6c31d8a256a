"""Collects what a model returns for one request, and watches it for repetition."""

import itertools

from ampersat.backends.interface import Event, Finished, Opaque, Part, Reasoning, Retracted, Text, ToolCall
from ampersat.conversation.tool_loop.repetition import TextRepeats


class Response:
    """A Response grows with each event. `repeats` says that its text or its thinking has begun to loop."""

    def __init__(self) -> None:
        self.finished = Finished("stop")
        self.repeats = self.has_text = False
        self._pieces: list[Part] = []
        self._prose, self._thoughts = TextRepeats(), TextRepeats()

    def add(self, event: Event) -> None:
        if isinstance(event, Finished):
            self.finished = event
        elif isinstance(event, ToolCall | Opaque):
            self._pieces.append(event)
        elif isinstance(event, Text) and event.text:
            self._pieces.append(event)
            self.has_text, self.repeats = True, self._prose.repeats(event.text)
        elif isinstance(event, Reasoning):
            self.repeats = self._thoughts.repeats(event.text)
        elif isinstance(event, Retracted):
            self._pieces = [piece for piece in self._pieces if not isinstance(piece, Text)]

    @property
    def parts(self) -> tuple[Part, ...]:
        """The parts in the order in which they came, with each run of text joined."""
        parts: list[Part] = []
        for is_text, run in itertools.groupby(self._pieces, lambda piece: isinstance(piece, Text)):
            pieces = list(run)
            parts += [Text(_text_of(pieces))] if is_text else pieces
        return tuple(parts)

    @property
    def text(self) -> str:
        return _text_of(self._pieces)

    @property
    def calls(self) -> list[ToolCall]:
        """The calls to run. There are none if the model refused or broke off, since they cannot then be trusted."""
        if self.finished.reason in ("refusal", "other"):
            return []
        return [piece for piece in self._pieces if isinstance(piece, ToolCall)]


def _text_of(pieces: list[Part]) -> str:
    return "".join(piece.text for piece in pieces if isinstance(piece, Text))
