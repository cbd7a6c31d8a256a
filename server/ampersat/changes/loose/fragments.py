"""Places a block where it aligns with the file, provided that no other alignment is about as good."""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ampersat.changes.gaps import is_marker
from ampersat.changes.indentation import depth_of, fitted, opener_of, restyled
from ampersat.changes.loose.alignment import Aligner, Alignment, Pair, weight_of
from ampersat.changes.loose.imports import is_import
from ampersat.changes.loose.resemblance import absorbs, is_revision, share_kept
from ampersat.changes.loose.stretches import Stretches
from ampersat.changes.splices import PlaceError, Splice, occurrences, spliced

_CLEAR_LEAD = 0.45
_ENOUGH_WEIGHT = 0.9
_WEAK_EDGE, _REWRITTEN = 0.7, 0.5
_MISCOUNT, _CONTEXT = 3, 2
_UNFINISHED = re.compile(r"\s*@\w.*|.* =\s*")
_CLOSER = re.compile(r"\s*(?:[)\]}][\s)\]},;]*|end|fi|done|esac|</[\w.-]*>)\s*")


class UnrelatedError(PlaceError):
    """The block has too little in common with the file to have a place in it."""

    def __init__(self) -> None:
        super().__init__("nothing in the block says which lines it replaces")


@dataclass(frozen=True)
class Fit:
    """A Fit holds the `splices` for a block, and the file's lines that it has unchanged (`anchors`) or revised.

    `has_head` and `has_tail` say that the block's first and last lines of code are among those.
    """

    splices: list[Splice]
    anchors: frozenset[int]
    revised: frozenset[int]
    has_head: bool
    has_tail: bool


def fit(text: Stretches, cited: tuple[int, int] | None = None) -> Fit:
    """Aligns a block, and raises PlaceError if its place is in doubt.

    `cited` is a slice of the file that the reply points to. It chooses among equally good places, and a block whose
    edges have changed must agree with it.
    """
    text, aligner = _indented(text, cited)
    pairs = _chosen(text, aligner, cited)
    code = [at for at, line in enumerate(text.block) if line.strip() and not text.may_be_gap(at)]
    code = code or [0, len(text.block) - 1]
    if not text.is_pinned:
        _refuse_weak(text, pairs, code, cited)
    anchors = frozenset(j for i, j in pairs if _is_same(text, i, j))
    has_head, has_tail = (pairs[0][0] <= code[0], pairs[-1][0] >= code[-1]) if pairs else (False, False)
    return Fit(text.splices(pairs), anchors, frozenset(j for _, j in pairs) - anchors, has_head, has_tail)


def _refuse_weak(text: Stretches, pairs: Sequence[Pair], code: Sequence[int], cited: tuple[int, int] | None) -> None:
    """Raises PlaceError if the pairs say too little: about the place, or about the lines that an edge removes."""
    unchanged = [i for i, j in pairs if _is_same(text, i, j)]
    is_enough = {i for i, _ in pairs} >= {*code} or sum(weight_of(text.block[i]) for i in unchanged) >= _ENOUGH_WEIGHT
    if not is_enough or not any(any(map(str.isalnum, text.block[i])) for i, _ in pairs):
        raise UnrelatedError
    has_context = bool(unchanged) and unchanged[0] <= code[0] and unchanged[-1] >= code[-1]
    slack = _MISCOUNT if unchanged and cited and cited[1] - cited[0] > 1 else 0
    has_words = all(any(map(str.isalnum, "".join(edge))) for edge in _edges(text, pairs))
    if (
        cited
        and not (has_context and has_words)
        and not (pairs[0][1] - slack < cited[1] and cited[0] <= pairs[-1][1] + slack)
    ):
        doubt = f"the reply points to line {cited[0] + 1}, but the block resembles line {pairs[0][1] + 1}"
        raise PlaceError(doubt, lines=cited)
    for (i, j), beside in ((pairs[0], pairs[0][1] - 1), (pairs[-1], pairs[-1][1] + 1)):
        if 0 <= beside < len(text.lines) and absorbs(text.block[i], text.lines[j], text.lines[beside]):
            raise PlaceError(f"the block may or may not replace line {beside + 1} too", lines=(beside, beside + 1))
    if pairs[0][0] not in unchanged and depth_of(text.block[code[0]]) > depth_of(text.block[pairs[0][0]]):
        doubt = f"nothing says which body `{text.block[code[0]].strip()[:80]}` belongs to"
        raise PlaceError(doubt, lines=(max(pairs[0][1] - 3, 0), pairs[-1][1] + 1))
    if code[-1] not in unchanged and len(code) > 1 and _UNFINISHED.fullmatch(text.block[code[-1]]):
        doubt = f"the block ends in the middle of a statement, at `{text.block[code[-1]].strip()[:80]}`"
        raise PlaceError(doubt, lines=(pairs[0][1], pairs[-1][1] + 2))
    # An unpaired line that the file has just beyond the pairs has been moved, and would be there twice.
    beyond = {*text.lines[max(pairs[0][1] - 2, 0) : pairs[0][1]], *text.lines[pairs[-1][1] + 1 : pairs[-1][1] + 3]}
    for line in (text.block[at] for at in {*code}.difference(i for i, _ in pairs)):
        if line in beyond and (is_import(line) or (weight_of(line) > _WEAK_EDGE and not has_context)):
            raise PlaceError(
                f"the block has `{line.strip()[:80]}` in another place", lines=(pairs[0][1], pairs[-1][1] + 1)
            )
    runs = _split(pairs, lambda a, b: _skips(text, a, b))
    for edge, a, b in ((runs[0], runs[0][-1], runs[1][0]), (runs[-1], runs[-2][-1], runs[-1][0])) if runs[1:] else ():
        is_weak = sum(weight_of(text.block[i]) for i, _ in edge) < _WEAK_EDGE and not _closes(text, edge, pairs)
        is_gap = any(map(text.may_be_gap, range(a[0] + 1, b[0])))
        old, new = text.lines[a[1] + 1 : b[1]], text.block[a[0] + 1 : b[0]]
        if is_weak and not is_gap and len(old) > len(new) + 1 and share_kept(old, new) < _REWRITTEN:
            raise PlaceError(f"too little says that lines {a[1] + 2}-{b[1]} are to go", lines=(a[1], b[1] + 1))


