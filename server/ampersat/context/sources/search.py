"""The `search` source, which sends passages that match the draft.

If the `vectors` source is on too, this one ranking serves both.
"""

import contextlib
from collections.abc import Iterable
from dataclasses import replace

from ampersat import tokens
from ampersat.context.retrieval.follow_up import cited_code, query_of
from ampersat.context.retrieval.hits import Hit, boosts_of, hits, keep_vectors_updated, similarity_to
from ampersat.context.rules.effects import effects
from ampersat.context.source import Piece, Question, Source, SourceResult
from ampersat.errors import StoreError
from ampersat.index.search.ranking import Lookup
from ampersat.index.search.signals import by_value

# Other sources may already have sent some of the lines, so more is proposed than fits.
_SURPLUS = 1.3
# The fraction of `automatic_limit` that code cited by the last reply may take.
_CITED_SHARE = 0.25
_CITED_SHARE_OF_FOLLOW_UP = 0.5
_ENVELOPE_TOKENS = 25
# A passage that scores this far below the best one is not worth its tokens.
_MAX_SCORE_GAP = 6.0


def find(question: Question) -> SourceResult:
    try:
        return _find(question)
    except StoreError:
        # The index was damaged, and is being rebuilt.
        return _find(question)


def _find(question: Question) -> SourceResult:
    scope, catalog = question.scope, question.scope.project.catalog
    keep_vectors_updated(scope)
    query, is_follow_up = query_of(question)
    if not (query.text or is_follow_up) or not scope.automatic_limit:
        return SourceResult()
    if scope.mode.waits_for_index:
        catalog.wait()
    elif not catalog.ready:
        return SourceResult(pending=True)
    cap, sources = scope.automatic_limit, scope.settings.sources
    boosts = boosts_of(effects(question))
    similarity, notes = similarity_to(query, scope) if "vectors" in sources else (None, ())
    pieces, room = [], cap * (_CITED_SHARE_OF_FOLLOW_UP if is_follow_up else _CITED_SHARE)
    for attachment in cited_code(question):
        cost = tokens.count(attachment.text) + _ENVELOPE_TOKENS
        if cost <= room and boosts.weight(attachment.path or ""):
            pieces.append(Piece("search" if "search" in sources else "vectors", attachment, "the last reply cited it"))
            room -= cost
    with contextlib.closing(hits(Lookup(query, similarity, boosts, "search" in sources), scope, by_value)) as found:
        chosen = _chosen(found, question, cap)
    pieces += (Piece(hit.source, hit.attachment, hit.why) for hit in chosen)
    return SourceResult(tuple(pieces), notes=(*catalog.notes, *notes))


def _chosen(found: Iterable[Hit], question: Question, cap: int) -> list[Hit]:
    """Takes the best hits, up to a little over `cap` tokens, and skips those that a mention already sends.

    Adjacent hits are merged while they are sure to fit, which saves the tags around them and reads better.
    """
    mentioned = [(a.path, a.lines) for a in question.mentioned if a.lines and not a.outline]
    chosen: list[Hit] = []
    spent = 0
    for hit in found:
        if spent > cap * _SURPLUS or (chosen and hit.score < chosen[0].score - _MAX_SCORE_GAP):
            break
        if any(path == hit.file.relpath and a <= hit.lines[0] and hit.lines[1] <= b for path, (a, b) in mentioned):
            continue
        spent += tokens.count(hit.file.between(*hit.lines))
        joined = next(((n, both) for n, other in enumerate(chosen) if (both := _joined(other, hit, cap))), None)
        if joined and spent < cap * 0.8:
            chosen[joined[0]] = joined[1]
        else:
            chosen.append(hit)
            spent += _ENVELOPE_TOKENS
    return chosen


def _joined(hit: Hit, other: Hit, cap: int) -> Hit | None:
    """Merges two hits if only blank lines separate them and the result is not too long."""
    if hit.file is not other.file:
        return None
    (first, gap_after), (gap_before, last) = sorted([hit.lines, other.lines])
    if "".join(hit.file.lines[gap_after : gap_before - 1]).strip() or len(hit.file.between(first, last)) > cap * 0.6:
        return None
    return replace(hit, lines=(first, max(last, gap_after)))


SOURCE = Source(find)
