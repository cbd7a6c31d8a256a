"""The `search` source, which sends the code that the draft is about.

That is what its diff, trace or selection touches, then what the last replies cited, then the passages that match its
words. If the `vectors` source is on too, this one ranking serves both.
"""

import contextlib
import math
from collections.abc import Iterable
from dataclasses import replace

from ampersat.code.libraries.frames import library_frames
from ampersat.code.readiness import Readiness
from ampersat.code.symbol_view import SymbolView, symbol_view
from ampersat.context.retrieval import touched
from ampersat.context.retrieval.citations import cited
from ampersat.context.retrieval.commits import asks_for_commit_message, recent_subjects
from ampersat.context.retrieval.follow_up import Link, Topic, asks_for_uses, topic_of
from ampersat.context.retrieval.hits import Hit, boosts_of, hits, keep_vectors_updated, similarity_to
from ampersat.context.retrieval.packing import Packing
from ampersat.context.retrieval.preparing import prepare_index
from ampersat.context.retrieval.task_words import beyond_the_task
from ampersat.context.rules.effects import effects
from ampersat.context.source import Question, Source, SourceResult
from ampersat.errors import StoreError
from ampersat.index.build.catalog import Catalog
from ampersat.index.search.matching import coverage
from ampersat.index.search.query import Query, read_query
from ampersat.index.search.ranking import Lookup
from ampersat.index.search.signals import by_value
from ampersat.notice import Notice

# Other sources may already have sent some of the lines, so more is proposed than fits.
_SURPLUS = 1.3
# These are fractions of `automatic_limit`.
_TOUCHED_SHARE = 0.7
_TRACE_SHARE = 0.3
_COMMIT_SHARE = 0.15
_SHARE_BESIDE_MATERIAL = 0.25
_CITED_SHARES = {Link.UNSURE: 0.1, Link.FOLLOW_UP: 0.3, Link.ABOUT_REPLY: 0.6}
_FADING = 0.4
_LIBRARY_FRAMES = 3
# A passage that scores this far below the best one is not worth its tokens. A long message can be read in more ways, so
# the gap grows with the logarithm of its number of terms.
_SCORE_GAP = 2.3
_GAP_GROWTH = 1.15
# The vectors add to the scores, which then lie further apart.
_SPREAD_BY_VECTORS = 1.15


def find(question: Question) -> SourceResult:
    try:
        return _find(question)
    except StoreError:
        # The index was damaged. A copy of the question has it prepared again.
        return _find(replace(question))


def _find(question: Question) -> SourceResult:
    scope, catalog = question.scope, question.scope.project.catalog
    keep_vectors_updated(scope)
    has_subject = question.mentioned or scope.chat.turns or not read_query(question.words).is_small_talk
    if not (has_subject and scope.automatic_limit):
        return SourceResult()
    ready = prepare_index(question)
    if ready is Readiness.PENDING:
        return SourceResult(pending=True)
    with symbol_view(scope) as view:
        result = _Search(question, view).result()
    return result if ready is Readiness.WHOLE else replace(result, notices=(_partial_index(catalog),))


def _partial_index(catalog: Catalog) -> Notice:
    rest = "in the background" if catalog.started else "while Ampersat runs, or at once by `ampersat index`"
    message = f"the context comes from the files that match this message best; the rest are indexed {rest}"
    return Notice("index", message, "info")


class _Search:
    """One run of the source."""

    def __init__(self, question: Question, view: SymbolView) -> None:
        self._question, self._view, self._scope = question, view, question.scope
        self._boosts = boosts_of(effects(question))
        self._packing = Packing(view, question)
        self._by_words = "search" in self._scope.settings.sources

    def result(self) -> SourceResult:
        question, view = self._question, self._view
        diffs = touched.diffs_in(question)
        touches = [*touched.in_selections(question.mentioned, view), *touched.in_diffs(diffs, view)]
        enclosing = [touch.hit for touch in touches if not touch.is_shown]
        if diffs and asks_for_commit_message(question):
            self._add(enclosing, _COMMIT_SHARE)
            return SourceResult((*recent_subjects(question), *self._packing.pieces))
        topic = topic_of(question, lambda query: coverage(view.db, query))
        self._add([*enclosing, *touched.callers_and_tests(touches, view)], _TOUCHED_SHARE)
        self._add((touch.hit for touch in touched.in_trace(topic.query, view)), _TRACE_SHARE)
        outputs = (attachment.text for attachment in question.mentioned if attachment.is_output)
        self._add_from_libraries("\n".join([question.words, *outputs]), "a stack frame points at it", _TRACE_SHARE)
        self._add_cited(topic)
        if diffs or touches:
            notes = self._add_matches(beyond_the_task(question), _SHARE_BESIDE_MATERIAL)
        else:
            notes = self._add_matches(topic.query, _SURPLUS)
        return SourceResult(tuple(self._packing.pieces), notes=(*self._scope.project.catalog.notes, *notes))

    def _limit(self, share: float) -> float:
        cap = self._scope.automatic_limit
        return min(self._packing.spent + share * cap, _SURPLUS * cap)

    def _add(self, found: Iterable[Hit], share: float) -> None:
        limit = self._limit(share)
        for hit in found:
            if self._boosts.weight(hit.file.relpath):
                self._packing.add(hit if self._by_words else replace(hit, source="vectors"), limit)

    def _add_cited(self, topic: Topic) -> None:
        replies = [turn.reply.body for turn in reversed(topic.turns) if turn.reply]
        for age, reply in enumerate(replies):
            why = "an earlier reply cited it" if age else "the last reply cited it"
            found = list(cited(reply, self._question.previous_context, self._view, why))
            share = _CITED_SHARES[topic.link] * _FADING**age
            self._add(found, share)
            self._add_from_libraries(reply.raw, why, share)
            if topic.link is Link.FOLLOW_UP and asks_for_uses(self._question.words):
                self._add(touched.callers_and_tests(touched.at_hits(found[:2], self._view), self._view), share)

    def _add_from_libraries(self, text: str, why: str, share: float) -> None:
        frames = library_frames(text, self._scope, _LIBRARY_FRAMES)
        self._add((Hit(frame.file, frame.lines, 0, "search", why) for frame in frames), share)

    def _add_matches(self, query: Query, share: float) -> tuple[str, ...]:
        """Adds the best passages until their scores fall off or the share is spent. Returns notes on the vectors."""
        if not query.text:
            return ()
        scope, packing, limit = self._scope, self._packing, self._limit(share)
        similarity, notes = similarity_to(query, scope) if "vectors" in scope.settings.sources else (None, ())
        gap, best, misses = _SCORE_GAP + _GAP_GROWTH * math.log1p(len(query.terms)), -math.inf, 0
        gap *= _SPREAD_BY_VECTORS if similarity else 1
        mentioned = {attachment.path for attachment in self._question.mentioned if attachment.tag != "usage"}
        lookup = Lookup(query, similarity, self._boosts, self._by_words)
        with contextlib.closing(hits(lookup, scope, by_value)) as found:
            for hit in found:
                # A mentioned file matches its own name best, which says nothing about the draft's other words.
                best = best if hit.file.relpath in mentioned else max(best, hit.score)
                if hit.score < best - gap or (misses := misses + (not packing.add(hit, limit))) > 2:
                    break
        return notes


SOURCE = Source(find)
