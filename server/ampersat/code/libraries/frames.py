"""Finds the lines of installed libraries that the frames of a stack trace point at."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from ampersat.errors import DeniedError, UnreadableError
from ampersat.libraries.installed import Installed
from ampersat.libraries.library import SCHEME
from ampersat.project.scope import ProjectScope
from ampersat.workspace.files import File

_MAX_CHARACTERS = 50_000
_LONGEST_FUNCTION = 60
_AROUND = 12
_FRAME = re.compile(
    r'File "(?P<quoted>[^"\n]{1,500})", line (?P<at>\d{1,7})'
    r"|(?<![^\s(])(?:file://)?(?P<path>[^\s()]{1,500}?\.(?:pyi?|[cm]?[jt]sx?|rs|go)):(?P<line>\d{1,7})"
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
    """A frame at `line` of a library's file. `lines` are those of its function, or around the line if that is long."""

    file: File
    line: int
    lines: tuple[int, int]


def library_frames(text: str, scope: ProjectScope, limit: int) -> list[Frame]:
    """Returns a text's innermost frames that lie in installed libraries. It needs no index.

    A frame is left out if the gate refuses its file, or if its path names another version than the installed one.
    """
    found = list(_FRAME.finditer(text[-_MAX_CHARACTERS:]))
    # Python prints the innermost frame last, and the others print it first.
    ordered = [each for each in reversed(found) if _is_python(each)] + [each for each in found if not _is_python(each)]
    places = dict.fromkeys((each["quoted"] or each["path"], int(each["at"] or each["line"])) for each in ordered)
    return list(itertools.islice(_frames(list(places), scope), limit))


def _is_python(frame: re.Match[str]) -> bool:
    return bool(frame["quoted"]) or frame["path"].endswith(".py")


def _frames(places: list[tuple[str, int]], scope: ProjectScope) -> Iterator[Frame]:
    installed, shown = scope.workspace.roots.installed() if places else None, list[Frame]()
    for path, line in places:
        if not (relpath := installed and _relpath(unquote(path).replace("\\", "/"), installed, scope)):
            continue
        with contextlib.suppress(DeniedError, UnreadableError):
            workspace = scope.for_relpath(relpath).workspace
            file = workspace.read(workspace.roots.path(relpath))
            is_new = not any(f.file.relpath == file.relpath and f.lines[0] <= line <= f.lines[1] for f in shown)
            if is_new and 0 < line <= len(file.lines):
                shown.append(Frame(file, line, _lines_around(file, line, scope)))
                yield shown[-1]


def _relpath(path: str, installed: Installed, scope: ProjectScope) -> str | None:
    """Returns the `lib:` relpath of a frame's path. It goes by names alone, since the path may be on any machine."""
    if here := installed.holding(Path(os.path.abspath(scope.project.root / path))):
        return here[1]
    if not (layout := next(filter(None, (each.fullmatch(path) for each in _LAYOUTS)), None)):
        return None
    parts = layout.groupdict()
    relpath = SCHEME + re.sub("!([a-z])", lambda escaped: escaped[1].upper(), parts.get("name", "")) + parts["rest"]
    if (found := installed.at(relpath)) and "version" in parts:
        name = SCHEME + found[0].name
        relpath = f"{name}@{parts['version']}{relpath.removeprefix(name)}"
    return relpath if installed.at(relpath) else None


def _lines_around(file: File, line: int, scope: ProjectScope) -> tuple[int, int]:
    definitions = scope.project.catalog.parsed(file).definitions
    around = [d for d in definitions if d.kind in ("function", "method") and d.first <= line <= d.last]
    first, last = (around[-1].first, around[-1].last) if around else (1, len(file.lines))
    if around and last - first <= _LONGEST_FUNCTION:
        return first, last
    return max(first, line - 2 * _AROUND), min(last, line + _AROUND)
