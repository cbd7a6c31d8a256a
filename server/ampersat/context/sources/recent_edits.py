"""The `recent_edits` source, which sends small diffs of what the user has just changed.

An editor's buffer is compared with its text when it was opened, and a file on disk with the last commit.
"""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

from ampersat import tokens
from ampersat.context.attachment import Attachment
from ampersat.context.source import Piece, Question, Source, SourceResult
from ampersat.decoding import with_line_feeds
from ampersat.errors import DeniedError, UnreadableError
from ampersat.index.roles import Role, role_of
from ampersat.project.project import Project
from ampersat.project.scope import Scope
from ampersat.readers.git.checkout import Checkout, StatusEntry
from ampersat.readers.git.line_diff import unified_diff
from ampersat.readers.git.patch import SECRET_CHANGED
from ampersat.wording import counted
from ampersat.workspace.buffers import Buffer
from ampersat.workspace.files import split_lines

RECENT_SECONDS = 30 * 60
MAX_FILES = 5
MAX_TOKENS = 400
_HUNK = re.compile(r"^@@ -\d+(?:,\d+)? \+(\d+).*\n(?:(?!@@ ).*\n)*", re.MULTILINE)

_statuses: "WeakKeyDictionary[Project, tuple[int, Checkout, list[StatusEntry]]]" = WeakKeyDictionary()


@dataclass(frozen=True)
class _Edit:
    """The recent changes to one file, masked. `line` is where the user last typed, if that is known."""

    path: Path
    diff: str
    when: float
    why: str
    secret_changed: bool
    line: int = 1


def find(question: Question) -> SourceResult:
    scope, relpath = question.scope, question.scope.workspace.roots.relpath
    since = time.time() - RECENT_SECONDS
    edits = {edit.path: edit for edit in (*_on_disk(scope, since), *_in_buffers(scope, since))}
    # A file that is sent whole, or in a diff, already shows its lines.
    sent = {a.path for a in question.mentioned if a.lines == (1, a.total_lines)}
    sent |= {part.name for attachment in question.mentioned if attachment.tag == "diff" for part in attachment.parts}
    off_limits = scope.off_limits(list(edits))
    pieces = []
    for edit in sorted(edits.values(), key=lambda edit: -edit.when):
        name = relpath(edit.path)
        if edit.path in off_limits or name in sent or role_of(name, edit.diff) == Role.GENERATED:
            continue
        if text := (SECRET_CHANGED if edit.secret_changed else "") + _nearest_hunks(edit.diff, edit.line):
            pieces.append(
                Piece("recent_edits", Attachment("recent_edit", f"edits to {name}", text, path=name), edit.why)
            )
    return SourceResult(tuple(pieces[:MAX_FILES]))


def _in_buffers(scope: Scope, since: float) -> Iterator[_Edit]:
    workspace = scope.workspace
    edited = [b for b in workspace.editor.buffers.values() if (b.edited_at or 0) > since and b.text != b.opened_text]
    for buffer in edited[: 2 * MAX_FILES]:
        if buffer.path and _allowed(buffer, buffer.path, scope):
            opened, current = with_line_feeds(buffer.opened_text), with_line_feeds(buffer.text)
            old, new = workspace.gate.mask(opened), workspace.gate.mask(current)
            diff, line = unified_diff(split_lines(old), split_lines(new)) or "", buffer.edited_line or 1
            hidden = old == new and opened != current
            yield _Edit(buffer.path, diff, buffer.edited_at or 0, "just edited in the editor", hidden, line)


def _allowed(buffer: Buffer, path: Path, scope: Scope) -> bool:
    try:
        scope.workspace.gate.check(path.parent / buffer.name)
        scope.workspace.admit(path)
    except DeniedError:
        return False
    return True


def _on_disk(scope: Scope, since: float) -> list[_Edit]:
    """Returns the uncommitted changes to files that were saved after `since`. Outside git there are none."""
    try:
        checkout, entries = _status(scope.project)
        changed = [entry for entry in entries if not checkout.refuses(entry.path)]
        times = {entry.path: when for entry in changed if (when := _modified(entry.path)) > since}
        latest = sorted(times, key=lambda path: -times[path])[: 2 * MAX_FILES]
        # A renamed file is compared with the file at its old path, or all of it would count as new.
        former = [e.before for e in changed if e.path in latest and e.before and e.before.is_relative_to(checkout.root)]
        patches = checkout.diff(checkout.tree("HEAD"), only=(*latest, *former)).patches if latest else ()
    except UnreadableError:
        return []
    why = "just saved, and not committed"
    return [_Edit(p.path, p.text, times[p.path], why, p.secret_changed) for p in patches if p.path in times]


def _status(project: Project) -> tuple[Checkout, list[StatusEntry]]:
    """Returns git's status. That checks every file, so while the disk is watched it is cached until a file changes."""
    paths, known = project.paths, _statuses.get(project)
    generation = paths.generation
    if not (known and known[0] == generation and paths.is_notified):
        checkout = Checkout.at(project.root, project.workspace)
        known = _statuses[project] = generation, checkout, checkout.status("no")[1]
    return known[1:]


def _modified(path: Path) -> float:
    try:
        return 0 if path.is_dir() else path.lstat().st_mtime
    except OSError:
        return 0


def _nearest_hunks(diff: str, line: int) -> str:
    """Returns as many of the diff's hunks as fit `MAX_TOKENS`, choosing those nearest to `line`, in file order."""
    hunks = sorted(_HUNK.finditer(diff), key=lambda hunk: abs(int(hunk[1]) - line))
    kept: dict[int, str] = {}
    room = MAX_TOKENS
    for hunk in hunks:
        if (cost := tokens.count(hunk[0])) > room:
            if not kept:
                head = tokens.head(hunk[0], room)
                kept[hunk.start()] = f"{head.rstrip()}\n{tokens.omitted(cost - tokens.count(head))}\n"
            break
        kept[hunk.start()] = hunk[0]
        room -= cost
    rest = f"[... {counted(len(hunks) - len(kept), 'more change')} omitted ...]\n" if len(kept) < len(hunks) else ""
    return "".join(kept[start] for start in sorted(kept)) + rest


SOURCE = Source(find)
