"""Judges whether new lines are a version of old ones, or only look like them, as the entries of a list do."""

import re
from collections.abc import Iterable, Sequence

from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq

from ampersat.changes.indentation import depth_of
from ampersat.changes.loose.alignment import SIMILAR, key_of

_NEARLY_EQUAL = 80
_NEIGHBOURS = 3
_LONGEST = 300


def likeness(new: str, old: str) -> float:
    """Returns the similarity of two lines out of 100, whatever their indents."""
    return fuzz.ratio(new.strip()[:_LONGEST], old.strip()[:_LONGEST])


def is_revision(new: str, lines: Sequence[str], at: int) -> bool:
    """Returns whether `new` is surely line `at` in a changed form, and not another line to put beside it."""
    old = lines[at]
    if new.strip() == old.strip():
        return True
    if depth_of(new) != depth_of(old):
        return False
    if key_of(new) or key_of(old):
        return key_of(new) == key_of(old)
    ours, theirs = (re.findall(r"\w+", line[:_LONGEST]) for line in (old, new))
    fewer = min(len(ours), len(theirs))
    if fewer >= (1 if old.lstrip().startswith("<") else 2) and LCSseq.similarity(ours, theirs) == fewer:
        return True
    around = [*lines[max(at - _NEIGHBOURS, 0) : at], *lines[at + 1 : at + 1 + _NEIGHBOURS]]
    return likeness(new, old) >= _NEARLY_EQUAL and all(likeness(line, old) < SIMILAR for line in around)


def share_kept(old: Iterable[str], new: Iterable[str]) -> float:
    """Returns the share of the old lines' words that the new lines have too."""
    ours, theirs = ({*re.findall(r"\w+", "\n".join(side))} for side in (old, new))
    return len(ours & theirs) / len(ours) if ours else 1


def absorbs(new: str, old: str, beside: str) -> bool:
    """Returns whether a revision of `old` has taken up the words of the line beside it, so that it may replace both."""
    ours, theirs, other = ({*re.findall(r"[A-Za-z][a-z]+", line.lower())} for line in (old, new, beside))
    is_beside = depth_of(beside) == depth_of(old) or old.rstrip().endswith(",")
    return is_beside and 2 * len((other - ours) & theirs) >= len(other - ours) > 0
