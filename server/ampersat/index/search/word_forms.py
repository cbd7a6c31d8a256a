"""Finds the other forms of a question's words that stemming misses: "slug" begins `slugify`, and "sent" is `send`."""

import sqlite3

from ampersat.index.search import terms
from ampersat.index.search.query import Query
from ampersat.index.symbols import symbol_table

_SHORTEST_WORD = 4
_MAX_SUBJECTS = 8
_NAMES_READ = 100
_MAX_LONGER = 3
_IRREGULAR = """
bound:bind broken:break built:build caught:catch chosen:choose drawn:draw found:find frozen:freeze hidden:hide kept:keep
made:make overridden:override rebuilt:rebuild rewritten:rewrite sent:send shown:show thrown:throw written:write
"""
# Questions are often passive, as in "where is it sent?", and names seldom are.
_VERBS = {terms.stem(past): terms.stem(verb) for past, verb in (pair.split(":") for pair in _IRREGULAR.split())}


def other_forms(db: sqlite3.Connection, query: Query) -> dict[str, list[str]]:
    """Returns, for some of the query's terms, the other terms that count as the same word.

    A long message has words enough, so it gets none.
    """
    subjects = query.subjects
    if len(subjects) > _MAX_SUBJECTS:
        return {}
    found = {term: {_VERBS[term]} if term in _VERBS else _longer(db, term) for term in subjects}
    return {term: sorted(forms - query.terms.keys(), key=_shortest)[:_MAX_LONGER] for term, forms in found.items()}


def _longer(db: sqlite3.Connection, term: str) -> set[str]:
    """Returns the first words of the defined names that begin with a term."""
    starts = (term, term.title(), f"_{term}") if len(term) >= _SHORTEST_WORD and term.isalpha() else ()
    names = (name for start in starts for name in symbol_table.starting_with(db, start, _NAMES_READ))
    return {parts[0] for name in names if (parts := terms.terms_of(name.rpartition(".")[2]))}


def _shortest(word: str) -> tuple[int, str]:
    return len(word), word
