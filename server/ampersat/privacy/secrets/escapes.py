"""Undoes written-out escapes, so that a secret is found inside a string, a URL, markup or a logged colour code."""

import bisect
import re
from collections.abc import Iterable, Iterator

from ampersat.privacy.masks import Secret
from ampersat.privacy.secrets.patterns import lazy
from ampersat.privacy.secrets.views import Views

_ESC = r"(?:\\(?:u001[bB]|u\{1[bB]\}|x1[bB]|0?33|[eE])|\^\[|%1[bB]|&#27;|&#x1[bB];)"
_COLOUR = rf"{_ESC}(?:\[[\d;:?]{{0,40}}[A-Za-z]|\(B)"
_BACKSLASH = r"""\\(?:[nrtfvb0"'/\\]|u00[0-7][0-9a-fA-F]|x[0-7][0-9a-fA-F])"""
_PERCENT = r"%(?:0[9AaDd]|1[Bb]|[2357][0-9A-Fa-f]|40)"
_ENTITY = r"&(?:quot|apos|amp|lt|gt|#\d{1,3}|#x[0-7]?[0-9a-fA-F]);"
_ESCAPE = lazy(f"{_COLOUR}|{_BACKSLASH}|{_PERCENT}|{_ENTITY}")
# A search that begins with one fixed character is many times faster than one that has alternatives.
_SEARCHES = [
    (first, lazy(rf"{pattern}[^\n]*"))
    for first, pattern in (
        ("\\", r"""\\(?!n"\r?\n)[nrtfvb03eEux"'/\\]"""),
        ("%", _PERCENT),
        ("&", _ENTITY),
        ("^", r"\^\[\["),
    )
]
_SIGNS = ("pass", "pw", "psk", "secret", "token", "key", "auth", "cred", "bearer", "identified", "@", "%40", " -")
_NAMED = {"n": "\n", "r": "\r", "t": "\t", "f": " ", "v": " ", "b": " ", "0": " "}
_ENTITIES = {"&quot;": '"', "&apos;": "'", "&amp;": "&", "&lt;": "<", "&gt;": ">"}
_BETWEEN_LINES = "\n\0\n"


class Unescaped:
    """The lines of a text that have escapes and may hold a secret, with one layer of escapes undone."""

    def __init__(self, views: Views) -> None:
        self._original = original = views.text
        lines = {
            (original.rfind("\n", 0, found.start()) + 1, found.end())
            for first, search in _SEARCHES
            if first in original
            for found in search.finditer(original)
        }
        self._lines = sorted(line for line in lines if _may_hold_a_secret(views, *line))
        self.text = _ESCAPE.sub(_meaning, _BETWEEN_LINES.join(original[start:end] for start, end in self._lines))

    def in_original(self, secrets: Iterable[Secret]) -> Iterator[Secret]:
        """Moves secrets that were found in `text` to their places in the original."""
        found = [secret for secret in secrets if self.text.find(_BETWEEN_LINES, secret.start, secret.end) < 0]
        pieces = list(self._pieces()) if found else []

        def source(position: int) -> tuple[int, int]:
            here, there, width = pieces[bisect.bisect_right(pieces, position, key=lambda piece: piece[0]) - 1]
            return there + position - here, there + position - here + width

        for start, end, kind in found:
            yield Secret(source(start)[0], source(end - 1)[1], kind)

    def _pieces(self) -> Iterator[tuple[int, int, int]]:
        """Yields where each piece starts in `text` and in the original, and how wide its characters were."""
        here = 0
        for there, end in self._lines:
            for escape in _ESCAPE.finditer(self._original, there, end):
                yield here, there, 1
                here += escape.start() - there
                yield here, escape.start(), len(escape[0])
                here, there = here + len(_meaning(escape)), escape.end()
            yield here, there, 1
            here += end - there + len(_BETWEEN_LINES)


def _may_hold_a_secret(views: Views, start: int, end: int) -> bool:
    return any(map(views.lowered[start:end].__contains__, _SIGNS)) or bool(views.long_words(start, end))


def _meaning(found: re.Match[str]) -> str:
    escape = found[0]
    if len(escape) == 2:
        return _NAMED.get(escape[1], escape[1])
    if "[" in escape or "(" in escape:
        return " "
    if escape[0] != "&":
        return chr(int(escape[-2:], 16))
    return _ENTITIES.get(escape) or chr(int(escape[3:-1], 16) if escape[2] == "x" else int(escape[2:-1]))
