"""Finds the code in a reply: its fenced blocks, and the edits that stand outside any fence.

Markdown ends a block at the first bare fence. Models write fences inside their blocks all the same, so this module
works out which fence they meant as the end.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ampersat.changes.reading.search_replace import REPLACE, SEARCH

# It follows a block that an agent left open, whose fence Ampersat closed to list the agent's changes below it.
CUT_OFF_NOTE = "Note: The block above is cut off"
_FENCE = re.compile(r"(?P<margin>[ \t>]*+(?:(?:[-*+]|\d+[.)])[ \t]+)?)(?P<marks>`{3,}+(?!.*`)|~{3,}+)(?P<info>.*)")
_DOCUMENT = re.compile(r"(?i)^(?:markdown|md|mdx)\b|\.(?:md|mdx|mdc|markdown)\b")
_DIFF_LINE = re.compile(r"[-+ \\]|@@|diff --git |index \w+\.\.|(?:new|deleted) file mode |rename |similarity index ")


@dataclass(frozen=True)
class Region:
    """A Region is the lines from `start` up to `end` of a reply, which hold the code `lines`.

    `info` is the text after the opening fence. It is not `whole` if it is cut off or its end is in doubt.
    """

    start: int
    end: int
    info: str
    lines: tuple[str, ...]
    whole: bool = True


def regions(lines: Sequence[str]) -> Iterator[Region]:
    at = 0
    while at < len(lines):
        if found := _fenced(lines, at) or _unfenced(lines, at):
            yield found
        at = found.end if found else at + 1


def _fenced(lines: Sequence[str], start: int) -> Region | None:
    if not (opening := _FENCE.fullmatch(lines[start])):
        return None
    end, whole = _closing(lines, start, opening)
    whole = whole and f"> - {CUT_OFF_NOTE}" not in lines[end + 1 : end + 3]
    # In a list or a quotation, every line has the margin of the opening fence.
    margin, code = re.sub(r"[^\s>]", " ", opening["margin"]), lines[start + 1 : end]
    if all(line.startswith(margin) or not line.strip(" >\t") for line in code):
        code = [line[len(margin) :] for line in code]
    return Region(start, min(end + 1, len(lines)), opening["info"].strip(), tuple(code), whole)


def _closing(lines: Sequence[str], start: int, opening: re.Match[str]) -> tuple[int, bool]:
    """Returns the line of the fence that closes a block, and whether that is certain."""
    is_document = bool(_DOCUMENT.search(f"{opening['info']} {' '.join(lines[max(start - 2, 0) : start])[-200:]}"))
    is_nested, fences = False, _fences_after(lines, start, opening)
    following = next(fences, None)
    while following:
        (at, has_info), following = following, next(fences, None)
        if has_info or is_nested:
            is_nested = has_info
        elif not following or following[1] or _is_blank(lines, at + 1):
            return at, True
        elif _is_blank(lines, following[0] + 1) or (is_document and re.search(r"(?:^|:)\s*$", lines[at - 1])):
            # The next fence opens nothing, or this one is introduced as code is. So this one opens an inner block.
            is_nested = True
        else:
            return at, not is_document
    # No fence is level with the opening one, so take the first that Markdown would.
    bare = (at for at in range(start + 1, len(lines)) if lines[at].strip(" \t>") == opening["marks"])
    end = next(bare, len(lines))
    return end, end < len(lines) and not is_nested and not any(map(_FENCE.fullmatch, lines[start + 1 : end]))


def _fences_after(lines: Sequence[str], start: int, opening: re.Match[str]) -> Iterator[tuple[int, bool]]:
    """Yields the line of each fence that could close the block, and whether it has an info string.

    A fence is only text if it is indented further than the opening one, or lies between SEARCH and REPLACE.
    """
    in_edit = False
    for at in range(start + 1, len(lines)):
        bare = lines[at][len(opening["margin"]) :]
        in_edit = not REPLACE.fullmatch(bare) if in_edit else bool(SEARCH.fullmatch(bare))
        fence = None if in_edit else _FENCE.fullmatch(lines[at])
        if fence and fence["marks"].startswith(opening["marks"]) and len(fence["margin"]) <= len(opening["margin"]):
            yield at, bool(fence["info"].strip())


def _is_blank(lines: Sequence[str], at: int) -> bool:
    return at >= len(lines) or not lines[at].strip(" \t>")


def _unfenced(lines: Sequence[str], start: int) -> Region | None:
    later = range(start + 1, len(lines))
    if SEARCH.fullmatch(lines[start]):
        end = next((at + 1 for at in later if REPLACE.fullmatch(lines[at])), None)
    elif lines[start].rstrip() == "*** Begin Patch":
        end = next((at + 1 for at in later if lines[at].rstrip() == "*** End Patch"), None)
    elif re.match(
        r"diff --git .+\n(?:index|new|deleted|similarity|rename|---) |--- .+\n\+\+\+ .+\n@@", _next(lines, start)
    ):
        end = next((at for at in later if not _continues_diff(lines, at)), len(lines))
    else:
        return None
    return Region(start, end or len(lines), "diff", tuple(lines[start:end]), end is not None)


def _next(lines: Sequence[str], start: int) -> str:
    return "\n".join(lines[start : start + 3])


def _continues_diff(lines: Sequence[str], at: int) -> bool:
    """An empty line is one of a diff's if more of the diff follows, and not a list such as `- Note that`."""
    if lines[at]:
        return bool(_DIFF_LINE.match(lines[at]))
    after = next(filter(None, lines[at : at + 4]), "")
    return bool(_DIFF_LINE.match(after)) and not re.match(r"[-+] \S|---$", after)
