"""What the searches share: pieces of patterns, and a way to put off compiling them."""

import re
from typing import Any, cast

# Stands in for each character of a mask during a search.
BLANK = "\x1a"
# What a diff, a numbered listing or a search result puts before each line.
MARGIN = r"(?:[^\s:]{1,200}+:\d{1,9}: ?|[^\s:]{1,200}-\d{1,9}- ?| {0,8}\d{1,9}(?: ?\| ?|\t|: ))?[+-]?"
NEXT_LINE = rf"[ \t]{{0,80}}+\r?\n{MARGIN}[ \t]{{0,200}}+"
GAP = rf"(?:{NEXT_LINE}|[ \t]{{0,80}}+)"


class _Lazy:
    def __init__(self, source: str) -> None:
        self._source = source

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(re.compile(self._source), name)
        setattr(self, name, attribute)
        return attribute


def lazy(source: str) -> re.Pattern[str]:
    """Returns a pattern that is compiled on first use, since this package is imported while the server starts."""
    return cast("re.Pattern[str]", _Lazy(source))


def line_before(text: str, position: int) -> str:
    """Returns the line up to a position, or only the last part of a very long one."""
    return text[max(0, position - 300) : position].rpartition("\n")[2]
