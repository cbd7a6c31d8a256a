"""Copies of a text that are quicker to search than the text is."""

import string

_BODY, _JOINERS = string.ascii_letters + string.digits + "_-+~", "/.:|=@"
_SHAPES = bytes(ord("a" if chr(code) in _BODY else "." if chr(code) in _JOINERS else " ") for code in range(256))
_SPACE = ord(" ")
_SHORTEST_TOKEN = b"a" * 20


class Views:
    """A text, and a `lowered` copy that has one byte for each character and so the same offsets."""

    def __init__(self, text: str) -> None:
        narrow = text.encode("ascii", "replace")
        self.text = text
        self.lowered = narrow.lower().decode("ascii")
        self._shapes = narrow.translate(_SHAPES)

    def long_words(self, start: int, end: int) -> list[tuple[int, int]]:
        """Returns the words of this part of the text that are long enough to hold a token, last first."""
        words, find, rfind = [], self._shapes.find, self._shapes.rfind
        # A search backwards is quicker here, as CPython prepares a table for each search forwards.
        while (found := rfind(_SHORTEST_TOKEN, start, end)) >= 0:
            after = find(_SPACE, found, end)
            words.append((rfind(_SPACE, start, found) + 1 or start, end if after < 0 else after))
            end = words[-1][0]
        return words
