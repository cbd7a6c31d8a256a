"""What the popup offers for a file mention: files at hand, fuzzy matches, a folder's entries, or names in a file."""

import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path

from ampersat import tokens
from ampersat.chat.mentions import write_mention
from ampersat.code.definitions import TYPABLE, dotted, landmarks
from ampersat.context.completion.recent_files import at_hand
from ampersat.context.completion.typed_path import entries, mention_of, unquoted
from ampersat.context.kind import Offer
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
_MOST_FOLDERS = 3
_LINES = re.compile(r"(?::\d|#L?\d)[\dL:-]*\Z|(?<!:):\Z")
_NAME = re.compile(r"(?P<path>.+?)(?:#|::)(?P<name>[^/]*)")


def offers(typed: str, scope: Scope, limit: int) -> list[Offer]:
    """`typed` follows the `@`. Someone who is typing line numbers is offered nothing."""
    path = unquoted(typed)
    if not path:
        return _for_nothing(scope, limit)
    if _LINES.search(path):
        return []
    if (inside := _NAME.fullmatch(path)) and (found := _names(inside["path"], inside["name"], scope, limit)):
        return found
    return [_offer(label, scope) for label in _labels(path, scope, limit)]


def _for_nothing(scope: Scope, limit: int) -> list[Offer]:
    scope.project.paths.start()
    known = at_hand(scope)
    top = [label for label in entries("", scope, limit).starting if label not in known]
    return [_offer(label, scope, known.get(label, "")) for label in [*known, *top][:limit]]


def _labels(path: str, scope: Scope, limit: int) -> list[str]:
    """A folder's label ends with a slash."""
    index = scope.project.paths
    on_disk = entries(path, scope, limit)
    if not on_disk.typed_folder:
        index.wait_briefly(FIRST_BATCH_SECONDS)
    matches = [] if on_disk.outside else index.search(path.replace("\\", "/"), limit)
    if on_disk.typed_folder:
        ordered = [*on_disk.starting, *matches, *on_disk.similar]
    else:
        files = [*_at_hand_matching(path, scope), *matches]
        folders = [f"{label}/" for label in index.search_folders(path, _MOST_FOLDERS) if _begins(label, path)]
        ordered = [*files[:_FILES_BEFORE_FOLDERS], *folders, *files[_FILES_BEFORE_FOLDERS:]]
        ordered += on_disk.starting if not index.ready else ()
    exact = [label for label in (*on_disk.exact, *ordered) if _is_exactly(label, path)]
    by_stem = [label for label in ordered if _is_exactly(stem_and_extension(label)[0], path)]
    return list(dict.fromkeys([*exact, *by_stem, *ordered]))[:limit]


def _at_hand_matching(typed: str, scope: Scope) -> Iterable[str]:
    wanted = letters(typed) if "/" not in typed else ""
    names = ((label, spelled(label.rpartition("/")[2])) for label in (at_hand(scope) if wanted else ()))
    return (label for label, name in names if by_word_starts(wanted, name) is not None)


def _begins(label: str, typed: str) -> bool:
    return f"/{fold(typed)}" in f"/{fold(label)}"[-len(label.rpartition("/")[2]) - len(typed) :]


def _is_exactly(label: str, typed: str) -> bool:
    return f"/{fold(label)}".endswith(f"/{fold(typed)}") and not label.endswith("/")


def _offer(label: str, scope: Scope, why: str = "") -> Offer:
    if label.endswith("/"):
        return Offer(mention_of(label), "folder", "folder")
    return Offer(mention_of(label), ", ".join(filter(None, (why, _rough_cost(label, scope)))), "file")


def _rough_cost(label: str, scope: Scope) -> str:
    """From the size alone. The exact cost comes with the preview, for one item at a time."""
    path, refused = _placed(scope.workspace.gate, scope.workspace.roots, label)
    if refused:
        return "denied"
    try:
        size = len(buffer.text) if (buffer := scope.workspace.editor.at(path)) else os.stat(path).st_size
    except OSError:
        return ""
    if is_opaque(label) or label.endswith((".pdf", ".ipynb")):
        return f"{tokens.brief(size)} bytes"
    return f"~{tokens.brief(round(size * scope.model.scale / _BYTES_PER_TOKEN))} tokens"


@functools.lru_cache(maxsize=4096)
def _placed(gate: Gate, roots: Roots, label: str) -> tuple[Path, bool]:
    path = Path.home() / label[2:] if label.startswith("~/") else Path(os.path.abspath(roots.path(label)))
    return path, gate.refusal(path) is not None


def _names(typed: str, name: str, scope: Scope, limit: int) -> list[Offer]:
    """The definitions or sections of the file that `typed` names, or else matches best."""
    roots = scope.workspace.roots
    paths = locate(typed, scope.project) or [roots.path(label) for label in scope.project.paths.search(typed, 1)]
    try:
        file = scope.workspace.read(paths[0], typed=True) if paths else None
        marks = landmarks(file, scope) if file else ()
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
        text = write_mention(file.label, lines=lines, name=mark.name)
        found.append(Offer(text, f"~{size} tokens  {mark.signature}", "symbol", f"#{mark.name}"))
    return found
