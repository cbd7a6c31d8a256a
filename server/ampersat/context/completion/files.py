"""What the popup offers for a file mention: files at hand, fuzzy matches, a folder's entries, or names in a file."""

import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path

from ampersat import tokens
from ampersat.chat.mentions import write_mention
from ampersat.code.definitions import TYPABLE, dotted, outline_of
from ampersat.context.completion.recent_files import recent_files
from ampersat.context.completion.typed_path import entries, mention_of, unquoted
from ampersat.context.kind import Completion
from ampersat.errors import AmpersatError
from ampersat.index.fuzzy.costs import by_word_starts, is_opaque, spelled
from ampersat.index.fuzzy.matcher import Matcher
from ampersat.index.fuzzy.words import fold, letters, stem_and_extension
from ampersat.privacy.gate import Gate
from ampersat.project.locate import locate
from ampersat.project.scope import Scope
from ampersat.workspace.roots import Roots

FIRST_BATCH_SECONDS = 0.2
_BYTES_PER_TOKEN = 4
_FILES_BEFORE_FOLDERS = 5
_MAX_FOLDERS = 3
_LINES = re.compile(r"(?::\d|#L?\d)[\dL:-]*\Z|(?<!:):\Z")
_NAME = re.compile(r"(?P<path>.+?)(?:#|::)(?P<name>[^/]*)")


def complete_file(typed: str, scope: Scope, limit: int) -> list[Completion]:
    """`typed` follows the `@`. Someone who is typing line numbers is offered nothing."""
    path = unquoted(typed)
    if not path:
        return _for_nothing(scope, limit)
    if _LINES.search(path):
        return []
    if (inside := _NAME.fullmatch(path)) and (found := _names(inside["path"], inside["name"], scope, limit)):
        return found
    return [_completion(relpath, scope) for relpath in _relpaths(path, scope, limit)]


def _for_nothing(scope: Scope, limit: int) -> list[Completion]:
    scope.project.paths.start()
    known = recent_files(scope)
    top = [relpath for relpath in entries("", scope, limit).starting if relpath not in known]
    return [_completion(relpath, scope, known.get(relpath, "")) for relpath in [*known, *top][:limit]]


def _relpaths(path: str, scope: Scope, limit: int) -> list[str]:
    """A folder's relpath ends with a slash."""
    index = scope.project.paths
    on_disk = entries(path, scope, limit)
    if not on_disk.typed_folder:
        index.wait_briefly(FIRST_BATCH_SECONDS)
    matches = [] if on_disk.outside else index.search(path.replace("\\", "/"), limit)
    if on_disk.typed_folder:
        ordered = [*on_disk.starting, *matches, *on_disk.similar]
    else:
        files = [*_recent_matching(path, scope), *matches]
        folders = [f"{relpath}/" for relpath in index.search_folders(path, _MAX_FOLDERS) if _begins(relpath, path)]
        ordered = [*files[:_FILES_BEFORE_FOLDERS], *folders, *files[_FILES_BEFORE_FOLDERS:]]
        ordered += on_disk.starting if not index.ready else ()
    exact = [relpath for relpath in (*on_disk.exact, *ordered) if _is_exactly(relpath, path)]
    by_stem = [relpath for relpath in ordered if _is_exactly(stem_and_extension(relpath)[0], path)]
    return list(dict.fromkeys([*exact, *by_stem, *ordered]))[:limit]


def _recent_matching(typed: str, scope: Scope) -> Iterable[str]:
    wanted = letters(typed) if "/" not in typed else ""
    names = ((relpath, spelled(relpath.rpartition("/")[2])) for relpath in (recent_files(scope) if wanted else ()))
    return (relpath for relpath, name in names if by_word_starts(wanted, name) is not None)


def _begins(relpath: str, typed: str) -> bool:
    return f"/{fold(typed)}" in f"/{fold(relpath)}"[-len(relpath.rpartition("/")[2]) - len(typed) :]


def _is_exactly(relpath: str, typed: str) -> bool:
    return f"/{fold(relpath)}".endswith(f"/{fold(typed)}") and not relpath.endswith("/")


def _completion(relpath: str, scope: Scope, why: str = "") -> Completion:
    if relpath.endswith("/"):
        return Completion(mention_of(relpath), "folder", "folder")
    return Completion(mention_of(relpath), ", ".join(filter(None, (why, _rough_cost(relpath, scope)))), "file")


def _rough_cost(relpath: str, scope: Scope) -> str:
    """From the size alone. The exact cost comes with the preview, for one item at a time."""
    path, refused = _placed(scope.workspace.gate, scope.workspace.roots, relpath)
    if refused:
        return "denied"
    try:
        size = len(buffer.text) if (buffer := scope.workspace.editor.at(path)) else os.stat(path).st_size
    except OSError:
        return ""
    if is_opaque(relpath) or relpath.endswith((".pdf", ".ipynb")):
        return f"{tokens.brief(size)} bytes"
    return f"~{tokens.brief(round(size * scope.model.scale / _BYTES_PER_TOKEN))} tokens"


@functools.lru_cache(maxsize=4096)
def _placed(gate: Gate, roots: Roots, relpath: str) -> tuple[Path, bool]:
    path = Path.home() / relpath[2:] if relpath.startswith("~/") else Path(os.path.abspath(roots.path(relpath)))
    return path, gate.refusal(path) is not None


def _names(typed: str, name: str, scope: Scope, limit: int) -> list[Completion]:
    """The definitions or sections of the file that `typed` names, or else matches best."""
    roots = scope.workspace.roots
    paths = locate(typed, scope.project) or [roots.path(relpath) for relpath in scope.project.paths.search(typed, 1)]
    try:
        file = scope.workspace.read(paths[0], typed=True) if paths else None
        marks = outline_of(file, scope) if file else ()
    except AmpersatError:
        return []
    if not file:
        return []
    by_name = {mark.name: mark for mark in reversed(marks)}
    chosen = Matcher(by_name, ".").search(dotted(name), limit) if name else [*dict.fromkeys(m.name for m in marks)]
    found = []
    for mark in map(by_name.__getitem__, chosen[:limit]):
        lines = (
            None
            if TYPABLE.fullmatch(mark.name) and not re.fullmatch(r"L?\d[\dL-]*", mark.name)
            else (mark.first, mark.last)
        )
        size = tokens.brief(round(len(file.between(mark.first, mark.last)) * scope.model.scale / _BYTES_PER_TOKEN))
        text = write_mention(file.relpath, lines=lines, name=mark.name)
        found.append(Completion(text, f"~{size} tokens  {mark.signature}", "symbol", f"#{mark.name}"))
    return found
