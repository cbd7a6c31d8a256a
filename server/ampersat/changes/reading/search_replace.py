"""Parses SEARCH/REPLACE edits, in the dialects that coding tools have taught to models."""

import re
from collections.abc import Sequence

from ampersat.changes.reading import labels
from ampersat.changes.reading.patch import Hunk, Patch
from ampersat.changes.splices import PlaceError

SEARCH = re.compile(r" {0,3}(?P<marks><{3,9}|-{7}) ?(?:SEARCH|ORIGINAL|FIND|OLD)>?(?::? +(?P<name>\S.*?))?\s*")
REPLACE = re.compile(r" {0,3}(?:>{3,9}|\+{7}) ?(?:REPLACE|UPDATED|NEW|END)>?\s*| {0,3}>{7}\s*")
_DIVIDER = re.compile(r" {0,3}={3,9}\s*")
_NUMBER = re.compile(r":(start|end)_line: ?(\d{1,9})\s*")


def replacements(lines: Sequence[str]) -> list[Patch]:
    """Returns a patch for each file that is named between the edits, after one for the edits above the first name."""
    found, at = [Patch()], 0
    while at < len(lines):
        search = SEARCH.fullmatch(lines[at])
        text = (search["name"] or "") if search else lines[at]
        if label := labels.in_comment(text, "") or labels.alone(text, ""):
            found.append(Patch(label.name))
        if search:
            end = next((n for n in range(at, len(lines)) if REPLACE.fullmatch(lines[n])), None)
            if end is None:
                raise PlaceError("a SEARCH block is cut off before its REPLACE line", "ask for the rest")
            found[-1].hunks.append(_hunk(list(lines[at + 1 : end]), len(search["marks"])))
            at = end
        at += 1
    return found


def _hunk(lines: list[str], width: int) -> Hunk:
    """Reads the lines between SEARCH and REPLACE. `width` tells the divider from the underline of a heading."""
    at = None
    while lines and (number := _NUMBER.fullmatch(lines[0])):
        at = max(int(number[2]) - 1, 0) if number[1] == "start" else at
        del lines[: 2 if lines[1:2] == ["-------"] else 1]
    dividers = [n for n, line in enumerate(lines) if _DIVIDER.fullmatch(line)]
    dividers = [n for n in dividers if len(lines[n].strip()) == width] or dividers
    if len(dividers) != 1:
        raise PlaceError(f"it is ambiguous where SEARCH ends, since {len(dividers)} lines are `=======`")
    old, new = lines[: dividers[0]], lines[dividers[0] + 1 :]
    return Hunk([*(("-", line) for line in old), *(("+", line) for line in new)], at)
