"""Passages that are close to the draft in meaning."""

from ampersat.context.source import Found, Question
from ampersat.context.sources import search


def find(question: Question) -> Found:
    """With `search` on too, its ranking already holds these, each under the source that found it."""
    return Found() if "search" in question.scope.settings.sources else search.find(question)
