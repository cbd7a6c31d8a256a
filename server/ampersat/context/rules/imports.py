"""Finds the `@path` imports in an instruction file. Only the disk tells one from prose, such as `@scope/package`."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ampersat.chat.body import Body
from ampersat.chat.mentions import Mention, spellings
from ampersat.notice import Span

MAX_IMPORTS = 200
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_ESCAPED_SPACES = re.compile(r"@((?:\S+\\ )+\S*[^\s.,;:])")
_NAMES_A_FILE = re.compile(r"\A(?:\.\.?|~)/|\.(?:mdc?|markdown|txt|rst)\Z", re.IGNORECASE)


@dataclass(frozen=True)
class Import:
    """One `@path` at `span` of a text. `path` is absolute, and need not exist or be inside the project."""

    typed: str
    path: Path
    span: Span


def imports_in(text: str, folders: Sequence[Path], top: Path) -> Iterator[Import]:
    """Yields the imports outside code and comments. Each is relative to the first of `folders` that has it."""
    if "@" not in text:
        return
    body = Body(text)
    comments = [found.span() for found in _COMMENT.finditer(text) if not body.in_code(found.start())]
    end = 0
    for mention in [mention for mention in body.mentions if not mention.sigil][:MAX_IMPORTS]:
        is_hidden = mention.start < end or any(start <= mention.start < stop for start, stop in comments)
        if not is_hidden and (found := _import_at(mention, text, folders, top)):
            end = found.span[1]
            yield found


def _import_at(mention: Mention, text: str, folders: Sequence[Path], top: Path) -> Import | None:
    targets = [(place.length, place.target) for place in mention.places()]
    if spaced := _ESCAPED_SPACES.match(text, mention.start):
        targets.insert(0, (len(spaced[0]), spaced[1].replace("\\ ", " ")))

    def at(length: int, path: Path) -> Import:
        return Import(text[mention.start : mention.start + length], path, (mention.start, mention.start + length))

    for length, target in targets:
        for path in (_joined(folder, spelling) for spelling in spellings(target) for folder in folders):
            # Nothing outside the project is looked at: on Windows, that alone logs in to a network path's host.
            if path.is_relative_to(top) and os.path.lexists(path) and not os.path.isdir(path):
                return at(length, path)
    likeliest = mention.likeliest
    path = _joined(folders[0], likeliest.target)
    is_folder = path.is_relative_to(top) and os.path.isdir(path)
    is_name = _NAMES_A_FILE.search(likeliest.target) and "\0" not in likeliest.target
    return at(likeliest.length, path) if is_name and not is_folder else None


def _joined(folder: Path, target: str) -> Path:
    return Path(os.path.normpath(Path.home() / target[2:] if target.startswith("~/") else folder / target))
