"""Splits long results into pages that fit a token limit. Each page tells the model how to get the next one."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ampersat import tokens
from ampersat.errors import DeniedError, UnreadableError
from ampersat.tools.output import Line, ToolOutput, quoted
from ampersat.tools.tool import CallError
from ampersat.tools.tool_context import ToolContext
from ampersat.workspace.files import split_lines

STORED_PREFIX = "result:"
PREVIEW_TOKENS = 3000
_FRAME_TOKENS = 40
_MIN_PASSAGE_TOKENS = 150
_WRAP = 200


@dataclass(frozen=True)
class Pageable:
    """A Pageable is a file or a stored result, which the model reads by `name`. `line` takes a one-based number.

    `remark` ends the heading of each page.
    """

    name: str
    length: int
    line: Callable[[int], Line]
    files: tuple[str, ...] = ()
    remark: str = ""


def of_file(name: str, relpath: str, text: str, library: str | None = None) -> Pageable:
    """Prepares a file's text for paging, with a number before each line. The heading names its `library`."""
    lines, remark = split_lines(text), f" [{library}]" if library else ""
    return Pageable(name, len(lines), lambda n: quoted(relpath, n, f"{n}\t", lines[n - 1]), (relpath,), remark)


def of_stored(context: ToolContext, name: str) -> Pageable:
    """Prepares a result that was stored earlier in this turn for paging."""
    if name not in context.stored:
        raise CallError(f"{name} is not stored: a result is kept for one turn; make the first call again")
    lines = context.stored[name]
    return Pageable(name, len(lines), lambda number: lines[number - 1])


def page(context: ToolContext, source: Pageable, first: int, last: int, room: int) -> tuple[Line, ...]:
    """Returns as many of the lines `first` to `last` as fit in `room` tokens, under a heading that says which."""
    left = room - _FRAME_TOKENS - 2 * tokens.count(source.name) - tokens.count(source.remark)
    shown: list[Line] = []
    for line in map(source.line, range(first, last + 1)):
        size = tokens.count(line.text) + 1
        if size > left:
            if not shown:
                shown.append(_start_of(context, line, left))
            break
        shown.append(line)
        left -= size
    end = first + len(shown) - 1
    heading = Line(f"{source.name}:{first}-{end} of {source.length} lines{source.remark}", source.files)
    more = Line(f'[For more, call read_file(path="{source.name}", start_line={end + 1})]', source.files)
    return (heading, *shown, more) if end < last else (heading, *shown)


def passage(context: ToolContext, relpath: str, first: int, last: int, room: int) -> tuple[Line, ...]:
    """Reads afresh a page of lines that the index points to. It is empty if they are gone or may not be read."""
    try:
        context = context.for_path(relpath)
        file = context.scope.workspace.read(context.locate(relpath))
        source = of_file(relpath, relpath, context.scope.gate.clean(file.text), file.library)
    except (CallError, DeniedError, UnreadableError):
        return ()
    last = min(last, source.length)
    return page(context, source, first, last, max(room, _MIN_PASSAGE_TOKENS)) if first <= last else ()


def first_page(context: ToolContext, output: ToolOutput) -> ToolOutput:
    """Returns a small result whole. A large one is stored for the rest of the turn, and its first page is returned."""
    room = min(context.room, PREVIEW_TOKENS)
    if tokens.count(output.text) <= room:
        return replace(output, paged=True)
    source = of_stored(context, _store(context, output.lines))
    return replace(output, lines=page(context, source, 1, source.length, room), paged=True)


def _start_of(context: ToolContext, line: Line, room: int) -> Line:
    """Shortens a line that is too long for a page, and stores the rest of it."""
    start = tokens.head(line.text, room - _FRAME_TOKENS)
    rest = line.text[len(start) :]
    name = _store(context, [Line(rest[at : at + _WRAP], line.files) for at in range(0, len(rest), _WRAP)])
    text = f'{start}{tokens.omitted(tokens.count(rest))} read_file(path="{name}") has the rest of this line'
    return replace(line, text=text) if len(start) >= line.prefix_length else Line(text, line.files)


def _store(context: ToolContext, lines: Sequence[Line]) -> str:
    """Stores lines under a hash of their text, so that a name from an earlier turn never finds another result."""
    name = STORED_PREFIX + hashlib.sha256("\n".join(line.text for line in lines).encode()).hexdigest()[:8]
    context.stored[name] = tuple(lines)
    return name
