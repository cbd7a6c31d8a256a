"""Finds each file's lines in the output of `git range-diff`, which is a diff of two patches and has no counts."""

import re
from collections.abc import Iterator

from ampersat.privacy.git_output.lines import MAX_MARGIN, OMISSION, Lines, Margin, Printed
from ampersat.privacy.git_output.names import unquoted

_OPENING = re.compile(r"    (?=@@ (?!-\d)|[-+ ] ## )")
_HUNK = re.compile(r"@@(?: (?P<title>.*))?$")
_SECTION = re.compile(r"(?P<side>[-+ ]) ## (?P<title>.*) ##$")
_REMARK = re.compile(r" \((?:new|deleted|mode change \d+ => \d+)\)")
_NOT_FILES = ("Metadata", "Commit message", "Notes")


def range_diff_parts(lines: Lines) -> Iterator[Printed]:
    """Yields the parts in order."""
    stop = 0
    for at, line in enumerate(lines):
        if at < stop or not (opening := _OPENING.search(line, 0, MAX_MARGIN)):
            continue
        margin = Margin(line[: opening.end()])
        following = margin.remove(lines[at + 1]) if at + 1 < len(lines) else None
        if _HUNK.match(line, opening.end()) or _section(line[opening.end() :], following or "", sure=False):
            body = list(_body(lines, at, margin))
            stop = at + len(body)
            for first, end, names in _files(body):
                yield lines.part(at + first, at + end, names)


def _body(lines: Lines, start: int, margin: Margin) -> Iterator[str]:
    for at in range(start, len(lines)):
        line = " ..." if OMISSION.match(lines[at]) else margin.remove(lines[at])
        if line is None or not (line[:1] in " +-" or _HUNK.match(line)):
            return
        yield line


def _section(line: str, following: str, *, sure: bool) -> re.Match[str] | None:
    """Matches a line that starts a file. A line of a file can look the same, but no hunk follows it."""
    section = _SECTION.match(line)
    return section if section and (following[1:3] == "@@" or (sure and section["side"] != " ")) else None


def _files(body: list[str]) -> Iterator[tuple[int, int, list[str]]]:
    """Yields the lines and names of each file. The two patches may be at different files on the same line."""
    old: list[str] = []
    new: list[str] = []
    names: dict[str, None] = {}
    first = end = 0
    for at, (line, following) in enumerate(zip(body, [*body[1:], ""], strict=True)):
        hunk, section = _HUNK.match(line), _section(line, following, sure=True)
        before = old, new
        if hunk and (named := _names((hunk["title"] or "").partition(": ")[0])) != old:
            old = new = named
        elif section:
            named = _names(section["title"])
            old, new = (old if line[0] == "+" else named), (new if line[0] == "-" else named)
        if (old, new) != before:
            if names:
                yield first, end, list(names)
            first, names = at, {}
        if line[1:].strip():
            names |= dict.fromkeys({"-": old, "+": new}.get(line[0], old + new))
            end = at + 1
    if names:
        yield first, end, list(names)


def _names(title: str) -> list[str]:
    if not title or title in _NOT_FILES:
        return []
    return [unquoted(name) for name in _REMARK.sub("", title).split(" => ", 1)]
