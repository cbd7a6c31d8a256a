"""Finds the code that a draft's diff, stack trace or selection touches, with its callers and its tests."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ampersat.code.resolving import DISTINCTIVE
from ampersat.code.symbol_view import SymbolView
from ampersat.code.usages import usages
from ampersat.context.attachment import Attachment
from ampersat.context.retrieval.hits import Hit, read_hit
from ampersat.context.retrieval.packing import function_at
from ampersat.context.source import Question
from ampersat.index.roles import Role
from ampersat.index.search.arrays import layout_of
from ampersat.index.search.places import relpaths_meant
from ampersat.index.search.query import Query, QuotedPath
from ampersat.index.symbols.parsed import Definition
from ampersat.index.symbols.symbol_table import Symbol
from ampersat.privacy.git_output import printed_patches
from ampersat.workspace.files import File

_MAX_FILES = 20
_MAX_CHANGES = 40
_MAX_DIFF_CHARACTERS = 500_000
_MAX_FRAMES = 3
_MAX_FOLLOWED = 6
_USES_OF_A_KIND = 2
_MAX_NAMESAKES = 3
_HUNK = re.compile(r"^@@ -\d+(?:,\d+)? \+(\d{1,9})(?:,\d+)? @@.*\n((?:[-+ \\].*\n?|\n)*)", re.MULTILINE)
_CHANGE = re.compile(r"(?:^ (.*)\n)?((?:^[-+].*\n?)+)", re.MULTILINE)
_DEEPEST_LAST = re.compile(r"most recent call last|^E  ", re.MULTILINE)


@dataclass(frozen=True)
class Touch:
    """A `line` that the draft's material touches, in a `function` or not. It `is_shown` if the material has it all."""

    file: File
    line: int
    function: Definition | None
    why: str
    is_shown: bool = False

    @property
    def hit(self) -> Hit:
        return Hit(self.file, (self.line, self.line), 0, "search", self.why)


def diffs_in(question: Question) -> list[tuple[tuple[str, ...], str]]:
    """Returns the possible names and the text of each file's patch, whether it is mentioned, piped or pasted."""
    attached = (each for each in question.mentioned if not each.path or each.path.endswith((".diff", ".patch")))
    texts = [text[:_MAX_DIFF_CHARACTERS] for text in (question.words, *(each.text for each in attached))]
    return [(patch.names, text[patch.start : patch.end]) for text in texts for patch in printed_patches(text)]


def in_diffs(diffs: Sequence[tuple[tuple[str, ...], str]], view: SymbolView) -> list[Touch]:
    """Returns the changed functions, those of source files first. A diff of another version is placed by its text."""
    layout, patches = layout_of(view.db), {}
    for names, patch in diffs:
        meanings = (relpaths_meant(layout, QuotedPath(tuple(name.split("/")))) for name in reversed(names))
        if relpath := next((meant[0] for meant in meanings if len(meant) == 1), None):
            patches[relpath] = patch
    touches: dict[tuple[str, Definition], Touch] = {}
    for relpath in sorted(patches, key=view.role)[:_MAX_FILES]:
        if not (view.parsed(relpath).definitions and (file := read_hit(relpath, view.scope))):
            continue
        shown = {line[1:] for line in patches[relpath].split("\n")}
        for line in _changed_lines(patches[relpath], file):
            if function := function_at(view, file, line):
                is_shown = shown.issuperset(file.lines[function.line - 1 : function.last])
                touches.setdefault((relpath, function), Touch(file, line, function, "the diff changes it", is_shown))
    return list(touches.values())


def _changed_lines(patch: str, file: File) -> Iterator[int]:
    """Yields where each run of changes is in the file, whether or not the patch has been applied to it."""
    numbers: dict[str, list[int]] = {}
    for number, text in enumerate(file.lines, 1):
        numbers.setdefault(text, []).append(number)
    changes = ((hunk, change) for hunk in _HUNK.finditer(patch) for change in _CHANGE.finditer(hunk[2]))
    for hunk, change in itertools.islice(changes, _MAX_CHANGES):
        stated = int(hunk[1]) + hunk[2].count("\n", 0, change.start(2))
        changed = sorted(change[2].split("\n"), key=lambda line: not line.startswith("+"))
        texts = (*(line[1:] for line in changed), change[1] or "")
        if found := next((numbers[text] for text in texts if text in numbers and re.search(r"\w\w", text)), None):
            yield min((abs(number - stated), number) for number in found)[1]


