"""Describes what a request needs from the index, so that those files can be indexed before the rest."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

from ampersat.index.roles import Role
from ampersat.index.search.query import Query, QuotedPath

_ASCII_WORD = re.compile(r"[a-z0-9_]+")


@dataclass(frozen=True)
class Wanted:
    """What to look for in the files that are not indexed yet. All text is in lower case.

    `words` are parts of words, with weights. The files that match them best are indexed, after those in `places`, and
    preferring the `roles`. Each of the `names` is a list of whole words, and every file that has them all is indexed.
    """

    words: Mapping[str, float] = field(default_factory=dict)
    places: tuple[QuotedPath, ...] = ()
    roles: frozenset[Role] = frozenset()
    names: tuple[tuple[str, ...], ...] = ()

    @classmethod
    def for_query(cls, query: Query, relpaths: Iterable[str] = ()) -> Self:
        """Wants the files that a search would rank highest, and those at `relpaths`."""
        words = {_spelling(term, query.words[term]): query.terms[term] for term in query.subjects}
        for name, weight in query.names.items():
            words[name.lower()] = words.get(name.lower(), 1) + weight
        places = (*(QuotedPath(tuple(relpath.split("/"))) for relpath in relpaths), *query.places)
        return cls({word: weight for word, weight in words.items() if len(word.encode()) > 2}, places, query.roles)

    @classmethod
    def for_names(cls, names: Iterable[str]) -> Self:
        """Wants every file that may define or use one of these dotted names."""
        # Only ASCII is spelled the same in every encoding that a file may have.
        return cls(names=tuple({tuple(_ASCII_WORD.findall(name.rpartition(".")[2].lower())): None for name in names}))

    def __bool__(self) -> bool:
        return bool(self.words or self.places or self.names)


def _spelling(term: str, word: str) -> str:
    """Returns the part of a stem that its words really have: `slugif` for `slugifi`, the stem of `slugify`."""
    starts = (term[:length] for length in range(len(term), 0, -1))
    return next((start for start in starts if start in word.lower()), "")
