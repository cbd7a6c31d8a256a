"""The evidence for each passage, and what each kind of it weighs."""

import sqlite3
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ampersat.index.layout import Layout
from ampersat.index.matching import Matches, Scores, match
from ampersat.index.places import pointed_at
from ampersat.index.query import Query
from ampersat.index.roles import Role
from ampersat.index.vector_store import Likeness


@dataclass(frozen=True)
class Signals:
    scores: Scores
    matches: Matches | None
    pointed: Scores
    frames: Scores
    alike: NDArray[np.bool_]


def weigh(
    db: sqlite3.Connection, layout: Layout, query: Query, likeness: Likeness | None, *, by_words: bool
) -> Signals:
    best = layout.best_of_each_file
    wanted = np.isin(layout.roles, [Role.SOURCE, *query.roles])
    cosines = np.zeros(len(layout.owners))
    if likeness:
        passages, alive = layout.locate(likeness.files, likeness.passages)
        cosines[passages] = likeness.cosines[alive]
    alike = cosines > max(0.25, cosines.max() * 0.8)
    pointed, frames = pointed_at(layout, query.places)
    files, within, found = 3 * best(cosines) - 4.0 * ~wanted, 8 * cosines, alike.copy()
    matches = match(db, layout, query) if by_words else None
    if matches:

        def scaled(values: Scores) -> Scores:
            return values / max(float(values.max()), 1e-9)

        text = scaled(matches.text + 0.5 * matches.name)
        files += 2.5 * scaled(matches.whole) + 3.7 * best(text) + 2 * scaled(matches.path) + 2 * pointed
        files += 0.3 * np.log1p(layout.file_lengths) + best(scaled(matches.defines))
        within += 6 * text + scaled(matches.defines) + frames
        found |= (text > 0) | (frames > 0)
        found[layout.starts[:-1][(best(found * 1.0) == 0) & (matches.path + pointed > 0)]] = True
    within[~found] = -1e9
    scores = np.where(found, (files - best(within))[layout.owners] + within, -np.inf)
    return Signals(scores, matches, pointed, frames, alike)