def _closes(text: Stretches, run: Sequence[Pair], pairs: Sequence[Pair]) -> bool:
    """Returns whether a run only closes what holds the lines paired above it, so that it can have no other place."""
    return run[0] != pairs[0] and all(_CLOSER.fullmatch(text.block[i]) for i, _ in run)


def _skips(text: Stretches, a: Pair, b: Pair) -> bool:
    return any(map(str.strip, text.lines[a[1] + 1 : b[1]]))


def _is_same(text: Stretches, i: int, j: int) -> bool:
    return text.block[i].strip() == text.lines[j].strip()


def _aligner(text: Stretches, *, by_depth: bool = True) -> Aligner:
    return Aligner(text.block, text.lines, text.within, text.comment, by_depth=by_depth)


def _indented(text: Stretches, cited: tuple[int, int] | None) -> tuple[Stretches, Aligner]:
    """Indents the block as the place that it aligns with. If it is indented so already, that helps to find it."""
    aligner, rough = _aligner(text), _aligner(text, by_depth=False)
    level, best = aligner.best(), rough.best()
    edges = (*level.pairs[:1], *level.pairs[-1:])
    is_level = any(depth_of(text.block[i]) == depth_of(text.lines[j]) for i, j in edges)
    if not (is_level and level.score >= best.score - max(0.5, abs(best.score) / 3)):
        level = _unrivalled(text, rough, cited, by_depth=False)
    guides = [(i, j) for i, j in level.pairs if any(map(str.isalnum, text.block[i]))]
    guides = [(i, j) for i, j in guides if _is_same(text, i, j) or (i, j) == level.pairs[0]] or guides
    if text.is_pinned and text.within and (not guides or guides[0][0]):
        guides.insert(0, (0, text.within.start))
    block = fitted(text.block, text.lines, guides) if guides else restyled(text.block, text.lines)
    if block == tuple(text.block):
        return text, aligner
    text = replace(text, block=block)
    return text, _aligner(text)


def _chosen(text: Stretches, aligner: Aligner, cited: tuple[int, int] | None) -> list[Pair]:
    """Returns the firm pairs of the best alignment.

    New code that repeats its neighbours also reads as a change to those. So a reading that removes nothing wins, if it
    has as much context at its edges. If it has less, the other reading needs context that the file has only once.
    """
    tight = aligner.tight()
    adding, best = tight.best().pairs, aligner.best().pairs
    edges = [*zip(_edges(text, adding), _edges(text, best), strict=True)]
    if all(ours for ours, _ in edges) and not any(_skips(text, *two) for two in itertools.pairwise(adding)):
        longer = [theirs for ours, theirs in edges if len(theirs[:_CONTEXT]) > len(ours)]
        solid = [line.strip() for line in text.lines if line.strip()]
        if not longer:
            aligner = tight
        elif any(len(occurrences(solid, edge)) > 1 for edge in longer):
            doubt = f"the block may add to lines {best[0][1] + 1}-{best[-1][1] + 1}, or replace them"
            raise PlaceError(doubt, lines=(best[0][1], best[-1][1] + 1))
    return _firm(text, _unrivalled(text, aligner, cited).pairs)


