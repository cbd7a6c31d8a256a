"""Finds the files and lines that a message points at with stack frames, paths and module names."""

from collections.abc import Iterator, Sequence

import numpy as np

from ampersat.index.search.arrays import Layout, module_parts
from ampersat.index.search.matching import Scores
from ampersat.index.search.query import QuotedPath

_MAX_NAMESAKES = 4


def pointed_at(layout: Layout, places: Sequence[QuotedPath]) -> tuple[Scores, Scores]:
    """Returns how surely each file is meant, and each passage, from 0 to 1."""
    files, passages = np.zeros(len(layout.relpaths)), np.zeros(len(layout.owners))
    for place in places:
        meant = _meant(layout, place)
        for file in meant:
            files[file] = max(files[file], 1 / len(meant))
            span = layout.span(file)
            if place.line and place.line <= layout.lasts[span][-1]:
                passages[span.start + int(np.searchsorted(layout.lasts[span], place.line))] = 1 / len(meant)
    return files, passages


def relpaths_meant(layout: Layout, place: QuotedPath) -> list[str]:
    return [layout.relpaths[file] for file in _meant(layout, place)]


def _meant(layout: Layout, place: QuotedPath) -> list[int]:
    """Returns the files whose paths end most like the quoted one. A trace from another machine starts differently."""
    for parts, ending, fewest in _interpretations(place):
        shared = {
            file: _shared(parts, module_parts(layout.relpaths[file]))
            for file in layout.by_name.get(parts[-1], ())
            if layout.relpaths[file].lower().endswith(ending)
        }
        most = max(shared.values(), default=0)
        best = [file for file, count in shared.items() if count == most]
        if most >= fewest and len(best) <= _MAX_NAMESAKES:
            # `other/utils.py` is not our `lib/utils.py`, unless ours lies at the top or theirs names no folder.
            return [file for file in best if most > 1 or len(parts) == 1 or "/" not in layout.relpaths[file]]
    return []


def _interpretations(place: QuotedPath) -> Iterator[tuple[list[str], str, int]]:
    """Reads a quoted text as a path, and then as ever shorter module names.

    Each result has the parts, the extension, and how many parts must agree with a file's.
    """
    if not place.parts:
        return
    last = place.parts[-1].lower()
    yield module_parts("/".join(place.parts)), last[last.rfind(".") :] if "." in last else "", 1 if "." in last else 2
    dotted = last.split(".")
    for end in range(len(dotted), max(1, len(dotted) - 3), -1):
        yield dotted[:end], "", 2


def _shared(ours: Sequence[str], theirs: Sequence[str]) -> int:
    """Returns how many parts two paths have in common at their ends."""
    pairs = zip(reversed(ours), reversed(theirs), strict=False)
    return next((count for count, (a, b) in enumerate(pairs) if a != b), min(len(ours), len(theirs)))
