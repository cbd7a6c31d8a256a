"""Ranks passages: first by how likely each file is, and then by each passage's score within its file."""

import json
import math
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ampersat.index.search import postings, terms
from ampersat.index.search.arrays import Layout, Numbers, layout_of
from ampersat.index.search.matching import Scores
from ampersat.index.search.query import Query
from ampersat.index.search.signals import Signals, by_relevance, weigh
from ampersat.index.search.similarity import Similarity

Order = Callable[[Layout, Signals], Scores]

_MAX_FILES = 300
_FIRST_SORTED = 300
_MAX_REASONS = 4
# The odds are multiplied by a rule's weight to this power, so that a weight of 2 makes a difference.
_BOOST = 3.0


@dataclass(frozen=True)
class Boosts:
    """How rules and settings adjust a ranking.

    `weight` gives a factor for a relpath, and 0 leaves the file out. `names` has factors for defined names.
    """

    weight: Callable[[str], float] = lambda relpath: 1.0
    names: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Lookup:
    """A query, to be answered `by_words`, by the `similarity` of vectors, or by both."""

    query: Query
    similarity: Similarity | None = None
    boosts: Boosts = field(default_factory=Boosts)
    by_words: bool = True


@dataclass(frozen=True)
class Ranked:
    """One passage in a ranking.

    `digest` identifies the text that its line numbers refer to. `score` is in log odds, and can be compared only within
    one query. `why` explains the match to the user.
    """

    relpath: str
    digest: str
    first: int
    last: int
    name: str
    score: float
    source: Literal["search", "vectors"]
    why: str


def rank(db: sqlite3.Connection, lookup: Lookup, order: Order = by_relevance) -> Iterator[Ranked]:
    """Yields passages, best first. Names and reasons are worked out only for those that the caller takes."""
    query, boosts = lookup.query, lookup.boosts
    layout = layout_of(db)
    if not layout.relpaths:
        return
    signals = weigh(db, layout, query, lookup.similarity, by_words=lookup.by_words)
    scores = order(layout, signals)
    boosted = _boost_names(db, layout, boosts.names, scores)
    best = layout.best_of_each_file(scores)
    shift = np.full(len(best), -np.inf)
    taken = 0
    for file in np.argsort(-best, kind="stable").tolist():
        if taken == _MAX_FILES or best[file] == -np.inf:
            break
        if (weight := boosts.weight(layout.relpaths[file])) > 0:
            shift[file] = _BOOST * math.log(weight)
            taken += 1
    scores += shift[layout.owners]
    found = np.flatnonzero(scores > -np.inf)
    names: dict[int, list[str]] = {}
    for passage in map(int, _best_first(found, scores)):
        file = int(layout.owners[passage])
        if file not in names:
            names[file] = _names(db, layout, file)
        source, reasons = _reasons(signals, query, file, passage)
        if shift[file] > 0 or passage in boosted:
            reasons.append("boosted by a rule")
        reasons = reasons or ["next to a hit"]
        first, last = int(layout.firsts[passage]), int(layout.lasts[passage])
        name = names[file][passage - layout.span(file).start]
        relpath, digest = layout.relpaths[file], layout.digests[file]
        yield Ranked(relpath, digest, first, last, name, float(scores[passage]), source, "; ".join(reasons))


def _best_first(passages: Numbers, scores: Scores) -> Iterator[np.intp]:
    """Yields passages by score. Few callers get past the first hundreds, so the rest are sorted only on demand."""
    theirs = scores[passages]
    bar = np.partition(theirs, -_FIRST_SORTED)[-_FIRST_SORTED] if len(theirs) > _FIRST_SORTED else -np.inf
    for part in (passages[theirs >= bar], passages[theirs < bar]):
        yield from part[np.argsort(-scores[part], kind="stable")]


def _boost_names(db: sqlite3.Connection, layout: Layout, weights: Mapping[str, float], scores: Scores) -> set[int]:
    """Applies the weights of defined names to `scores`, and returns the passages that were raised.

    A boosted definition joins the hits even if it shares no word with the question.
    """
    hashes = {terms.exact(name.rpartition(".")[2]): weight for name, weight in weights.items()}
    boosted: set[int] = set()
    floor = float(scores.max()) - _BOOST if scores.max() > -np.inf else 0.0
    for term, records in postings.look_up(db, hashes).items():
        passages = layout.locate(records["file"], records["passage"])[0]
        if hashes[term] > 1:
            scores[passages] = np.maximum(scores[passages], floor)
            boosted.update(passages.tolist())
        scores[passages] += _BOOST * math.log(hashes[term]) if hashes[term] > 0 else -np.inf
    return boosted


def _names(db: sqlite3.Connection, layout: Layout, file: int) -> list[str]:
    row = db.execute("SELECT names FROM passages WHERE file = ?", (int(layout.ids[file]),)).fetchone()
    try:
        return list(json.loads(row[0]))
    except (TypeError, ValueError):
        raise sqlite3.DatabaseError("the passages are damaged") from None


def _reasons(signals: Signals, query: Query, file: int, passage: int) -> tuple[Literal["search", "vectors"], list[str]]:
    reasons = []
    if matches := signals.matches:
        if signals.frames[passage]:
            reasons.append("the message points at these lines")
        elif signals.pointed[file]:
            reasons.append("the message names this file")
        if defined := [name for name, passages in matches.definers.items() if _holds(passages, passage)]:
            reasons.append(f"defines {', '.join(defined[:_MAX_REASONS])}")
        held = (term for term, passages in matches.holders.items() if _holds(passages, passage))
        if words := [word for word in dict.fromkeys(query.words[term] for term in held) if word not in defined]:
            reasons.append(f"matches {', '.join(words[:_MAX_REASONS])}")
        if not reasons and matches.path[file]:
            reasons.append("its path matches")
        if not reasons and matches.pairs[passage]:
            reasons.append("joins two of the words")
    if signals.similar[passage]:
        return "search" if reasons else "vectors", [*reasons, "close in meaning"]
    return "search" if matches else "vectors", reasons


def _holds(ordered: Numbers, passage: int) -> bool:
    at = ordered.searchsorted(passage)
    return bool(at < len(ordered) and ordered[at] == passage)
