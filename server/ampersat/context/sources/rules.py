"""The `rules` source, which sends instruction files and the files that fired rules include."""

import os
import re
from pathlib import Path
from typing import Literal

from ampersat.context.attachment import excerpt
from ampersat.context.rules.effects import FiredRule, current_files, effects, relpath_matches
from ampersat.context.rules.instructions import Instructions, instructions
from ampersat.context.source import Piece, Question, Source, SourceResult
from ampersat.errors import AmpersatError, DeniedError, UnreadableError
from ampersat.notice import Notice
from ampersat.project.config_files import read_project_file
from ampersat.project.locate import locate
from ampersat.project.scope import Scope
from ampersat.workspace.files import File

MAX_INCLUDED_FILES = 20
_RECENT_TURNS = 3
_MAX_MENTIONS = 30


def find(question: Question) -> SourceResult:
    scope = question.scope
    rule_effects = effects(question)
    found = instructions(scope, [*current_files(scope, question.mentioned), *_recently_mentioned(scope)])
    pieces, notices, pending = list(map(_piece, found.texts)), [*rule_effects.notices, *found.notices], False
    for fired in rule_effects.fired:
        for include in fired.rule.includes:
            try:
                paths = _paths(include.path, scope)
            except AmpersatError as error:
                notices.append(Notice("rule", str(error), file=fired.file, line=include.line))
                continue
            pending = pending or paths is None
            included, problems = _included(paths or [], fired, scope)
            pieces += included
            notices += (Notice("rule", problem, file=fired.file, line=include.line) for problem in problems)
    first_by_path = {piece.attachment.path: piece for piece in reversed(pieces)}
    notes = (*(f"rule {fired.title} fired: {fired.because}" for fired in rule_effects.fired), *found.notes)
    return SourceResult(
        tuple(p for p in pieces if first_by_path[p.attachment.path] is p), tuple(notices), notes, pending
    )


def _piece(found: Instructions) -> Piece:
    why = f"instructions for {found.applies_to}" if found.applies_to else "the project's instructions"
    why += "".join(f", imported by {importer}" for importer in found.routes[0][-2:-1])
    role: Literal["included", "instructions"] = "included" if found.applies_to else "instructions"
    return Piece("rules", found.attachment, why, role, cut=True, routes=found.routes)


def _recently_mentioned(scope: Scope) -> list[str]:
    """Returns the relpaths that the last few turns mentioned.

    Instructions for a file are sent with one turn only, but a follow-up is still about that file and needs them too.
    """
    mentions = [m for turn in scope.chat.turns[-_RECENT_TURNS:] for m in turn.message.body.mentions if not m.sigil]
    paths = (path for m in mentions[-_MAX_MENTIONS:] for c in m.places() for path in locate(c.target, scope.project))
    return [scope.workspace.roots.relpath(path) for path in paths]


def _paths(typed: str, scope: Scope) -> list[Path] | None:
    """Returns the files that an `always_include` item names, or None while the project's files are being listed."""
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
    # Matching is slow on a large tree, so only relpaths that contain the pattern's longest literal part are tried.
    literal = max(re.split(r"\{.*\}|\[.*\]|[^\x00-\x7f]|[*?/]", typed.lower()), key=len)
    relpaths = [
        relpath for relpath in paths.files() if literal in relpath.lower() and relpath_matches([typed], relpath, scope)
    ]
    if not relpaths:
        raise UnreadableError(f"{typed} is not a file in this project; write its path from the top of the project")
    return [scope.workspace.roots.path(relpath) for relpath in sorted(relpaths)]


def _included(paths: list[Path], fired: FiredRule, scope: Scope) -> tuple[list[Piece], list[str]]:
    """Returns a piece for each file that may be sent, and a message about each problem."""
    pieces, problems = [], []
    if paths[MAX_INCLUDED_FILES:]:
        problems.append(f"this matches {len(paths):,} files and the first {MAX_INCLUDED_FILES} are sent; narrow it")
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
            problems.append(str(error))
    return pieces, problems


def _text(path: Path, scope: Scope) -> File:
    from ampersat.readers.documents.convert import read_document

    plain = path.is_symlink() or not scope.workspace.roots.holding(path)
    return (None if plain else read_document(path, scope, typed=False)) or read_project_file(path, scope)


SOURCE = Source(find)
