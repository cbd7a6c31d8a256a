"""Copies of a text that are quicker to search than the text is."""

import string
from collections.abc import Iterator

_LOWER_CASE = bytes(range(256)).lower()
_NOT_LETTERS = bytes(code for code in range(256) if chr(code) not in string.ascii_letters)
_BODY, _JOINERS = string.ascii_letters + string.digits + "_-+~", "/.:|=@"
_SHAPES = bytes(ord("a" if chr(code) in _BODY else "." if chr(code) in _JOINERS else " ") for code in range(256))
_SHORTEST_TOKEN = b"a" * 20


class Views:
    """A text, and a `lowered` copy that has one byte for each character and so the same offsets."""

    def __init__(self, text: str) -> None:
        narrow = text.encode("ascii", "replace")
        self.text = text
        self.lowered = narrow.lower().decode("ascii")
        self._letters = narrow.translate(_LOWER_CASE, _NOT_LETTERS).decode("ascii")
        self._shapes = narrow.translate(_SHAPES)

    def may_say(self, letters: str) -> bool:
        """Returns whether these small letters follow each other in the text, in any case and with anything between.

        Most texts fail this for most searches, at a fraction of the cost of the search.
        """
        return letters in self._letters

    def long_words(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """Yields the words of this part of the text that are long enough to hold a token, last first."""
        # A search backwards is quicker here, as CPython prepares a table for each search forwards.
        while (found := self._shapes.rfind(_SHORTEST_TOKEN, start, end)) >= 0:
            after = self._shapes.find(b" ", found, end)
            first = max(start, self._shapes.rfind(b" ", start, found) + 1)
            yield first, end if after < 0 else after
            end = first
