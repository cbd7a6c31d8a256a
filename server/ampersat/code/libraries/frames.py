"""Finds the lines of installed libraries that the frames of a stack trace point at."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from ampersat.errors import DeniedError, UnreadableError
from ampersat.index.symbols.parsed import FUNCTIONS, Definition
from ampersat.libraries.library import SCHEME
from ampersat.project.scope import ProjectScope
from ampersat.workspace.files import File

if TYPE_CHECKING:
    from ampersat.libraries.installed import Installed

_MAX_CHARACTERS = 50_000
_LONGEST_FUNCTION = 40
_AROUND = 8
_FRAME = re.compile(
    r'File "(?P<quoted>[^"\n]{1,500})", line (?P<at>\d{1,7})'
    r"|(?<![^\s(`])(?:file://)?(?P<path>[^\s()`]{1,500}?\.(?:pyi?|[cm]?[jt]sx?|rs|go)):(?P<line>\d{1,7})"
)
# Each gives the `rest` of a `lib:` relpath, also in a trace from another machine or a container.
_LAYOUTS = tuple(
    map(
        re.compile,
        (
            r"(?:.*/)?\.pnpm/[^/]*?[^/]@(?P<version>\d[^/_(]*)[^/]*/node_modules/(?P<rest>.+)",
            r"(?:.*/)?(?:site-packages|dist-packages|node_modules|vendor)/(?P<rest>.+)",
            r".*/registry/src/[^/]+/(?P<name>[^/]+?)-(?P<version>\d+\.\d+\.[^/]+)(?P<rest>/.+)",
            r"(?:.*/pkg/mod/)?(?P<name>[^@/][^@]*)@(?P<version>v\d[^/]*)(?P<rest>/.+)",
        ),
    )
)


@dataclass(frozen=True)
class Frame:
    """A frame in a library's file. `lines` are those of its function, or those around its line if that is long."""

    file: File
    lines: tuple[int, int]


def library_frames(text: str, scope: ProjectScope, limit: int) -> list[Frame]:
    """Returns a text's innermost frames that lie in installed libraries. It needs no index.

    A `lib:` path with a line counts as a frame too. One is left out if the gate refuses its file, or if it seems to be
    from another version than the installed one.
    """
    found = list(_FRAME.finditer(text[-_MAX_CHARACTERS:]))
    # Python prints the innermost frame last, and the others print it first.
    ordered = [each for each in reversed(found) if _is_python(each)] + [each for each in found if not _is_python(each)]
    places = dict.fromkeys((each["quoted"] or each["path"], int(each["at"] or each["line"])) for each in ordered)
    return list(itertools.islice(_frames(places, text, scope), limit)) if places else []


def _is_python(frame: re.Match[str]) -> bool:
    return bool(frame["quoted"]) or frame["path"].endswith(".py")


def _frames(places: Iterable[tuple[str, int]], text: str, scope: ProjectScope) -> Iterator[Frame]:
    installed, shown = scope.workspace.roots.installed(), list[Frame]()
    for path, line in places:
        relpath, is_same_version = _relpath(unquote(path).replace("\\", "/"), installed, scope)
        file = _read(relpath, scope) if installed.at(relpath) else None
        if not file or not 0 < line <= len(file.lines):
            continue
        if any(each.file.relpath == file.relpath and each.lines[0] <= line <= each.lines[1] for each in shown):
            continue
        function = _function_at(file, line, scope)
        signs = filter(None, (function.name if function else "", file.lines[line - 1].strip()))
        if is_same_version or any(re.search(rf"(?<![\w/]){re.escape(sign)}(?![\w/]|\.\w)", text) for sign in signs):
            shown.append(Frame(file, _lines_around(file, line, function)))
            yield shown[-1]


def _relpath(path: str, installed: "Installed", scope: ProjectScope) -> tuple[str, bool]:
    """Returns the `lib:` relpath that a frame's path would have, if any, and whether that settles the version.

    It goes by names alone, since the path may be on any machine.
    """
    if path.startswith(SCHEME):
        return path, True
    if here := installed.relpath(Path(os.path.abspath(scope.project.root / path))):
        return here, True
    if not (layout := next(filter(None, (each.fullmatch(path) for each in _LAYOUTS)), None)):
        return "", False
    parts = layout.groupdict()
    relpath = SCHEME + re.sub("!([a-z])", lambda escaped: escaped[1].upper(), parts.get("name", "")) + parts["rest"]
    if "version" in parts and (found := installed.at(relpath)):
        name = SCHEME + found[0].name
        return f"{name}@{parts['version']}{relpath.removeprefix(name)}", True
    return relpath, False


def _read(relpath: str, scope: ProjectScope) -> File | None:
    try:
        workspace = scope.for_relpath(relpath).workspace
        return workspace.read(workspace.roots.path(relpath))
    except (DeniedError, UnreadableError):
        return None


def _function_at(file: File, line: int, scope: ProjectScope) -> Definition | None:
    definitions = reversed(scope.project.catalog.parser.parsed(file).definitions)
    return next((d for d in definitions if d.kind in FUNCTIONS and d.first <= line <= d.last), None)


def _lines_around(file: File, line: int, function: Definition | None) -> tuple[int, int]:
    first, last = (function.first, function.last) if function else (1, len(file.lines))
    if function and last - first <= _LONGEST_FUNCTION:
        return first, last
    return max(first, line - 2 * _AROUND), min(last, line + _AROUND)
