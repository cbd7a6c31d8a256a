"""Finds the files and lines that a message points at with stack frames, paths and module names."""

from collections.abc import Sequence

import numpy as np

from ampersat.index.search.arrays import Layout
from ampersat.index.search.matching import Scores
from ampersat.index.search.query import QuotedPath


def pointed_at(layout: Layout, places: Sequence[QuotedPath]) -> tuple[Scores, Scores]:
    """Returns how surely each file is meant, and each passage, from 0 to 1."""
    files, passages = np.zeros(len(layout.relpaths)), np.zeros(len(layout.owners))
    for place in places:
        meant = layout.names.meant(place)
        for file in meant:
            files[file] = max(files[file], 1 / len(meant))
            span = layout.span(file)
            if place.line and place.line <= layout.lasts[span][-1]:
                passages[span.start + int(np.searchsorted(layout.lasts[span], place.line))] = 1 / len(meant)
    return files, passages


def relpaths_meant(layout: Layout, place: QuotedPath) -> list[str]:
    return [layout.relpaths[file] for file in layout.names.meant(place)]
