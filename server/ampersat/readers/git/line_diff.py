"""Computes a unified diff of two lists of lines, in bounded time."""

import difflib
import re

MAX_LINES_COMPARED = 3000
_CONTEXT = 2


def unified_diff(old: list[str], new: list[str], old_start: int = 0, new_start: int = 0) -> str | None:
    """Returns the diff's hunks, or None if too many lines differ, since difflib takes quadratic time.

    For excerpts, `old_start` and `new_start` are the numbers of lines that come before them in their files.
    """
    same = max(0, _common_prefix_length(old, new) - _CONTEXT)
    old, new = old[same:], new[same:]
    if ending := max(0, _common_prefix_length(old[::-1], new[::-1]) - _CONTEXT):
        old, new = old[:-ending], new[:-ending]
    if max(len(old), len(new)) > MAX_LINES_COMPARED:
        return None

    def shifted(number: re.Match[str]) -> str:
        return f"{number[1]}{int(number[2]) + same + (old_start if number[1] == '-' else new_start)}"

    lines = list(difflib.unified_diff(old, new, n=_CONTEXT, lineterm=""))[2:]
    return "".join((re.sub(r"([-+])(\d+)", shifted, line) if line[0] == "@" else line) + "\n" for line in lines)


def _common_prefix_length(old: list[str], new: list[str]) -> int:
    return next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
