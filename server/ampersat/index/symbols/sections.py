"""Finds the sections of a Markdown file, and names them by the anchors that GitHub gives their headings.

It scans lines itself, because markdown-it-py takes over ten times as long to find the headings.
"""

import re
from collections import Counter
from collections.abc import Iterator

from ampersat.index.symbols.parsed import Definition

_LONGEST_HEADING = 300
_FRONT_MATTER = re.compile(r"---[ \t]*\n.*?\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_FENCE = re.compile(r"[ \t]*(?:[-*+] +|\d+[.)] +)?(`{3,}+(?!.*`)|~{3,})")
_HASHES = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r" {0,3}(?:=+|-{2,})[ \t]*")
_PARAGRAPH = re.compile(r" {0,3}(?![-*+] |\d+[.)] |[>|<#]|---)\S")


def anchor(heading: str) -> str:
    """Returns GitHub's anchor for a heading: `Getting started!` gives `getting-started`."""
    words = re.sub(r"!\[[^\]]*\]\([^)]*\)|\]\([^)]*\)|<[^>]*>|\{#[^}]*\}", "", heading)
    return re.sub(r"[^\w\- ]", "", words.strip().lower()).replace(" ", "-")


def sections(text: str) -> tuple[Definition, ...]:
    """Returns a definition for each section, which runs to the next heading of its level or above.

    Anchors are unique within a file, so no section needs a parent.
    """
    lines = text.removesuffix("\n").split("\n")
    front = _FRONT_MATTER.match(text)
    headings = list(_headings(lines, front[0].count("\n") if front else 0))
    ends = [len(lines)] * len(headings)
    unfinished: list[int] = []
    for position, (line, level, _) in enumerate(headings):
        while unfinished and headings[unfinished[-1]][1] >= level:
            ends[unfinished.pop()] = line - 1
        unfinished.append(position)
    seen: Counter[str] = Counter()
    found = []
    for (line, level, title), last in zip(headings, ends, strict=True):
        while last > line and not lines[last - 1].strip():
            last -= 1
        slug = anchor(title).strip("-") or "section"
        name = f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1
        found.append(Definition(name, "", "section", line, line, last, f"{'#' * level} {title}"))
    return tuple(found)


def _headings(lines: list[str], start: int) -> Iterator[tuple[int, int, str]]:
    """Yields the line number, level and title of each heading outside code fences."""
    fence, paragraph = "", 0
    for number, line in enumerate(lines[start:], start + 1):
        if fence:
            if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
                fence = ""
        elif opened := _FENCE.match(line):
            fence = opened[1]
        elif hashes := _HASHES.match(line, 0, _LONGEST_HEADING):
            yield number, len(hashes[1]), re.sub(r"[ \t]#+$", "", hashes[2].rstrip()).rstrip()
        elif paragraph == 1 and _UNDERLINE.fullmatch(line):
            yield number - 1, 1 if "=" in line else 2, lines[number - 2].strip()[:_LONGEST_HEADING]
        elif line.strip():
            paragraph += 1 if _PARAGRAPH.match(line) else 2
            continue
        paragraph = 0
