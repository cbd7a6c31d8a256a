"""Turns hits into readable pieces: small functions whole, small gaps closed, and each under what encloses it."""

from dataclasses import replace

from ampersat import tokens
from ampersat.code.symbol_view import SymbolView
from ampersat.context.attachment import excerpt, unsent_runs
from ampersat.context.retrieval.hits import Hit
from ampersat.context.source import Piece, Question
from ampersat.index.symbols.parsed import FUNCTIONS, Definition
from ampersat.store.records import LineRange
from ampersat.wording import shortened
from ampersat.workspace.files import File

_ENVELOPE_TOKENS = 35
# Sizes are in characters, of which about four make a token.
_SMALL_FUNCTION = 4800
_SMALL_GAP = 240
_LONGEST_SIGNATURE = 120
_LINES_AROUND = 8


def definitions_around(view: SymbolView, file: File, first: int, last: int) -> list[Definition]:
    """Returns the definitions that hold these lines, the outermost first.

    The index may be a moment out of date, so one whose name has left its line is left out.
    """
    holding = (d for d in view.parsed(file.relpath).definitions if d.first <= first and last <= d.last)
    return [d for d in holding if d.name in file.between(d.line, d.line)]


def function_at(view: SymbolView, file: File, line: int) -> Definition | None:
    """Returns the function that holds a line. One that is nested in another counts as a part of that one."""
    functions = [d for d in definitions_around(view, file, line, line) if d.kind in FUNCTIONS]
    return next((d for d in reversed(functions) if not d.local), functions[-1] if functions else None)


class Packing:
    """The `pieces` that have been chosen for one turn, best first, and the tokens that they have `spent`.

    No line is in two pieces, or in a piece and a mention. The budget joins the pieces that touch.
    """

    def __init__(self, view: SymbolView, question: Question) -> None:
        self.pieces: list[Piece] = []
        self.spent = 0
        self._view = view
        # No function may take more than a fifth of the room.
        self._small_function = min(_SMALL_FUNCTION, question.scope.automatic_limit * 4 // 5)
        # A mention with an outline may yet be cut, so its lines are left for the budget to compare.
        self._mentioned = [(a.path, a.lines) for a in question.mentioned if a.lines and not a.outline]
        self._chosen: dict[str, list[LineRange]] = {}

    def add(self, hit: Hit, limit: float) -> bool:
        """Adds the lines of a hit that are not sent yet. Returns False if `spent` would then pass `limit`."""
        file = hit.file
        chosen = self._chosen.setdefault(file.relpath, [])
        mentioned = [lines for path, lines in self._mentioned if path == file.relpath]
        runs = unsent_runs(self._widened(hit), [*chosen, *mentioned])
        runs = [_with_small_gaps(file, run, chosen) for run in runs if file.between(*run).strip()]
        cost = sum(tokens.count(file.between(*run)) + _ENVELOPE_TOKENS * (1 - _touched(run, chosen)) for run in runs)
        if self.spent + cost > limit:
            return False
        self.spent += cost
        chosen += runs
        self.pieces += (self._piece(hit, *run) for run in runs)
        return True

    def _widened(self, hit: Hit) -> LineRange:
        """Returns the whole function if it is small. Otherwise a single line gets a few lines on each side."""
        file, (first, last) = hit.file, hit.lines
        around = [d for d in definitions_around(self._view, file, first, last) if d.kind in FUNCTIONS]
        for function in around:
            if _fits(file, function.first, function.last, self._small_function):
                return function.first, min(function.last, len(file.lines))
        if first < last:
            return hit.lines
        top, bottom = (around[-1].first, around[-1].last) if around else (1, len(file.lines))
        wider = max(top, first - _LINES_AROUND), min(bottom, len(file.lines), last + _LINES_AROUND)
        return wider if _fits(file, *wider, self._small_function) else hit.lines

    def _piece(self, hit: Hit, first: int, last: int) -> Piece:
        attachment = excerpt(hit.file, first, last)
        start = next(line for line in range(first, last + 1) if hit.file.lines[line - 1].strip())
        above = (d for d in definitions_around(self._view, hit.file, start, start) if d.line < first)
        if signatures := " / ".join(shortened(d.signature, _LONGEST_SIGNATURE) for d in above):
            attachment = replace(attachment, attributes=(("inside", signatures),))
        return Piece(hit.source, attachment, hit.why)


def _with_small_gaps(file: File, run: LineRange, chosen: list[LineRange]) -> LineRange:
    """Extends a run to its chosen neighbours where the lines between them cost little more than a tag would."""
    first, last = run
    above = max((end for _, end in chosen if end < first), default=None)
    below = min((start for start, _ in chosen if start > last), default=None)
    if above and _fits(file, above + 1, first - 1, _SMALL_GAP):
        first = above + 1
    if below and _fits(file, last + 1, below - 1, _SMALL_GAP):
        last = below - 1
    return first, last


def _fits(file: File, first: int, last: int, characters: int) -> bool:
    """Returns whether these lines are that short. They may be thousands, so they are not joined to find out."""
    lines = file.lines[first - 1 : last]
    return len(lines) <= characters and len(lines) + sum(map(len, lines)) <= characters


def _touched(run: LineRange, chosen: list[LineRange]) -> int:
    return sum(end + 1 == run[0] or start - 1 == run[1] for start, end in chosen)
