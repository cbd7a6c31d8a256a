"""Completes a path from the disk, as a shell does. It needs no index, so it also works in ignored folders."""

import itertools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rapidfuzz.distance import LCSseq

from ampersat.chat.mentions import write_mention
from ampersat.index.fuzzy.matcher import Matcher
from ampersat.index.fuzzy.words import fold, letters
from ampersat.project.locate import locate
from ampersat.project.scope import Scope
from ampersat.workspace.roots import real

MAX_ENTRIES = 20_000
_MAX_MATCHED = 300
_QUOTED = re.compile(r'"((?:[^"]|"")*)"?(.*)|“([^”]*)”?(.*)')


@dataclass(frozen=True)
class Entries:
    """The entries of a folder that match a typed name, as relpaths. A folder's relpath ends with a slash.

    They are grouped by how they match. `typed_folder` means that the text began with a folder that exists, and
    `outside` that this folder is outside the project.
    """

    exact: tuple[str, ...] = ()
    starting: tuple[str, ...] = ()
    similar: tuple[str, ...] = ()
    typed_folder: bool = False
    outside: bool = False


def unquoted(typed: str) -> str:
    """Returns a typed path without its quotes, which may be unclosed or have more text after them."""
    found = _QUOTED.fullmatch(typed)
    return "".join(found.groups(default="")).replace('""', '"') if found else typed


def mention_of(relpath: str, sigil: str = "") -> str:
    """Writes the mention for a completed path. Here a leading `~/` means the home folder, since the user typed it."""
    mention = write_mention(relpath, sigil=sigil)
    return mention.replace("./~/", "~/", 1) if relpath.startswith("~/") else mention


def entries(typed: str, scope: Scope, limit: int, *, only_folders: bool = False) -> Entries:
    """Lists the folder that `typed` names up to its last slash, and matches the entries against the rest of `typed`."""
    at = max(typed.rfind("/"), typed.rfind("\\")) + 1
    folder, name = typed[:at], fold(typed[at:])
    roots = scope.workspace.roots
    if not folder and name and scope.project.paths.ready:
        return Entries(tuple(roots.relpath(path) for path in locate(typed, scope.project) if not os.path.isdir(path)))
    paths = [p for p in locate(folder, scope.project) if os.path.isdir(p)] if folder else [r.path for r in roots.all]
    listed: list[tuple[str, str, bool]] = []
    for path in paths:
        prefix = roots.relpath(path / "_")[:-1] if roots.holding(path) else folder.replace("\\", "/")
        # With no folder typed, the index is used if it can be, which hides the files that git ignores.
        known = None if folder else scope.project.paths.children(prefix)
        found = _listed(known, prefix) if known else _on_disk(path)
        found = [entry for entry in found if roots.holding(real(path) / entry[0])] if roots.library else found
        listed += [(other, prefix + other + "/" * is_folder, is_folder) for other, is_folder in found]
    listed = [entry for entry in listed if entry[2]] if only_folders else listed
    if not name.startswith("."):
        listed = [entry for entry in listed if entry[0] != ".git" and (name or entry[0][0] != "." or folder)]
    starting = [entry for entry in listed if fold(entry[0]).startswith(name)]
    starting.sort(key=lambda entry: (entry[0][0] == ".", entry[2], len(entry[0]) if name else 0, entry[0].lower()))
    return Entries(
        tuple(relpath for other, relpath, is_folder in starting if not is_folder and len(other) == len(name)),
        tuple(relpath for _, relpath, _ in starting[:limit]),
        _similar(name, listed, limit) if folder and name and len(starting) < limit else (),
        typed_folder=bool(folder and paths),
        outside=bool(paths) and not any(map(roots.holding, paths)),
    )


def _listed(children: tuple[Sequence[str], Sequence[str]], prefix: str) -> list[tuple[str, bool]]:
    relpaths = itertools.islice(itertools.chain(*children), MAX_ENTRIES)
    return [(relpath[len(prefix) :].rstrip("/"), relpath.endswith("/")) for relpath in relpaths]


def _on_disk(folder: Path) -> list[tuple[str, bool]]:
    try:
        with os.scandir(folder) as found:
            some = itertools.islice(found, MAX_ENTRIES)
            return [(entry.name, os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()) for entry in some]
    except OSError:
        return []


def _similar(name: str, listed: list[tuple[str, str, bool]], limit: int) -> tuple[str, ...]:
    wanted = letters(name)
    close = (entry for entry in listed if LCSseq.similarity(wanted, fold(entry[0])) >= len(wanted) - (len(wanted) > 3))
    relpaths = {other: relpath for other, relpath, _ in itertools.islice(close, _MAX_MATCHED)}
    return tuple(relpaths[other] for other in Matcher(relpaths).search(name, limit))
