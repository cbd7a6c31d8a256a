"""Fitting a result to its room, with a way to page on."""

import hashlib
from collections.abc import Sequence

from ampersat import tokens
from ampersat.errors import DeniedError, UnreadableError
from ampersat.tools.tool import CallError
from ampersat.tools.tool_context import ToolContext
from ampersat.workspace.files import split_lines

STORED = "result:"
PREVIEW_TOKENS = 3000
_FRAME_TOKENS = 40
_LEAST_PASSAGE = 150
_WRAP = 200


def page(context: ToolContext, name: str, lines: Sequence[str], first: int, last: int, room: int) -> str:
    """As many of those lines as fit, under a heading that says which. A file's lines are numbered."""
    left = room - _FRAME_TOKENS - 2 * tokens.count(name)
    shown: list[str] = []
    for number in range(first, last + 1):
        line = lines[number - 1] if name.startswith(STORED) else f"{number}\t{lines[number - 1]}"
        size = tokens.count(line) + 1
        if size > left:
            if not shown:
                shown.append(_start_of(context, line, left))
            break
        shown.append(line)
        left -= size
    end = first + len(shown) - 1
    more = [f'[For more, call read_file(path="{name}", start_line={end + 1})]'] if end < last else []
    return "\n".join([f"{name}:{first}-{end} of {len(lines)} lines", *shown, *more])


def passage(context: ToolContext, relpath: str, first: int, last: int, room: int) -> str:
    """A page of lines that an index points to, read afresh. It is empty if they are gone or may not be read."""
    workspace = context.scope.workspace
    try:
        lines = split_lines(workspace.gate.clean(workspace.read(context.locate(relpath)).text))
    except (CallError, DeniedError, UnreadableError):
        return ""
    last = min(last, len(lines))
    return page(context, relpath, lines, first, last, max(room, _LEAST_PASSAGE)) if first <= last else ""


def preview(context: ToolContext, text: str) -> str:
    """`text` if it is small; else it is stored, and this is its first page."""
    room = min(context.room, PREVIEW_TOKENS)
    if tokens.count(text) <= room:
        return text
    lines = split_lines(text)
    return page(context, _store(context, text), lines, 1, len(lines), room)


def stored_lines(context: ToolContext, name: str) -> list[str]:
    if name not in context.stored:
        raise CallError(f"{name} is not stored: a result is kept for one turn; make the first call again")
    return split_lines(context.stored[name])


def _start_of(context: ToolContext, line: str, room: int) -> str:
    start = tokens.head(line, room - _FRAME_TOKENS)
    rest = line[len(start) :]
    name = _store(context, "\n".join(rest[at : at + _WRAP] for at in range(0, len(rest), _WRAP)))
    return f'{start}{tokens.omitted(tokens.count(rest))} read_file(path="{name}") has the rest of this line'


def _store(context: ToolContext, text: str) -> str:
    """Named by content, so that a name from an earlier turn never finds another result."""
    name = STORED + hashlib.sha256(text.encode()).hexdigest()[:8]
    context.stored[name] = text
    return name
