"""Scores each passage and each file against a query's terms, with BM25 over text, defined names and paths."""

import math
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ampersat.index.roles import Role
from ampersat.index.search import postings, terms
from ampersat.index.search.arrays import Layout, Numbers, layout_of
from ampersat.index.search.query import Query
from ampersat.index.search.word_forms import other_forms

Scores = NDArray[np.float64]

_SATURATION = 1.2
_PASSAGE_LENGTH_EFFECT = 0.5
_FILE_LENGTH_EFFECT = 0.75
_NAME_WEIGHT = 0.5
_FIELDS = (0, terms.NAME, terms.PATH)


@dataclass(frozen=True)
class Matches:
    """The scores of one query, as arrays in the order of the `Layout`.

    `text`, `pairs` and `defines` score passages. `whole`, `path` and `rare` score files. `rare` is high for a file that
    is among the very few with one of the terms, such as an error code.

    `holders` gives the passages that hold each term, with the most important term first. `definers` gives those that
    define each name.
    """

    text: Scores
    pairs: Scores
    defines: Scores
    whole: Scores
    path: Scores
    rare: Scores
    holders: Mapping[str, Numbers]
    definers: Mapping[str, Numbers]


def match(db: sqlite3.Connection, layout: Layout, query: Query) -> Matches:
    hashes = {spelling: terms.term(spelling) for spelling in (*query.terms, *query.pairs)}
    forms = {hashes[spelling]: list(map(terms.term, others)) for spelling, others in other_forms(db, query).items()}
    keys = {
        key ^ field: [form ^ field for form in (key, *forms.get(key, ()))]
        for key in hashes.values()
        for field in _FIELDS
    }
    found = _Found(db, layout, keys | {key: [key] for key in map(terms.exact, query.names)})
    passages, files = len(layout.owners), len(layout.relpaths)
    text, pairs, defines = np.zeros((3, passages))
    whole, path, rare = np.zeros((3, files))
    passage_norm = _norm(layout.lengths, _PASSAGE_LENGTH_EFFECT)
    file_norm = _norm(layout.file_lengths, _FILE_LENGTH_EFFECT)
    is_source = layout.roles == Role.SOURCE

    def add(scores: Scores, term: int, weight: float) -> tuple[Numbers, NDArray[np.uint16]]:
        holding, counts = found.of(term)
        worth = weight * _idf(len(holding), passages)
        scores[holding] += worth * counts / (counts + passage_norm.take(holding))
        scores[found.of(term ^ terms.NAME)[0]] += worth * _NAME_WEIGHT
        return holding, counts

    holders = {}
    for spelling, weight in query.terms.items():
        holders[spelling], counts = add(text, hashes[spelling], weight)
        totals = np.bincount(layout.owners.take(holders[spelling]), counts, files)
        holding = np.flatnonzero(totals)
        totals = totals.take(holding)
        worth = query.gist.get(spelling, 0) * _idf(len(holding), files)
        whole[holding] += worth * totals / (totals + file_norm.take(holding))
        rare[holding] += weight / _competitors(is_source.take(holding))
        named = layout.owners.take(found.of(hashes[spelling] ^ terms.PATH)[0])
        path[named] += weight * _idf(len(named), files)
    for spelling, weight in query.pairs.items():
        add(pairs, hashes[spelling], weight)
    definers = {name: found.of(terms.exact(name))[0] for name in query.names}
    for name, defining in definers.items():
        competitors = _competitors(is_source.take(layout.owners.take(defining)))
        defines[defining] += query.names[name] / np.sqrt(competitors)
    by_importance = sorted(holders, key=lambda term: -query.terms[term] * _idf(len(holders[term]), passages))
    return Matches(text, pairs, defines, whole, path, rare, {term: holders[term] for term in by_importance}, definers)


def coverage(db: sqlite3.Connection, query: Query) -> float:
    """Returns the largest share of the query's subjects that one passage holds. A rare one counts for more."""
    layout, hashes = layout_of(db), list(map(terms.term, query.subjects))
    keys = [term ^ field for term in hashes for field in (0, terms.PATH)]
    found, held, total = _Found(db, layout, {key: [key] for key in keys}), np.zeros(len(layout.owners)), 0.0
    for term in hashes:
        named = np.zeros(len(layout.relpaths), bool)
        named[layout.owners.take(found.of(term ^ terms.PATH)[0])] = True
        holds = named.take(layout.owners)
        holds[found.of(term)[0]] = True
        worth = _idf(int(holds.sum()), len(holds))
        held, total = held + worth * holds, total + worth
    is_source = layout.roles.take(layout.owners) == Role.SOURCE
    return float(held.max(initial=0, where=is_source)) / max(total, 1e-9)


class _Found:
    """The postings of some terms, as passages of the layout with their counts. Each term has one or more `forms`."""

    def __init__(self, db: sqlite3.Connection, layout: Layout, forms: Mapping[int, list[int]]) -> None:
        self._layout, self._forms = layout, forms
        self._records = postings.look_up(db, [form for each in forms.values() for form in each])

    def of(self, term: int) -> tuple[Numbers, NDArray[np.uint16]]:
        forms = [self._records[form] for form in self._forms[term] if len(self._records[form])]
        if not forms:
            return np.zeros(0, np.intp), np.zeros(0, np.uint16)
        records = np.concatenate(forms) if forms[1:] else forms[0]
        passages, alive = self._layout.locate(records["file"], records["passage"])
        if not forms[1:]:
            return passages, records["count"][alive]
        distinct, places = np.unique(passages, return_inverse=True)
        return distinct, np.bincount(places, records["count"][alive]).astype(np.uint16)


def _competitors(are_source: NDArray[np.bool_]) -> Numbers:
    """Returns, for each holder of a term or name, how many holders it competes with.

    A source file competes only with source files: tests and docs that repeat a name do not make it common.
    """
    return np.where(are_source, int(np.count_nonzero(are_source)), len(are_source))


def _norm(lengths: NDArray[np.integer], effect: float) -> Scores:
    """Returns BM25's length normalisation. `effect` is its parameter b, and `_SATURATION` is k1."""
    return np.asarray(_SATURATION * (1 - effect + effect * lengths / max(float(lengths.mean()), 1)), np.float64)


def _idf(holders: int, total: int) -> float:
    """Returns BM25's inverse document frequency."""
    return math.log1p((max(total - holders, 0) + 0.5) / (holders + 0.5))
