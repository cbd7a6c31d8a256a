"""Replaces secrets with masks. A mask keeps the number of lines, so line numbers stay true."""

import bisect
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

MASK = re.compile(r"\[masked: ([A-Za-z0-9 ]{1,40})\]")
_COLOUR = re.compile(r"(\x1b\[[0-9;:]{0,100}[mK]|\x1b\(B)")


class Secret(NamedTuple):
    """The place of one secret in a text. `kind` is what its mask says, in letters, digits and spaces."""

    start: int
    end: int
    kind: str


def masks_in(text: str) -> list[str]:
    """Returns the kind of each mask in a text that has passed the gate."""
    return MASK.findall(text)


def masked(text: str, secrets: Iterable[Secret]) -> str:
    """Returns the text with a mask for each secret. Masks that it has already stay whole."""
    found = [secret for secret in secrets if secret.start < secret.end]
    if not found:
        return text
    present = (Secret(*mask.span(), mask[1]) for mask in MASK.finditer(text))
    pieces, done = [], 0
    for start, end, kind in _merged([*present, *found]):
        pieces += [text[done:start], f"[masked: {kind}]", "\n" * text.count("\n", start, end)]
        done = end
    return "".join([*pieces, text[done:]])


def through_colours(text: str, find: Callable[[str], Iterable[Secret]]) -> Iterable[Secret]:
    """Has `find` search the text without its colour codes, which may stand before a secret or in the middle of one."""
    if "\x1b" not in text:
        return find(text)
    pieces = _COLOUR.split(text)
    places = list(itertools.accumulate(map(len, pieces[::2])))
    shifts = [0, *itertools.accumulate(map(len, pieces[1::2]))]
    return (
        Secret(start + shifts[bisect.bisect_right(places, start)], end + shifts[bisect.bisect_left(places, end)], kind)
        for start, end, kind in find("".join(pieces[::2]))
        if start < end
    )


def _merged(secrets: list[Secret]) -> Iterator[Secret]:
    """Joins secrets that overlap, so that no part of either shows. Of equal ones, the first gives the kind."""
    current, *others = sorted(secrets, key=lambda secret: (secret.start, -secret.end))
    for secret in others:
        if secret.start >= current.end:
            yield current
            current = secret
        elif secret.end > current.end:
            current = current._replace(end=secret.end)
    yield current
