"""Passages that are close to the draft in meaning."""

from ampersat.context.source import Question, Source, SourceResult
from ampersat.context.sources import search


def find(question: Question) -> SourceResult:
    """With `search` on too, its ranking already holds these, each under the source that found it."""
    return SourceResult() if "search" in question.scope.settings.sources else search.find(question)


SOURCE = Source(find)
