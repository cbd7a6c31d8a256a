"""The tool that finds a regular expression in the project, as the model would read it: after the gate."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ampersat.errors import DeniedError, UnreadableError
from ampersat.privacy.gate import patterns
from ampersat.tools.pattern import clues, compiled
from ampersat.tools.tool import CallError, Definition, Result, spec
from ampersat.tools.tool_context import Reach
from ampersat.workspace.files import read_regular

if TYPE_CHECKING:
    import regex

MAX_MATCHES = 1000
FILE_SECONDS = 2.0
TOTAL_SECONDS = 20.0
_SHOWN_CHARACTERS = 240


def run(reach: Reach, pattern: str, path: str = ".") -> Result:
    expression, needed = compiled(pattern), clues(pattern)
    labels = _labels(reach, path)
    give_up = time.monotonic() + TOTAL_SECONDS
    found: list[str] = []
    for done, label in enumerate(labels):
        if time.monotonic() > give_up:
            found.append(f"[Out of time after {done} of {len(labels)} files; narrow the path or simplify the pattern]")
            return Result("\n".join(found), is_error=len(found) == 1)
        if not (text := _text(reach, label, needed)):
            continue
        try:
            for number, line in _matches(expression, text):
                if len(found) == MAX_MATCHES:
                    return Result("\n".join([f"[The first {MAX_MATCHES} matches; narrow the pattern or path]", *found]))
                found.append(f"{label}:{number}: {line}")
        except (TimeoutError, MemoryError):
            raise CallError(f"the pattern ran for over {FILE_SECONDS:g} s on {label}; simplify it") from None
    return Result("\n".join(found) or "No matches.")


def _labels(reach: Reach, path: str) -> list[str]:
    scope, roots = reach.scope, reach.scope.workspace.roots
    everywhere = path.strip() in (".", "./", "/")
    is_glob = "*" in path and not os.path.lexists(reach.spelled(path))
    folders = [root.path for root in roots.all] if everywhere or is_glob else [reach.locate(path)]
    if os.path.isfile(folders[0]) or scope.workspace.editor.at(folders[0]):
        scope.workspace.read(folders[0])  # Among many files an unreadable one is skipped; alone it is an error.
        return [roots.label(folders[0])]
    unsaved = [file for folder in folders for file in reach.unsaved_under(folder)]
    if not os.path.isdir(folders[0]) and not unsaved:
        raise reach.missing(path)
    typed = {file for file in reach.typed if roots.holding(file)}
    more = typed | (set(unsaved) - scope.off_limits(unsaved))
    scope.project.paths.wait()
    labels = sorted({*scope.project.paths.files(), *map(roots.label, more)})
    if is_glob:
        return list(filter(patterns([path.removeprefix("./")]).match_file, labels))
    starts = tuple(f"{roots.label(folder)}/".removesuffix("./") for folder in folders)
    return [label for label in labels if label.startswith(starts)]


def _text(reach: Reach, label: str, needed: tuple[str, ...]) -> str:
    """The file after the gate, or nothing if it cannot match or may not be read.

    The gate costs far more than the search, so a file without any clue is skipped first. That look sees secrets,
    so a clue counts only if the gate leaves it standing: else `GUESS|masked` would confirm a guess.
    """
    workspace = reach.scope.workspace
    path = workspace.roots.path(label)
    try:
        if needed and not (needed := _clues_in(reach, path, needed)):
            return ""
        file = workspace.read(path)
    except (DeniedError, UnreadableError):
        return ""
    if file.path in reach.withheld:
        return ""
    if file.path != path and file.path not in reach.typed and reach.scope.off_limits([file.path]):
        return ""
    text = workspace.gate.clean(file.text)
    return text if not needed or any(map(text.lower().__contains__, needed)) else ""


def _clues_in(reach: Reach, path: Path, needed: tuple[str, ...]) -> tuple[str, ...]:
    if buffer := reach.scope.workspace.editor.at(path):
        return tuple(filter(buffer.text.lower().__contains__, needed))
    # Without its NULs, ASCII in UTF-16 or UTF-32 is ASCII.
    data = read_regular(path, "").replace(b"\0", b"").lower()
    return tuple(clue for clue in needed if clue.encode() in data)


def _matches(expression: "regex.Pattern[str]", text: str) -> Iterator[tuple[int, str]]:
    """Each line in which a match starts; of a long one, the part around the match."""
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


TOOL = Definition(
    spec(
        "grep",
        "Find a regular expression in the project, or in a file, folder or glob.",
        {"pattern": str},
        {"path": str},
    ),
    "Looking for",
    run,
)
