"""Finds where a diff's hunks belong in a file. Their text decides; a line number only chooses among equal matches."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence

from ampersat.changes.change_set import differences
from ampersat.changes.gaps import is_marker
from ampersat.changes.indentation import indent_of
from ampersat.changes.loose.resemblance import likeness
from ampersat.changes.reading.patch import Hunk
from ampersat.changes.splices import AlreadyAppliedError, PlaceError, Splice, narrowed, occurrences, ordered

_LENIENCIES: tuple[Callable[[str], str], ...] = (str, str.rstrip, str.strip)


def place_hunks(lines: Sequence[str], hunks: Sequence[Hunk], *, unchanged: bool) -> list[Splice]:
    """Returns the splices that apply the hunks to `lines`.

    `unchanged` says that the file is known to be as the model saw it, so that its line numbers can be trusted.
    """
    if list(lines) == [""] and not any(hunk.old for hunk in hunks):
        # That is how Neovim reports an empty file.
        return [Splice(0, 1, tuple(line for hunk in hunks for line in hunk.new))]
    splices: list[Splice] = []
    for hunk in (part for whole in hunks for part in _as_meant(lines, whole)):
        start = _find(lines, hunk, unchanged)
        if start is not None and (unchanged or not _holds_already(lines, hunk, start)):
            splices += _splices(lines, hunk, start)
    if not splices:
        raise AlreadyAppliedError("it already has this change")
    return ordered(splices)


def _as_meant(lines: Sequence[str], hunk: Hunk) -> Iterator[Hunk]:
    """Yields the hunk, or else what it must mean if its old lines are not in the file as they stand.

    They may be only a part of a line. Or they may have markers for left-out code, or blank lines at their edges, which
    the new lines have too.
    """
    old, new = "\n".join(hunk.old), "\n".join(hunk.new)
    if not old.strip() or _matches(lines, hunk.old) or (new.strip() and _matches(lines, hunk.new)):
        yield hunk
    elif (
        len(found := re.findall(rf"(?m)^(.*)(?<!\w){re.escape(old)}(?!\w)(.*)$", "\n".join(lines)))
        == 1
        == "\n".join(lines).count(old)
    ):
        whole_old, whole_new = (text.join(found[0]).split("\n") for text in (old, new))
        yield Hunk([*(("-", line) for line in whole_old), *(("+", line) for line in whole_new)])
    else:
        signed, at = [], 0
        for splice in differences(hunk.old, hunk.new):
            signed += [(" ", line) for line in hunk.old[at : splice.start]]
            signed += [
                *(("-", line) for line in hunk.old[splice.start : splice.end]),
                *(("+", x) for x in splice.lines),
            ]
            at = splice.end
        signed += [(" ", line) for line in hunk.old[at:]]
        for is_gap, run in itertools.groupby(signed, lambda line: line[0] == " " and is_marker(line[1])):
            part = list(run)
            solid = [n for n, (sign, text) in enumerate(part) if sign != " " or text.strip()]
            if not is_gap and any(sign != " " for sign, _ in part):
                yield Hunk(part[solid[0] : solid[-1] + 1], under=hunk.under)


def _matches(lines: Sequence[str], wanted: Sequence[str]) -> list[int]:
    tries = (occurrences(list(map(plain, lines)), list(map(plain, wanted))) for plain in _LENIENCIES)
    return next(filter(None, tries), [])


def _find(lines: Sequence[str], hunk: Hunk, unchanged: bool) -> int | None:
    """Returns the line at which the hunk starts, or None if the file already has its change."""
    old = hunk.old
    if not old:
        if not lines:
            return 0
        if unchanged and hunk.at is not None and hunk.at <= len(lines):
            return hunk.at
        raise PlaceError("the place is ambiguous: the edit adds lines beside no known line", "ask for one with context")
    found = _matches(lines, old)
    if not found:
        if any(sign == "+" for sign, _ in hunk.lines) and _matches(lines, hunk.new):
            return None
        present = set(map(str.strip, lines))
        stray = next((line.strip() for line in old if line.strip() and line.strip() not in present), None)
        lack = f"has no line `{stray[:80]}`" if stray else "does not have the edit's lines in that order"
        cause = "the model misquoted it" if unchanged else "it has changed, or the model misquoted it"
        raise PlaceError(f"it {lack}: {cause}", "mention it and ask again", _most_like(lines, old))
    if len(found) > 1 and unchanged and hunk.at in found:
        return found[found.index(hunk.at)]
    if len(found) == 1:
        return found[0]
    if len(under := _under(lines, hunk.under, found)) == 1:
        return under[0]
    places = ", ".join(str(at + 1) for at in found[:5]) + ", …" * (len(found) > 5)
    around = found[0], found[:5][-1] + len(old)
    raise PlaceError(
        f"the place is ambiguous: the edit fits at lines {places}", "ask for one with more context", around
    )


def _most_like(lines: Sequence[str], old: Sequence[str]) -> tuple[int, int] | None:
    """Returns the slice of the file that misquoted lines most resemble, judged by the longest of them."""
    longest = max(range(len(old)), key=lambda n: len(old[n].strip()))
    at = max(range(len(lines)), key=lambda n: likeness(old[longest], lines[n]), default=None)
    return None if at is None else (max(at - longest, 0), min(at - longest + len(old), len(lines)))


def _under(lines: Sequence[str], heading: str, found: list[int]) -> list[int]:
    """Returns those places that lie in the indented block under the one line that starts as `heading` does."""
    heads = [at for at, line in enumerate(lines) if heading and line.strip().startswith(heading)]
    if len(heads) != 1:
        return []
    depth = len(indent_of(lines[heads[0]]))
    later = range(heads[0] + 1, len(lines))
    end = next((at for at in later if lines[at].strip() and len(indent_of(lines[at])) <= depth), len(lines))
    return [at for at in found if heads[0] <= at < end]


def _holds_already(lines: Sequence[str], hunk: Hunk, start: int) -> bool:
    """Returns whether the hunk has been applied. One that only adds lines at its edge still fits afterwards."""
    old, new = hunk.old, hunk.new
    return len(new) > len(old) and any(at <= start <= at + len(new) - len(old) for at in _matches(lines, new))


def _splices(lines: Sequence[str], hunk: Hunk, start: int) -> list[Splice]:
    """Returns the splices for one hunk. Unchanged lines stay as the file has them, however the diff spaced them."""
    indented = _indenter(lines, hunk, start)
    splices, at = [], start
    for is_context, group in itertools.groupby(hunk.lines, key=lambda line: line[0] == " "):
        run = Hunk(list(group))
        end = at + len(run.old)
        if not is_context:
            splices += narrowed(lines, Splice(at, end, tuple(map(indented, run.new))))
        at = end
    return splices


def _indenter(lines: Sequence[str], hunk: Hunk, start: int) -> Callable[[str], str]:
    """Gives added lines the shift by which the hunk's removed lines, or else its context, differ from the file."""
    old = [line for line in hunk.lines if line[0] != "+"]
    pairs = [(sign, text, actual) for (sign, text), actual in zip(old, lines[start:], strict=False) if text.strip()]
    pairs = [pair for pair in pairs if pair[0] == "-"] or pairs
    indents = {(indent_of(text), indent_of(actual)) for _, text, actual in pairs}
    if all(theirs == ours for theirs, ours in indents):
        return str
    rule = next((rule for rule in _rules(*max(indents)) if all(rule(a) == b for a, b in indents)), None)

    def indented(line: str) -> str:
        if not line.strip():
            return ""
        if rule is None or (indent := rule(indent_of(line))) is None:
            doubt = "the edit is indented unlike the file, and not by one shift"
            raise PlaceError(doubt, "mention it and ask again", (start, start + len(old)))
        return indent + line.lstrip()

    return indented


def _rules(theirs: str, ours: str) -> list[Callable[[str], str | None]]:
    """Returns how one indent may have become the other: spaces for tabs, a part added or a part dropped."""
    if ours and theirs and not ours.strip("\t") and not theirs.strip(" ") and len(theirs) >= len(ours):
        return [lambda indent: indent.replace(" " * (len(theirs) // len(ours)), "\t")]
    if ours.endswith(theirs):
        return [lambda indent: ours.removesuffix(theirs) + indent]
    extra = theirs.removesuffix(ours)
    return [lambda indent: indent[len(extra) :] if indent.startswith(extra) else None]
