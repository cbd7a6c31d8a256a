"""Computes a unified diff of two lists of lines, in bounded time."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

MAX_LINES_COMPARED = 3000
_LONG_RUN = 8
_CONTEXT = 2
_GIT_CONTEXT = 3
_MAX_HEADING_CHARS = 200
_HEADING = re.compile(r"[A-Za-z_$]")


class Run(NamedTuple):
    """Lines that two versions share: where they start in each, from zero, and how many there are."""

    old: int
    new: int
    length: int


class _Change(NamedTuple):
    old: range
    new: range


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


def shared_runs(old: list[str], new: list[str], likely: Iterable[Run]) -> list[Run]:
    """Returns the lines that both versions share, in order.

    `likely` are runs that are expected to be shared. They are checked, and only the lines between them are compared,
    which keeps a long file fast.
    """
    runs: list[Run] = []
    i = j = 0
    confirmed = (part for run in likely for part in _equal_parts(old, new, run))
    for run in (*confirmed, Run(len(old), len(new), 0)):
        runs += (Run(i + a, j + b, length) for a, b, length in _compare(old[i : run.old], new[j : run.new]))
        runs.append(run)
        i, j = run.old + run.length, run.new + run.length
    return [run for run in runs if run.length]


def shared_lines(old: list[str], new: list[str]) -> list[Run]:
    """Returns the lines that two versions share. RapidFuzz finds the long runs, which is fast in a file of any size."""
    # Every send imports this module, and few compare anything.
    from rapidfuzz.distance import Indel

    runs = (Run(*block) for block in Indel.editops(old, new).as_matching_blocks())
    return shared_runs(old, new, (run for run in runs if run.length >= _LONG_RUN))


def git_hunks(old: list[str], new: list[str], shared: Sequence[Run]) -> str:
    """Writes what is not `shared` as git does. The lines have their line feeds.

    A hunk's header quotes the nearest unindented line above it. Git would shorten that line, but here it is whole or
    absent, because a redaction hook may not know half of a name.
    """
    text: list[str] = []
    heading, searched = "", 0
    for changes in _grouped(_changes(shared, len(old), len(new))):
        first, last = changes[0], changes[-1]
        before, after = min(_GIT_CONTEXT, first.old.start), min(_GIT_CONTEXT, len(old) - last.old.stop)
        at = first.old.start - before
        heading, searched = next(filter(_HEADING.match, reversed(old[searched:at])), heading).rstrip(), at
        places = f"-{_place(at, last.old.stop + after)} +{_place(first.new.start - before, last.new.stop + after)}"
        text.append(f"@@ {places} @@ {heading if len(heading) <= _MAX_HEADING_CHARS else ''}".rstrip() + "\n")
        for gone, added in changes:
            text += _signed(" ", old[at : gone.start])
            text += _signed("-", old[gone.start : gone.stop])
            text += _signed("+", new[added.start : added.stop])
            at = gone.stop
        text += _signed(" ", old[at : at + after])
    return "".join(text)


def _equal_parts(old: list[str], new: list[str], run: Run) -> list[Run]:
    i, j, length = run
    if old[i : i + length] == new[j : j + length]:
        return [run]
    return [Run(i + n, j + n, 1) for n in range(length) if old[i + n] == new[j + n]]


def _compare(old: list[str], new: list[str]) -> list[Run]:
    """Returns the runs that two stretches share. Of long ones it compares only the starts and the ends."""
    if set(old).isdisjoint(new):
        return []
    head = _common_prefix_length(old, new)
    tail = _common_prefix_length(old[head:][::-1], new[head:][::-1])
    old_end, new_end = len(old) - tail, len(new) - tail
    middle = []
    if max(old_end, new_end) - head <= MAX_LINES_COMPARED:
        blocks = difflib.SequenceMatcher(None, old[head:old_end], new[head:new_end]).get_matching_blocks()
        middle = [Run(head + a, head + b, length) for a, b, length in blocks]
    return [Run(0, 0, head), *middle, Run(old_end, new_end, tail)]


def _changes(shared: Sequence[Run], old_length: int, new_length: int) -> Iterator[_Change]:
    i = j = 0
    for run in (*shared, Run(old_length, new_length, 0)):
        if (i, j) != (run.old, run.new):
            yield _Change(range(i, run.old), range(j, run.new))
        i, j = run.old + run.length, run.new + run.length


def _grouped(changes: Iterable[_Change]) -> list[list[_Change]]:
    """Puts changes whose context would touch into one hunk."""
    hunks: list[list[_Change]] = []
    for change in changes:
        if not hunks or change.old.start - hunks[-1][-1].old.stop > 2 * _GIT_CONTEXT:
            hunks.append([])
        hunks[-1].append(change)
    return hunks


def _place(start: int, stop: int) -> str:
    return f"{stop}" if stop - start == 1 else f"{min(start + 1, stop)},{stop - start}"


def _signed(sign: str, lines: list[str]) -> Iterator[str]:
    return (sign + line if line.endswith("\n") else f"{sign}{line}\n\\ No newline at end of file\n" for line in lines)


def _common_prefix_length(old: list[str], new: list[str]) -> int:
    return next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
