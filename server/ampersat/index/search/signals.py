"""Combines the evidence for each file and passage into scores.

Scores are log odds: of a file, and of a passage within its file. Most evidence is first scaled so that the best file of
a wanted kind has 1. Check any change to the weights with benchmarks/retrieval.py.
"""

import sqlite3
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ampersat.index.roles import Role
from ampersat.index.search.arrays import Layout
from ampersat.index.search.matching import Matches, Scores, match
from ampersat.index.search.places import pointed_at
from ampersat.index.search.query import Query
from ampersat.index.search.similarity import Similarity

Flags = NDArray[np.bool_]

_BEST_PASSAGE = 3.0
_WHOLE_FILE = 2.4
_PATH = 2.1
_POINTED_AT = 2.7
_DEFINES = 0.5
_RARE = 1.4
_PAIRS = 0.7
_SIZE = 0.28
_BEST_COSINE = 4.5
_MEAN_COSINE = 2.7

_TEXT_IN_FILE = 6.0
_COSINE_IN_FILE = 4.0
_POINTED_IN_FILE = 1.5
_NEIGHBOUR = 0.15
_LENGTH = 0.5
_REPEAT = 1.0

_ASKED_FOR = 1.0
_ROLES = {Role.SOURCE: 0, Role.OTHER: -4, Role.DOCS: -6, Role.EXAMPLE: -6, Role.TEST: -6, Role.GENERATED: -9}

# Vectors alone find a passage if its cosine is at least this, and this near the best one's.
_LEAST_COSINE = 0.25
_NEAR_THE_BEST = 0.75


@dataclass(frozen=True)
class Signals:
    """The scores for one query, and the evidence that explains them.

    `files` scores each file. `within` scores each passage within its file, and is minus infinity for one that was not
    found. `pointed` says how surely the message names each file, and `frames` each passage. `similar` marks the
    passages that the vectors found.
    """

    files: Scores
    within: Scores
    matches: Matches | None
    pointed: Scores
    frames: Scores
    similar: Flags


def weigh(
    db: sqlite3.Connection, layout: Layout, query: Query, similarity: Similarity | None, *, by_words: bool
) -> Signals:
    """Scores every file and passage, by the query's words, by the vectors' `similarity`, or by both."""
    best = layout.best_of_each_file
    prior = np.array([_ASKED_FOR if role in query.roles else _ROLES[role] for role in Role], float).take(layout.roles)
    files, within = prior.copy(), np.zeros(len(layout.owners))
    similar = np.zeros(len(layout.owners), bool)
    if similarity:
        cosines, similar = _cosines(layout, similarity)
        means = np.add.reduceat(cosines, layout.starts[:-1]) / np.diff(layout.starts)
        # Without the words' scores, the vectors need more weight against the prior.
        emphasis = 1 if by_words else 3
        files += emphasis * (_BEST_COSINE * best(cosines) + _MEAN_COSINE * means)
        within += emphasis * _COSINE_IN_FILE * cosines
    found = similar.copy()
    pointed, frames = pointed_at(layout, query.places)
    matches = match(db, layout, query) if by_words else None
    if matches:
        wanted = prior >= 0
        text = matches.text / _top(best(matches.text), wanted)
        pairs = np.log1p(matches.pairs / 5)
        files += _BEST_PASSAGE * best(text) + _PAIRS * best(pairs) + _RARE * np.log1p(0.75 * matches.rare)
        for weight, values in ((_WHOLE_FILE, matches.whole), (_PATH, matches.path), (_DEFINES, best(matches.defines))):
            files += weight * values / _top(values, wanted)
        files += _SIZE * np.log1p(layout.file_lengths)
        # The more files a trace runs through, the less it says about each.
        files += pointed * _POINTED_AT / np.sqrt(max(1.0, pointed.sum()))
        within += _TEXT_IN_FILE * text + pairs + _POINTED_IN_FILE * frames
        found |= (text + pairs + matches.defines + frames) > 0
        by_name_alone = ~np.logical_or.reduceat(found, layout.starts[:-1]) & (matches.path + pointed > 0)
        found[layout.starts[:-1][by_name_alone]] = True
    return Signals(files, np.where(found, within, -np.inf), matches, pointed, frames, similar)


def by_relevance(layout: Layout, signals: Signals) -> Scores:
    """Scores passages so that a file's best passage has the file's score.

    Each further passage of a file loses a little, so that a few long files do not fill the results.
    """
    best = np.nan_to_num(layout.best_of_each_file(signals.within), neginf=0)
    scores = (signals.files - best).take(layout.owners) + signals.within
    order = np.lexsort((-signals.within, layout.owners))
    places = np.empty(len(order))
    places[order] = np.arange(len(order)) - layout.starts.take(layout.owners)
    return scores - _REPEAT * np.log1p(places)


def by_value(layout: Layout, signals: Signals) -> Scores:
    """Scores passages for a small prompt.

    A file's odds are shared among its passages and their neighbours, and a long passage scores less.
    """
    odds = np.exp(signals.within)
    same_file = _NEIGHBOUR * (layout.owners[1:] == layout.owners[:-1])
    spread = odds + np.append(same_file * odds[1:], 0) + np.append(0, same_file * odds[:-1])
    totals = np.maximum(np.add.reduceat(spread, layout.starts[:-1]), 1e-9)
    with np.errstate(divide="ignore"):
        shares = np.log(spread / totals.take(layout.owners))
    return np.asarray(signals.files.take(layout.owners) + shares - _LENGTH * np.log(layout.lengths + 15), np.float64)


def _top(values: Scores, wanted: Flags) -> float:
    """Returns the value to scale to 1: the best among wanted files, unless other files match far better."""
    return max(float(values.max(initial=0, where=wanted)), float(values.max()) / 1.5, 1e-9)


def _cosines(layout: Layout, similarity: Similarity) -> tuple[Scores, Flags]:
    """Returns each passage's cosine, and whether that is high. One without a vector yet counts as fairly close."""
    passages, alive = layout.locate(similarity.files, similarity.passages)
    known = similarity.cosines[alive]
    cosines = np.full(len(layout.owners), float(known.mean() + known.std()) if len(known) else 0.0)
    cosines[passages] = known
    similar = np.zeros(len(layout.owners), bool)
    similar[passages] = known >= max(_LEAST_COSINE, _NEAR_THE_BEST * float(known.max(initial=0)))
    return cosines, similar
