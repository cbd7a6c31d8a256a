"""The `grep` tool searches the project for a regular expression. It searches the text after the privacy gate."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ampersat.errors import DeniedError, UnreadableError
from ampersat.gitignore import Patterns
from ampersat.tools.output import Line, ToolOutput, message, quoted
from ampersat.tools.pattern import compiled, required_literals
from ampersat.tools.tool import CallError, Tool, spec
from ampersat.tools.tool_context import ToolContext
from ampersat.workspace.files import read_regular

if TYPE_CHECKING:
    import regex

MAX_MATCHES = 1000
FILE_SECONDS = 2.0
TOTAL_SECONDS = 20.0
_SHOWN_CHARACTERS = 240
_FILES_PER_HOOK = 200


def run(context: ToolContext, pattern: str, path: str = ".") -> ToolOutput:
    expression, needed = compiled(pattern), required_literals(pattern)
    context = context.for_path(path)
    relpaths = _relpaths(context, path)
    give_up = time.monotonic() + TOTAL_SECONDS
    found: list[Line] = []
    for done, (relpath, text) in enumerate(_texts(context, relpaths, needed)):
        if time.monotonic() > give_up:
            note = f"[Out of time after {done} of {len(relpaths)} files; narrow the path or simplify the pattern]"
            return ToolOutput((*found, Line(note)), is_error=not found)
        try:
            for number, line in _matches(expression, text):
                if len(found) == MAX_MATCHES:
                    return ToolOutput((Line(f"[The first {MAX_MATCHES} matches; narrow the pattern or path]"), *found))
                found.append(quoted(relpath, number, f"{relpath}:{number}: ", line))
        except (TimeoutError, MemoryError):
            cause = f"the pattern ran for over {FILE_SECONDS:g} s on {relpath}; simplify it"
            raise CallError(cause, (relpath,)) from None
    return ToolOutput(tuple(found)) if found else message("No matches.")


def _relpaths(context: ToolContext, path: str) -> list[str]:
    """Returns the files to search for `path`, which is a file, a folder or a glob."""
    scope, roots = context.scope, context.scope.workspace.roots
    everywhere = path.strip() in (".", "./", "/")
    is_glob = "*" in path and not os.path.lexists(context.absolute(path))
    folders = [root.path for root in roots.all] if everywhere or is_glob else [context.locate(path)]
    if os.path.isfile(folders[0]) or scope.workspace.editor.at(folders[0]):
        scope.workspace.read(folders[0])  # Among many files an unreadable one is skipped; alone it is an error.
        return [roots.relpath(folders[0])]
    unsaved = [file for folder in folders for file in context.unsaved_under(folder)]
    if not os.path.isdir(folders[0]) and not unsaved:
        raise context.missing(path)
    typed = {file for file in context.typed if roots.holding(file)}
    more = typed | (set(unsaved) - scope.off_limits(unsaved))
    scope.project.paths.wait()
    relpaths = sorted({*scope.project.paths.files(), *map(roots.relpath, more)})
    if is_glob:
        return list(filter(Patterns([path.removeprefix("./")]).matches, relpaths))
    starts = tuple(f"{roots.relpath(folder)}/".removesuffix("./") for folder in folders)
    return [relpath for relpath in relpaths if relpath.startswith(starts)]


def _texts(context: ToolContext, relpaths: list[str], needed: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Yields each file with its text after the gate, or with "" if it cannot match or may not be read.

    The gate costs far more than the search, so a file that has none of the `needed` literals is skipped first. That
    check sees secrets, so a literal counts only if it is still there after the gate. Otherwise the pattern
    `GUESS|masked` would confirm a guess at a secret.
    """
    for at in range(0, len(relpaths), _FILES_PER_HOOK):
        batch = {relpath: _read(context, relpath, needed) for relpath in relpaths[at : at + _FILES_PER_HOOK]}
        texts = context.scope.gate.clean([text for text, _ in batch.values()])
        for (relpath, (_, found)), text in zip(batch.items(), texts, strict=True):
            yield relpath, text if not found or any(map(text.lower().__contains__, found)) else ""


def _read(context: ToolContext, relpath: str, needed: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    """Returns a file's masked text, and those of the `needed` literals that it had before it was masked."""
    workspace = context.scope.workspace
    path = workspace.roots.path(relpath)
    try:
        if needed and not (needed := _literals_in(context, path, needed)):
            return "", ()
        file = workspace.read(path)
    except (DeniedError, UnreadableError):
        return "", ()
    if file.path in context.withheld:
        return "", ()
    if file.path != path and file.path not in context.typed and context.scope.off_limits([file.path]):
        return "", ()
    return file.text, needed


def _literals_in(context: ToolContext, path: Path, needed: tuple[str, ...]) -> tuple[str, ...]:
    if buffer := context.scope.workspace.editor.at(path):
        return tuple(filter(buffer.text.lower().__contains__, needed))
    # Dropping NUL bytes lets the literals be found in UTF-16 and UTF-32 files too.
    data = read_regular(path, "").replace(b"\0", b"").lower()
    return tuple(literal for literal in needed if literal.encode() in data)


def _matches(expression: "regex.Pattern[str]", text: str) -> Iterator[tuple[int, str]]:
    """Yields the number and text of each line in which a match starts. A long line is cut to the part around it."""
    give_up = time.monotonic() + FILE_SECONDS
    number, counted, at = 1, 0, 0
    while at < len(text):
        match = expression.search(text, at, concurrent=True, timeout=max(give_up - time.monotonic(), 0.05))
        if not match or (match.start() == len(text) and text.endswith("\n")):
            return
        start = text.rfind("\n", 0, match.start()) + 1
        end = text.find("\n", match.start())
        end = len(text) if end < 0 else end
        number += text.count("\n", counted, start)
        counted, at = start, end + 1
        left = max(start, min(match.start() - _SHOWN_CHARACTERS // 4, end - _SHOWN_CHARACTERS))
        right = min(end, left + _SHOWN_CHARACTERS)
        yield number, "…" * (left > start) + text[left:right] + "…" * (right < end)


TOOL = Tool(
    spec(
        "grep",
        "Find a regular expression in the project, or in a file, folder, glob or lib:NAME/.",
        {"pattern": str},
        {"path": str},
    ),
    "Looking for",
    run,
)