def _edges(text: Stretches, pairs: Sequence[Pair]) -> tuple[list[str], list[str]]:
    """Returns the unchanged lines with which the block starts, and those with which it ends."""
    same = {i for i, j in pairs if _is_same(text, i, j)}
    rows = [at for at, line in enumerate(text.block) if line.strip() and not is_marker(line)]
    head, tail = (sorted(itertools.takewhile(same.__contains__, side)) for side in (rows, rows[::-1]))
    return [text.block[i].strip() for i in head], [text.block[i].strip() for i in tail]


def _unrivalled(
    text: Stretches, aligner: Aligner, cited: tuple[int, int] | None, *, by_depth: bool = True
) -> Alignment:
    """Returns the best alignment. Among several that are about as good, only the citation can choose."""
    best = aligner.best()
    if not (rival := _rival(text, aligner, best, None, by_depth=by_depth)):
        return best
    if cited:
        size = len(text.block)
        near = range(min(cited[0], cited[1] - size) - _MISCOUNT, max(cited[1], cited[0] + size) + _MISCOUNT)
        for only in (near, range(min(cited[0], cited[1] - size), max(cited[1], cited[0] + size))):
            there = aligner.best(only=only)
            if there.score > best.score - _CLEAR_LEAD and not _rival(text, aligner, there, only, by_depth=by_depth):
                return there
    places = sorted(min({*one.pairs} - {*other.pairs} or one.pairs)[1] for one, other in ((best, rival), (rival, best)))
    doubt = f"the place is ambiguous: the block fits at lines {places[0] + 1} and {places[1] + 1}"
    raise PlaceError(doubt, lines=(best.pairs[0][1], best.pairs[-1][1] + 1))


def _rival(
    text: Stretches, aligner: Aligner, best: Alignment, only: range | None, *, by_depth: bool
) -> Alignment | None:
    """Returns an alignment that scores about as well and has another result, by doing without some of the pairs."""

    def sure(pairs: Sequence[Pair]) -> list[Pair]:
        return _firm(text, pairs) if by_depth else list(pairs)

    for doubted in _free_pieces(text, sure(best.pairs)):
        other = aligner.best(doubted, only)
        rows = {i for i, _ in doubted}
        if other.score > best.score - _CLEAR_LEAD and any(i in rows for i, _ in sure(other.pairs)):
            try:
                ours, theirs = (spliced(text.lines, text.splices(sure(each.pairs))) for each in (best, other))
            except PlaceError:
                return other
            if ours != theirs:
                return other
    return None


def _free_pieces(text: Stretches, pairs: Sequence[Pair]) -> list[Sequence[Pair]]:
    """Returns the pieces of an alignment that could lie elsewhere. A piece ends at a comment that passes over lines."""
    pieces = _split(pairs, lambda a, b: _skips(text, a, b) and any(map(text.may_be_gap, range(a[0] + 1, b[0]))))
    if text.is_pinned:
        first, last = (pairs[0][0] == 0, pairs[-1][0] == len(text.block) - 1) if pairs else (False, False)
        pieces = pieces[first : len(pieces) - last] if pieces[1:] else []
    return [piece for piece in pieces if not _closes(text, piece, pairs)]


def _split(pairs: Sequence[Pair], is_break: Callable[[Pair, Pair], bool]) -> list[Sequence[Pair]]:
    cuts = [n for n, (a, b) in enumerate(itertools.pairwise(pairs), 1) if is_break(a, b)]
    return [pairs[start:end] for start, end in itertools.pairwise([0, *cuts, len(pairs)]) if start < end]


def _firm(text: Stretches, pairs: Sequence[Pair]) -> list[Pair]:
    """Returns the pairs that are more than a resemblance.

    Two different lines count if one revises the other, or if both open a body that is paired. Two closing brackets
    count only if both enclose a pair.
    """
    firm: list[Pair] = []
    for (i, j), below in itertools.zip_longest(pairs, pairs[1:]):
        opens_pair = (
            below is not None
            and _is_same(text, *below)
            and weight_of(text.block[below[0]]) > 0.5
            and depth_of(text.block[i]) == depth_of(text.lines[j]) < depth_of(text.lines[below[1]])
            and below == (i + 1, j + 1)
        )
        opener = opener_of(text.block, i) if _CLOSER.fullmatch(text.block[i]) else None
        if (
            opener is not None
            and depth_of(text.block[opener]) == depth_of(text.block[i])
            and not text.may_be_gap(opener)
        ):
            holds_a_pair = any(row >= opener and line >= (opener_of(text.lines, j) or 0) for row, line in firm[-1:])
            is_firm = holds_a_pair and _is_same(text, i, j)
        else:
            is_firm = opens_pair or is_revision(text.block[i], text.lines, j)
        firm += [(i, j)] * is_firm
    return firm
