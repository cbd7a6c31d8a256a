"""How well each passage and each file matches a query's terms: BM25 over text, defined names and paths."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ampersat.index import postings, terms
from ampersat.index.layout import Layout, Numbers
from ampersat.index.query import Query

Scores = NDArray[np.float64]

_SATURATION = 1.2
_PASSAGE_LENGTH_EFFECT = 0.5
_FILE_LENGTH_EFFECT = 0.75


@dataclass(frozen=True)
class Matches:
    """`text`, `name` and `defines` score passages; `whole` and `path` score files.

    `holders` gives the passages that hold each term, and `definers` those that define each name.
    """

    text: Scores
    name: Scores
    defines: Scores
    whole: Scores
    path: Scores
    holders: Mapping[str, Numbers]
    definers: Mapping[str, Numbers]


def match(db: sqlite3.Connection, layout: Layout, query: Query) -> Matches:
    hashes = {spelling: terms.term(spelling) for spelling in query.terms}
    wanted = [term ^ field for term in hashes.values() for field in (0, terms.NAME, terms.PATH)]
    records = postings.look_up(db, [*wanted, *map(terms.exact, query.names)])
    passages, files = len(layout.owners), len(layout.labels)
    text, name, defines = np.zeros((3, passages))
    whole, path = np.zeros((2, files))
    passage_norm = _norm(layout.lengths, _PASSAGE_LENGTH_EFFECT)
    file_norm = _norm(layout.file_lengths, _FILE_LENGTH_EFFECT)

    def holding(term: int) -> tuple[Numbers, NDArray[np.uint16]]:
        found, alive = layout.locate(records[term]["file"], records[term]["passage"])
        return found, records[term]["count"][alive]

    holders, definers = {}, {}
    for spelling, weight in query.terms.items():
        found, counts = holding(hashes[spelling])
        holders[spelling] = found
        rarity = _rarity(len(found), passages)
        text[found] += weight * rarity * counts / (counts + passage_norm.take(found))
        totals = np.bincount(layout.owners.take(found), counts, files)
        whole += weight * _rarity(int(np.count_nonzero(totals)), files) * totals / (totals + file_norm)
        name[holding(hashes[spelling] ^ terms.NAME)[0]] += weight * rarity
        named = layout.owners.take(holding(hashes[spelling] ^ terms.PATH)[0])
        path[named] += weight * _rarity(len(named), files)
    for spelling, weight in query.names.items():
        definers[spelling] = found = holding(terms.exact(spelling))[0]
        defines[found] += weight / max(len(found), 1) ** 0.5
    return Matches(text, name, defines, whole, path, holders, definers)


def _norm(lengths: NDArray[np.integer], effect: float) -> Scores:
    return np.asarray(_SATURATION * (1 - effect + effect * lengths / max(float(lengths.mean()), 1)), np.float64)


def _rarity(holders: int, total: int) -> float:
    return float(np.log1p((total - holders + 0.5) / (holders + 0.5)))
