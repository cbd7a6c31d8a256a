"""Finds the header of each file's patch."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ampersat.privacy.git_output.lines import MAX_MARGIN, Lines, Margin
from ampersat.privacy.git_output.names import combined_names, git_names, plain_names

_MAX_FIELDS = 40
_OPENING = re.compile(r"diff --(?P<kind>git|cc|combined) (?P<names>.+)")
_FIELD = re.compile(
    r"index [0-9a-f,]{4,400}\.\.|(?:old|new|new file|deleted file) mode \d|mode \d[\d,]{0,200}\.\."
    r"|(?:dis)?similarity index \d|Binary files |(?:rename|copy) (?:from|to) (?P<moved>.+)"
    r"|(?:---|\+\+\+) (?P<label>.+)"
)


class Header(NamedTuple):
    """A header's lines, from `first` up to but not including `stop`, and what they say."""

    first: int
    stop: int
    margin: Margin
    names: list[str]


def find_headers(lines: Lines) -> Iterator[Header]:
    """Yields every header in order, even one that stands among the lines of another patch."""
    stop = 0
    for at, line in enumerate(lines[:-1]):
        if at >= stop and "--" in line and (header := _git_header(lines, at) or _plain_header(lines, at, stop)):
            stop = header.stop
            yield header


def _git_header(lines: Lines, first: int) -> Header | None:
    # The margin is taken from the second line, since a paste may start after a prompt or in the middle of a sentence.
    if not (opening := _OPENING.search(lines[first])):
        return None
    before, following = lines[first][: opening.start()], lines[first + 1]
    second = _FIELD.search(following)
    # People shorten a paste by deleting the rest of the header.
    if not second and not following.startswith(tuple(before + sign for sign in ("@@", "+", "-"))):
        return None
    if len(example := following[: second.start()] if second else before) > MAX_MARGIN:
        return None
    margin = Margin(example)
    labels, moved = [], []
    stop = first + 1
    for line in lines[stop : stop + _MAX_FIELDS]:
        if not (field := _FIELD.match(margin.remove(line) or line)):
            break
        stop += 1
        if field["moved"]:
            moved.append(field["moved"])
        if field["label"]:
            labels.append(field["label"])
        if field[0].startswith("+++"):
            break
    if opening["kind"] == "git":
        return Header(first, stop, margin, git_names(opening["names"], labels, moved))
    return Header(first, stop, margin, combined_names(opening["names"], labels))


def _plain_header(lines: Lines, at: int, earliest: int) -> Header | None:
    _, minus, old = lines[at].partition("--- ")
    before, plus, new = lines[at + 1].partition("+++ ")
    if not minus or not plus or len(before) > MAX_MARGIN or at + 2 == len(lines):
        return None
    margin = Margin(before)
    if not (margin.remove(lines[at + 2]) or "").startswith("@@"):
        return None
    has_command = at > earliest and (margin.remove(lines[at - 1]) or "").startswith("diff -")
    return Header(at - has_command, at + 2, margin, plain_names(old, new))
