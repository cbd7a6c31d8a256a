"""Completes file mentions with recent files, fuzzy matches, a folder's entries, or the names defined in a file."""

import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path

from ampersat import tokens
from ampersat.chat.mentions import write_mention
from ampersat.code.definitions import TYPABLE, dotted, outline_of
from ampersat.context.completion.libraries import LIBRARIES, complete_library
from ampersat.context.completion.recent_files import recent_files
from ampersat.context.completion.typed_path import entries, mention_of, unquoted
from ampersat.context.kind import Completion
from ampersat.errors import AmpersatError
from ampersat.index.fuzzy.costs import by_word_starts, is_rarely_wanted, split_name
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
    """Returns the completions for `typed`, the text after `@`. There are none while line numbers are being typed."""
    path = unquoted(typed)
    if not path:
        return _default_files(scope, limit)
    if (libraries := complete_library(path, scope, limit)) is not None:
        return libraries
    if _LINES.search(path):
        return []
    scope = scope.for_relpath(re.split("#|::", path)[0])
    if (inside := _NAME.fullmatch(path)) and (found := _names(inside["path"], inside["name"], scope, limit)):
        return found
    found = [_completion(relpath, scope) for relpath in _relpaths(path, scope, limit)]
    return [*found[: limit - 1], LIBRARIES] if path in ("lib", "li") else found


def _default_files(scope: Scope, limit: int) -> list[Completion]:
    """Offers recent files and then the project's top-level entries, for when nothing is typed yet."""
    scope.project.paths.start()
    known = recent_files(scope)
    top = [relpath for relpath in entries("", scope, limit).starting if relpath not in known]
    return [_completion(relpath, scope, known.get(relpath, "")) for relpath in [*known, *top][:limit]]


def _relpaths(path: str, scope: Scope, limit: int) -> list[str]:
    """Returns the files and folders that match a typed path, best first. A folder's relpath ends with a slash."""
    index = scope.project.paths
    on_disk = entries(path, scope, limit)
    if not on_disk.typed_folder:
        index.wait_briefly(FIRST_BATCH_SECONDS)
    query = path.replace("\\", "/")
    if library := scope.workspace.roots.library:
        index.start()
        query = query.removeprefix(library.prefix)
    matches = [] if on_disk.outside else index.search(query, limit)
    if on_disk.typed_folder:
        ordered = [*on_disk.starting, *matches, *on_disk.similar]
    else:
        files = [*_recent_matching(path, scope), *matches]
        folders = [
            f"{relpath}/" for relpath in index.search_folders(path, _MAX_FOLDERS) if _name_starts_with(relpath, path)
        ]
        ordered = [*files[:_FILES_BEFORE_FOLDERS], *folders, *files[_FILES_BEFORE_FOLDERS:]]
        ordered += on_disk.starting if not index.ready else ()
    exact = [relpath for relpath in (*on_disk.exact, *ordered) if _is_exactly(relpath, path)]
    by_stem = [relpath for relpath in ordered if _is_exactly(stem_and_extension(relpath)[0], path)]
    return list(dict.fromkeys([*exact, *by_stem, *ordered]))[:limit]


def _recent_matching(typed: str, scope: Scope) -> Iterable[str]:
    wanted = letters(typed) if "/" not in typed else ""
    names = ((relpath, split_name(relpath.rpartition("/")[2])) for relpath in (recent_files(scope) if wanted else ()))
    return (relpath for relpath, name in names if by_word_starts(wanted, name) is not None)


def _name_starts_with(relpath: str, typed: str) -> bool:
    return f"/{fold(typed)}" in f"/{fold(relpath)}"[-len(relpath.rpartition("/")[2]) - len(typed) :]


def _is_exactly(relpath: str, typed: str) -> bool:
    return f"/{fold(relpath)}".endswith(f"/{fold(typed)}") and not relpath.endswith("/")


def _completion(relpath: str, scope: Scope, why: str = "") -> Completion:
    if relpath.endswith("/"):
        return Completion(mention_of(relpath), "folder", "folder")
    return Completion(mention_of(relpath), ", ".join(filter(None, (why, _rough_cost(relpath, scope)))), "file")


def _rough_cost(relpath: str, scope: Scope) -> str:
    """Estimates a file's tokens from its size alone. The exact cost comes with the preview, for one item at a time."""
    path, refused = _path_and_denial(scope.workspace.gate, scope.workspace.roots, relpath)
    if refused:
        return "denied"
    try:
        size = len(buffer.text) if (buffer := scope.workspace.editor.at(path)) else os.stat(path).st_size
    except OSError:
        return ""
    if is_rarely_wanted(relpath) or relpath.endswith((".pdf", ".ipynb", ".docx", ".xlsx", ".xlsm", ".xls")):
        return f"{tokens.brief(size)} bytes"
    return f"~{tokens.brief(round(size * scope.model.scale / _BYTES_PER_TOKEN))} tokens"


@functools.lru_cache(maxsize=4096)
def _path_and_denial(gate: Gate, roots: Roots, relpath: str) -> tuple[Path, bool]:
    path = Path.home() / relpath[2:] if relpath.startswith("~/") else Path(os.path.abspath(roots.path(relpath)))
    return path, gate.refusal(path) is not None


def _names(typed: str, name: str, scope: Scope, limit: int) -> list[Completion]:
    """Offers the definitions or sections that match `name`, in the file that `typed` names or else matches best."""
    roots = scope.workspace.roots
    paths = locate(typed, scope.project) or [roots.path(relpath) for relpath in scope.project.paths.search(typed, 1)]
    try:
        file = scope.workspace.read(paths[0], typed=True) if paths else None
        outline = outline_of(file, scope) if file else ()
    except AmpersatError:
        return []
    if not file:
        return []
    by_name = {entry.name: entry for entry in reversed(outline)}
    chosen = (
        Matcher(by_name, ".").search(dotted(name), limit) if name else [*dict.fromkeys(each.name for each in outline)]
    )
    found = []
    for entry in map(by_name.__getitem__, chosen[:limit]):
        lines = (
            None
            if TYPABLE.fullmatch(entry.name) and not re.fullmatch(r"L?\d[\dL-]*", entry.name)
            else (entry.first, entry.last)
        )
        size = tokens.brief(round(len(file.between(entry.first, entry.last)) * scope.model.scale / _BYTES_PER_TOKEN))
        text = write_mention(file.relpath, lines=lines, name=entry.name)
        found.append(Completion(text, f"~{size} tokens  {entry.signature}", "symbol", f"#{entry.name}"))
    return found