def in_selections(mentioned: Sequence[Attachment], view: SymbolView) -> list[Touch]:
    """Returns the functions in which a selection, or a mentioned range of lines, begins or ends."""
    touches: dict[tuple[str, Definition], Touch] = {}
    for attachment in mentioned[:_MAX_FILES]:
        if (lines := _selected_lines(attachment)) and (file := read_hit(attachment.path or "", view.scope)):
            for line in lines:
                if function := function_at(view, file, line):
                    is_shown = lines[0] <= function.line and function.last <= lines[1]
                    touch = Touch(file, line, function, "it holds the selected lines", is_shown)
                    touches.setdefault((file.relpath, function), touch)
    return list(touches.values())


def _selected_lines(attachment: Attachment) -> tuple[int, int] | None:
    is_range = attachment.tag == "file" and attachment.lines != (1, attachment.total_lines)
    return attachment.selected or (attachment.lines if is_range else None)


def in_trace(query: Query, view: SymbolView) -> list[Touch]:
    """Returns the project's frames that are nearest to the error. Their callers and tests are frames too.

    A trace from another version has other line numbers, so a frame counts only if its function or its code is quoted.
    """
    layout, touches = layout_of(view.db), []
    places = [place for place in query.places if place.line]
    for place in reversed(places) if _DEEPEST_LAST.search(query.text) else places:
        meant, line = relpaths_meant(layout, place), place.line or 0
        if len(meant) == 1 and (file := read_hit(meant[0], view.scope)) and line <= len(file.lines):
            function = function_at(view, file, line)
            signs = filter(None, (function.name if function else "", file.lines[line - 1].strip()))
            if len(places) == 1 or any(sign in query.text for sign in signs):
                touches.append(Touch(file, line, function, "the message points at these lines"))
        if len(touches) == _MAX_FRAMES:
            break
    return touches


def at_hits(found: Sequence[Hit], view: SymbolView) -> list[Touch]:
    return [Touch(hit.file, hit.lines[0], function_at(view, hit.file, hit.lines[0]), hit.why) for hit in found]


def callers_and_tests(touches: Sequence[Touch], view: SymbolView) -> Iterator[Hit]:
    """Yields a few callers and tests of each touched function, the first of each before the second of any."""
    rows = []
    sources = (touch for touch in touches if view.role(touch.file.relpath) == Role.SOURCE)
    for touch in itertools.islice(sources, _MAX_FOLLOWED):
        # The language calls a method such as `__init__`, so those who write its name are seldom its callers.
        if touch.function and not touch.function.name.endswith("__"):
            rows += _uses(Symbol(touch.file.relpath, Role.SOURCE, touch.function), view)
    return (hit for rank in itertools.zip_longest(*rows) for hit in rank if hit)


def _uses(symbol: Symbol, view: SymbolView) -> list[list[Hit]]:
    """Returns some callers and some tests. One that matches only by name counts if that name is unusual."""
    name = symbol.definition.qualified
    namesakes = view.defined(symbol.definition.name, None, _MAX_NAMESAKES + 1)
    is_unusual = len(namesakes) <= (_MAX_NAMESAKES if DISTINCTIVE.search(symbol.definition.name) else 1)
    found = [use for use in usages(view, [symbol]).found if use.sure or is_unusual]
    return [
        [
            Hit(use.file, (use.line, use.line), 0, "search", f"it {verb} {name}")
            for use in found
            if view.role(use.file.relpath) == role
        ][:_USES_OF_A_KIND]
        for role, verb in ((Role.SOURCE, "uses"), (Role.TEST, "tests"))
    ]
