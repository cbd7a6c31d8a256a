"""Finds the lines that `git grep`, other greps and `git diff --check` print for a file."""

import re
from collections.abc import Iterator
from heapq import merge

from ampersat.privacy.git_output.lines import Lines, Printed
from ampersat.privacy.git_output.names import unquoted

_MARGIN = re.compile(r"(?:[\s>|]|\[?\d[\d:.TZ+-]{7,40}\]? )*+")
_FIELD = r"(?:[A-Za-z]:[\\/])?[^:\s][^:]{0,400}"
# Each form starts with a label, which is a name with perhaps a revision before it.
_FORMS = (
    re.compile(rf"(?P<name>{_FIELD}+)(?=:)"),
    re.compile(rf"[^:\s]{{1,200}}+:(?P<name>{_FIELD}+)(?=:)"),
    re.compile(rf"(?:[^:\s]{{1,200}}+:)??(?P<name>{_FIELD}?)(?=-\d{{1,9}}-|=\d{{1,9}}=)"),
)
_HEADING = re.compile(rf"(?:[^:\s]{{2,200}}+:)?(?P<name>{_FIELD}+)$")
_NUMBERED = re.compile(r"\d+[-:=]")
_COMPLAINT = re.compile(r":\d+: [a-z ,]+\.$")
_BETWEEN_GROUPS = "--"


def printed_matches(text: str) -> Iterator[Printed]:
    """Yields each run of lines that may be one file's matches, in the order of their starts.

    Much else looks like a match, so a name means something only if there is such a file. A line that can be read in
    several ways is in several parts.
    """
    lines = Lines(text)
    bare = [line[margin.end() :] if (margin := _MARGIN.match(line)) else line for line in lines]
    for first, stop, name in merge(sorted(_labelled(bare)), _headed(bare)):
        yield lines.part(first, stop, [unquoted(name)])


def _labelled(lines: list[str]) -> Iterator[tuple[int, int, str]]:
    stops: dict[str, int] = {}
    for at, line in enumerate(lines):
        for form in _FORMS:
            if (label := form.match(line)) and at >= stops.get(label[0], 0) and not label["name"].isdigit():
                starts = tuple(label[0] + separator for separator in ":-=")
                stop = stops[label[0]] = _farthest(lines, at, 1, starts) + 1
                yield _farthest(lines, at, -1, starts), stop, label["name"]


def _farthest(lines: list[str], at: int, step: int, starts: tuple[str, ...]) -> int:
    """Returns the last line in one direction of the run that has the label, with the lines that --check quotes."""
    farthest = at
    while 0 <= (at := at + step) < len(lines):
        line = lines[at]
        before = lines[at - 1] if at else ""
        if line.startswith(starts) or (line[:1] == "+" and before.startswith(starts) and _COMPLAINT.search(before)):
            farthest = at
        elif line != _BETWEEN_GROUPS or abs(at - farthest) > 1:
            break
    return farthest


def _headed(lines: list[str]) -> Iterator[tuple[int, int, str]]:
    stop = 0
    for first, line in enumerate(lines[:-1]):
        if first >= stop and _NUMBERED.match(lines[first + 1]) and (heading := _HEADING.match(line)):
            for at in range(first + 1, len(lines)):
                if _NUMBERED.match(lines[at]):
                    stop = at + 1
                elif lines[at] != _BETWEEN_GROUPS:
                    break
            yield first, stop, heading["name"]
