"""Instruction files, and the files that a rule always includes."""

import os
import re
from pathlib import Path

from ampersat.context.attachment import excerpt
from ampersat.context.rules.effects import FiredRule, current_files, effects, relpath_matches
from ampersat.context.rules.instructions import instructions
from ampersat.context.source import Piece, Question, Source, SourceResult
from ampersat.errors import AmpersatError, DeniedError, UnreadableError
from ampersat.notice import Notice
from ampersat.project.config_files import read_project_file
from ampersat.project.locate import locate
from ampersat.project.scope import Scope
from ampersat.readers.documents.convert import read_document
from ampersat.workspace.files import File

MAX_INCLUDED_FILES = 20
_RECENT_TURNS = 3
_MAX_MENTIONS = 30


def find(question: Question) -> SourceResult:
    scope = question.scope
    ruled = effects(question)
    pieces, notices, pending = [], list(ruled.notices), False
    for found in instructions(scope, [*current_files(scope, question.mentioned), *_lately_mentioned(scope)]):
        if isinstance(found, Notice):
            notices.append(found)
        elif found.applies_to:
            pieces.append(Piece("rules", found.attachment, f"instructions for {found.applies_to}", "included", True))
        else:
            pieces.append(Piece("rules", found.attachment, "the project's instructions", "instructions", True))
    for fired in ruled.fired:
        for include in fired.rule.includes:
            try:
                paths = _paths(include.path, scope)
            except AmpersatError as error:
                notices.append(Notice("rule", str(error), file=fired.file, line=include.line))
                continue
            pending = pending or paths is None
            included, faults = _included(paths or [], fired, scope)
            pieces += included
            notices += (Notice("rule", fault, file=fired.file, line=include.line) for fault in faults)
    once = {piece.attachment.path: piece for piece in reversed(pieces)}
    notes = tuple(f"rule {fired.title} fired: {fired.because}" for fired in ruled.fired)
    return SourceResult(tuple(p for p in pieces if once[p.attachment.path] is p), tuple(notices), notes, pending)


def _lately_mentioned(scope: Scope) -> list[str]:
    """Scoped instructions last for one turn, but a follow-up is still about the files of the turns before it."""
    mentions = [m for turn in scope.chat.turns[-_RECENT_TURNS:] for m in turn.message.body.mentions if not m.sigil]
    paths = (path for m in mentions[-_MAX_MENTIONS:] for c in m.places() for path in locate(c.target, scope.project))
    return [scope.workspace.roots.relpath(path) for path in paths]


def _paths(typed: str, scope: Scope) -> list[Path] | None:
    """The file, or the files of a folder or pattern. None while the project's files are being listed."""
    top = scope.project.store.root
    path = Path(os.path.normpath(top / typed.lstrip("/")))
    if not path.is_relative_to(top) or typed.startswith("~/"):
        raise DeniedError(f"{typed} is outside the project; a rule can include only the project's own files")
    if os.path.lexists(path) and not os.path.isdir(path):
        return [path]
    paths = scope.project.paths
    if scope.mode.waits_for_index:
        paths.wait()
    elif not paths.ready:
        return None
    # Matching is slow on a large tree, so only the relpaths that hold the longest plain piece are tried.
    clue = max(re.split(r"\{.*\}|\[.*\]|[^\x00-\x7f]|[*?/]", typed.lower()), key=len)
    relpaths = [
        relpath for relpath in paths.files() if clue in relpath.lower() and relpath_matches([typed], relpath, scope)
    ]
    if not relpaths:
        raise UnreadableError(f"{typed} is no file in this project; write its path from the top of the project")
    return [scope.workspace.roots.path(relpath) for relpath in sorted(relpaths)]


def _included(paths: list[Path], fired: FiredRule, scope: Scope) -> tuple[list[Piece], list[str]]:
    pieces, faults = [], []
    if paths[MAX_INCLUDED_FILES:]:
        faults.append(f"this matches {len(paths):,} files and the first {MAX_INCLUDED_FILES} are sent; narrow it")
    off_limits = scope.off_limits(paths[:MAX_INCLUDED_FILES])
    for path in paths[:MAX_INCLUDED_FILES]:
        try:
            scope.workspace.gate.check(path)
            if path in off_limits:
                relpath = scope.workspace.roots.relpath(path)
                raise DeniedError(f"{relpath} is a chat or is ignored by git, so only a typed mention sends it")
            why = f"rule {fired.title}: {fired.because}"
            pieces.append(Piece("rules", excerpt(_text(path, scope)), why, "included", True))
        except (DeniedError, UnreadableError) as error:
            faults.append(str(error))
    return pieces, faults


def _text(path: Path, scope: Scope) -> File:
    plain = path.is_symlink() or not scope.workspace.roots.holding(path)
    return (None if plain else read_document(path, scope, typed=False)) or read_project_file(path, scope)


SOURCE = Source(find)
