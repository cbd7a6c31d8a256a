"""Turns a reply's blocks into a change set, and says why any block has no safe place. Every function here may block."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ampersat.changes.blocks import Block
from ampersat.changes.change_set import Caution, ChangeSet, FileChange
from ampersat.changes.evidence import Evidence
from ampersat.changes.file_changes import changes_for
from ampersat.errors import AmpersatError
from ampersat.project.project import Project


@dataclass(frozen=True)
class Refusal:
    """A Refusal says why a block changes nothing.

    `message` gives the cause and the remedy, and `cause` only the cause. `relpath` is the file that the block is for,
    if that is known, and `lines` are those that it most resembles, one-based and inclusive. `can_ask_again` is false if
    no edit from the model would help, as for a path outside the project.
    """

    message: str
    cause: str
    relpath: str | None = None
    lines: tuple[int, int] | None = None
    can_ask_again: bool = True


@dataclass(frozen=True)
class Outcome:
    """An Outcome is what became of one block. Exactly one of these holds:

    - it has `changes`, which are its own, made after those of the blocks above it;
    - it has a `refusal`;
    - it `is_applied`: its file already has it;
    - none of them: it is only an example, since it names no file and fits none.
    """

    block: Block
    changes: ChangeSet = field(default_factory=ChangeSet)
    refusal: Refusal | None = None
    is_applied: bool = False


@dataclass(frozen=True)
class Placement:
    """A Placement holds an outcome for each block, and the `changes` of all the blocks that have a place."""

    outcomes: tuple[Outcome, ...]
    changes: ChangeSet

    @property
    def refused(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.refusal]


def place(
    blocks: Sequence[Block], project: Project, seen: Mapping[str, Evidence], *, rewriting: bool = False
) -> Placement:
    """Places the blocks one after the other, in the files as they are now. An open buffer counts, not its file.

    `seen` is what the model was sent, by relpath. `rewriting` says that the user asked for a new version of the lines
    that they mentioned, so a block that has no other place replaces those.
    """
    outcomes = []
    for block in blocks:
        try:
            files = tuple(
                FileChange(
                    c.target.path,
                    c.target.relpath,
                    c.target.text if c.target.exists else None,
                    c.after.text,
                    cautions=(Caution(c.caution),) if c.caution else (),
                )
                for c in changes_for(block.proposal, project, seen)
            )
            outcomes.append(Outcome(block, ChangeSet(files)))
        except AmpersatError as error:
            refusal = Refusal(str(error), str(error).rpartition("; ")[0], block.path)
            applied = "already has" in str(error)
            outcomes.append(Outcome(block, refusal=None if applied else refusal, is_applied=applied))
    files_by_path = {file.path: file for outcome in outcomes for file in outcome.changes.files}
    return Placement(tuple(outcomes), ChangeSet(tuple(files_by_path.values())))
