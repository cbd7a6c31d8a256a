"""Searches a project for a piece of text without a chat, for `ampersat search` and the search tool."""

import contextlib
import itertools

from ampersat.code.readiness import readiness
from ampersat.context.retrieval.hits import Hit, boosts_of, hits, similarity_to
from ampersat.context.rules.effects import effects_for
from ampersat.errors import StoreError
from ampersat.index.build.wanted import Wanted
from ampersat.index.search.query import read_query
from ampersat.index.search.ranking import Lookup
from ampersat.index.search.signals import by_relevance
from ampersat.project.scope import ProjectScope


def search(words: str, scope: ProjectScope, limit: int) -> tuple[list[Hit], tuple[str, ...]]:
    """Returns the best passages, and any warnings about the index.

    It matches words, unless the settings have the `vectors` source on and the `search` source off.
    """
    query, sources, catalog = read_query(words), scope.settings.sources, scope.project.catalog
    boosts = boosts_of(effects_for(scope, words))

    def attempt() -> tuple[list[Hit], tuple[str, ...]]:
        readiness(scope, lambda: Wanted.for_query(query))
        similarity, notes = similarity_to(query, scope) if "vectors" in sources and query.text else (None, ())
        found = hits(Lookup(query, similarity, boosts, "search" in sources or not similarity), scope, by_relevance)
        with contextlib.closing(found):
            return list(itertools.islice(found, limit)), (*catalog.notes, *notes)

    try:
        return attempt()
    except StoreError:
        # The index was damaged, and the second wait rebuilds it.
        return attempt()
