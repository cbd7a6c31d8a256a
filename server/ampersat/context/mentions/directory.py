"""Reads `@:folder/`: a listing of the folder's files and subfolders, without their contents."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ampersat.chat.mentions import Candidate, Mention, write_mention
from ampersat.context.attachment import Attachment
from ampersat.context.completion.files import FIRST_BATCH_SECONDS
from ampersat.context.completion.libraries import complete_library
from ampersat.context.completion.typed_path import entries, mention_of, unquoted
from ampersat.context.kind import Completion, Kind, Reading, unresolved
from ampersat.errors import AmpersatError, DeniedError, UnreadableError
from ampersat.index.paths.tree import Tree
from ampersat.libraries.library import SCHEME
from ampersat.notice import Fix, Notice
from ampersat.project.locate import locate
from ampersat.project.scope import Scope
from ampersat.wording import counted
from ampersat.workspace.roots import LibraryRoots, Roots

MAX_ENTRIES = 500
_MAX_IN_A_SUBFOLDER = 60
_SUGGESTIONS = 3


def read(mention: Mention, scope: Scope) -> Reading:
    """Lists the folder that a mention names. A name with several matches, or none, gets a notice with quick fixes."""
    scope = scope.for_relpath(mention.likeliest.target)
    for candidate in _candidates(mention):
        found = [path for path in locate(candidate.target, scope.project) if os.path.isdir(path)]
        if len(found) > 1:
            relpaths = [_relpath(path, scope) for path in found]
            message = f"{candidate.target} could be {', '.join(relpaths)}; choose one"
            return unresolved(candidate.length, message, *map(_fix, relpaths))
        if found:
            try:
                return _listing(candidate.length, found[0], scope)
            except AmpersatError as error:
                return Reading.failed(candidate.length, error)
    return _missing(mention.likeliest, scope)


def complete(typed: str, scope: Scope, limit: int) -> list[Completion]:
    """Offers folders: those on disk that start with what was typed, then fuzzy matches."""
    path = unquoted(typed).replace("\\", "/")
    if (libraries := complete_library(path, scope, limit, ":")) is not None:
        return libraries
    scope = scope.for_relpath(path)
    index = scope.project.paths
    index.wait_briefly(FIRST_BATCH_SECONDS)
    on_disk = entries(path, scope, limit, only_folders=True)
    whole = [path] if on_disk.typed_folder and path.endswith("/") else []
    if not path:
        whole = [root.prefix or "./" for root in scope.workspace.roots.all]
    matches = [] if on_disk.outside else [f"{relpath}/" for relpath in index.search_folders(path.rstrip("/"), limit)]
    relpaths = dict.fromkeys([*whole, *on_disk.starting, *matches, *on_disk.similar])
    return [Completion(mention_of(relpath, ":"), _size(relpath, scope), "folder") for relpath in list(relpaths)[:limit]]


def _candidates(mention: Mention) -> Iterator[Candidate]:
    """Drops unquoted candidates that end in a full stop. In `@:src/.` it ends the sentence, though `src/.` exists."""
    return (c for c in mention.candidates() if mention.quoted or not c.target.endswith("."))


def _size(relpath: str, scope: Scope) -> str:
    children = scope.project.paths.children("" if relpath == "./" else relpath)
    return _counted(len(children[1]), len(children[0])) if children else ""


def _counted(files: int, folders: int) -> str:
    counts = [counted(n, noun) for n, noun in ((files, "file"), (folders, "folder")) if n]
    return ", ".join(counts) or "empty"


def _relpath(folder: Path, scope: Scope) -> str:
    """Returns a folder's relpath with a slash at its end, or `./` for the root."""
    return scope.workspace.roots.relpath(folder / "_")[:-1] or "./"


def _fix(relpath: str) -> Fix:
    mention = write_mention(relpath, sigil=":")
    return Fix(f"Change to {mention}", mention)


