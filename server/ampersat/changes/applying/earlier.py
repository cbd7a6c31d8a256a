"""Works out from the journal which of a reply's blocks the files already have. It may block."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ampersat.changes.applying import journal
from ampersat.changes.applying.journal import Entry
from ampersat.changes.applying.undo import ConflictError, inverted, onto_current
from ampersat.changes.change_set import ChangeSet
from ampersat.changes.reading.blocks import Block
from ampersat.project.project import Project
from ampersat.workspace.roots import real


@dataclass(frozen=True)
class Earlier:
    """Earlier is what the journal knows of a reply's blocks.

    `applied` are the blocks that the files have. If the files have only a part of an entry, as after a kill,
    `interrupted` is that entry and `rest` is what it has yet to change.
    """

    applied: tuple[Block, ...] = ()
    interrupted: Entry | None = None
    rest: ChangeSet = field(default_factory=ChangeSet)


def earlier(blocks: Sequence[Block], project: Project, chat: Path, reply: str | None) -> Earlier:
    """Returns what is in the files already. Placing alone cannot tell: an edit that only adds lines fits twice."""
    applied: list[Block] = []
    for entry in journal.readable_entries(project):
        held = [block for block in blocks if journal.block_digest(block) in entry.blocks and block not in applied]
        if not held or entry.reply != reply or not (reply or entry.chat == real(chat)):
            continue
        to_undo, has_conflict = _without_conflicts(inverted(entry.changes), project, entry)
        if to_undo or has_conflict:
            applied += held
            if rest := _without_conflicts(entry.changes, project, entry)[0]:
                return Earlier(tuple(applied), entry, rest)
    return Earlier(tuple(applied))


def _without_conflicts(changes: ChangeSet, project: Project, entry: Entry) -> tuple[ChangeSet, bool]:
    """Carries changes onto the files that the user has not edited in the same lines. Also says if any was left out."""
    files = changes.files
    while True:
        try:
            return onto_current(ChangeSet(files), project, entry.forms), files != changes.files
        except ConflictError as conflict:
            files = tuple(f for f in files if conflict.relpath not in (f.relpath, (f.origin or f).relpath))
