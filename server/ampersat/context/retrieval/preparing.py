"""Has the files that a draft is about indexed, once for all the sources that need the index."""

import weakref
from concurrent.futures import Future

from ampersat.code.readiness import Readiness, readiness
from ampersat.context.retrieval.follow_up import query_with_history
from ampersat.context.retrieval.touched import diffs_in
from ampersat.context.source import Question
from ampersat.index.build.wanted import Wanted

_outcomes: "weakref.WeakKeyDictionary[Question, Future[Readiness]]" = weakref.WeakKeyDictionary()


def prepare_index(question: Question) -> Readiness:
    """Returns how much of the index is ready. Of the sources' threads the first does the work, and the others wait."""
    own = Future[Readiness]()
    outcome = _outcomes.setdefault(question, own)
    if outcome is own:
        try:
            own.set_result(readiness(question.scope, lambda: _wanted(question)))
        except Exception as error:
            own.set_exception(error)
    return outcome.result()


def _wanted(question: Question) -> Wanted:
    quoted = (each.path for each in (*question.mentioned, *question.previous_context) if each.path)
    changed = (name for names, _ in diffs_in(question) for name in names)
    return Wanted.for_query(query_with_history(question), [*quoted, *changed])