def _missing(candidate: Candidate, scope: Scope) -> Reading:
    if files := locate(candidate.target, scope.project):
        mention = write_mention(scope.workspace.roots.relpath(files[0]))
        message = f"{candidate.target} is a file; {mention} sends it"
        return unresolved(candidate.length, message, Fix(f"Change to {mention}", mention))
    roots = scope.workspace.roots
    if candidate.target.startswith(SCHEME) and not roots.library:
        return unresolved(candidate.length, roots.installed().why_missing(candidate.target))
    if scope.mode.waits_for_index:
        scope.project.paths.wait()
    near = [f"{relpath}/" for relpath in scope.project.paths.search_folders(candidate.target.rstrip("/"), _SUGGESTIONS)]
    advice = f"did you mean {near[0]}?" if near else "it is sent as plain text"
    return unresolved(
        candidate.length, f"{candidate.target} is not a folder in {roots.title}; {advice}", *map(_fix, near)
    )


def _listing(length: int, typed: Path, scope: Scope) -> Reading:
    folder, relpath = scope.workspace.admit(typed, typed=True), _relpath(typed, scope)
    # A pattern such as `.ssh/` matches only what is inside the folder.
    if reason := next(filter(None, (scope.workspace.gate.refusal(path / "_") for path in (typed, folder))), None):
        raise DeniedError(f"{relpath} is not listed: {reason}")
    if not os.access(folder, os.R_OK):
        raise UnreadableError(f"{relpath} cannot be read; check its permissions")
    shown, left_out, denied = _explore(folder, scope)
    text = "".join(_lines("", shown, left_out, 0)) or "(empty)\n"
    notices = []
    if left_out:
        message = f"{relpath} is too large to list in full; mention a folder in it to see the rest"
        notices.append(Notice("cut", message, "info"))
    if denied:
        notices.append(Notice("denied", f"the listing of {relpath} leaves out {denied} denied", "info"))
    listed = (folder / _inside(each) for entries in shown.values() for each in entries)
    names = tuple(map(scope.workspace.roots.relpath, listed))
    library = scope.workspace.roots.library
    attributes = (("path", relpath), ("library", library.title)) if library else (("path", relpath),)
    attachment = Attachment("directory", relpath, text, attributes, names=names)
    return Reading(length, attachments=(attachment,), notices=tuple(notices), about="Names only, without contents.")


def _explore(folder: Path, scope: Scope) -> tuple[dict[str, list[str]], dict[str, str], int]:
    """Walks a folder breadth first, until the listing is full.

    Returns the entries shown for each subfolder, a description of those left out of each, and how many entries the gate
    refused.
    """
    library = scope.workspace.roots.library
    tree = Tree(LibraryRoots(replace(library, folder=folder), prefix="") if library else Roots([folder]))
    shown: dict[str, list[str]] = {}
    left_out: dict[str, str] = {}
    wanted, room, denied = {""}, MAX_ENTRIES, 0
    for _ in tree.list_all():
        prefix = next(reversed(tree.folders))
        if prefix in wanted:
            wanted.remove(prefix)
            relpaths = [*tree.folders[prefix].folders, *tree.folders[prefix].files]
            most = min(room, _MAX_IN_A_SUBFOLDER) if prefix else room
            head, rest = relpaths[:most], relpaths[most:]
            refusal = scope.workspace.gate.refusal
            shown[prefix] = [each for each in head if not refusal(folder / _inside(each))]
            denied, room = denied + len(head) - len(shown[prefix]), room - len(head)
            wanted.update(each for each in shown[prefix] if each.endswith("/"))
            if rest:
                folders = sum(each.endswith("/") for each in rest)
                left_out[prefix] = _counted(len(rest) - folders, folders)
        if not wanted:
            break
    return shown, left_out, denied


def _inside(entry: str) -> str:
    """Returns the path by which the gate judges an entry: for a folder, that of a made-up file in it."""
    return entry + "_" * entry.endswith("/")


def _lines(prefix: str, shown: Mapping[str, list[str]], left_out: Mapping[str, str], depth: int) -> Iterator[str]:
    for relpath in shown.get(prefix, ()):
        name = relpath[len(prefix) :].replace("\n", "\\n").replace("\r", "\\r")
        yield f"{'  ' * depth}{name}\n"
        yield from _lines(relpath, shown, left_out, depth + 1)
    if prefix in left_out:
        yield f"{'  ' * depth}[... {left_out[prefix]} omitted ...]\n"


KIND = Kind("A folder's listing, without contents", read, complete, rereadable=True)
