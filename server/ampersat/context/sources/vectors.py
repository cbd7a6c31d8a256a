"""The `vectors` source, which sends passages that are close to the draft in meaning."""

from ampersat.context.source import Question, Source, SourceResult
from ampersat.context.sources import search


def find(question: Question) -> SourceResult:
    """Searches by vectors alone. If `search` is on too, it returns nothing, as that source includes these hits."""
    return SourceResult() if "search" in question.scope.settings.sources else search.find(question)


SOURCE = Source(find)
