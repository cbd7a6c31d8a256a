"""Turns a reply's blocks into a change set, and says why any block has no safe place. Every function here may block."""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ampersat.changes.change_set import ChangeSet
from ampersat.changes.loose.fragments import UnrelatedError
from ampersat.changes.placing import validation
from ampersat.changes.placing.evidence import Evidence
from ampersat.changes.placing.file_changes import KnownFile, QuotationError
from ampersat.changes.placing.hints import setting_for
from ampersat.changes.placing.pending import PendingFile
from ampersat.changes.placing.targets import target_named
from ampersat.changes.reading.blocks import Block, Part
from ampersat.changes.reading.labels import Label
from ampersat.changes.splices import AlreadyAppliedError, ApplyError, PlaceError
from ampersat.errors import AmpersatError, DeniedError, UnreadableError
from ampersat.project.project import Project
from ampersat.wording import list_some

_MAX_CANDIDATES = 20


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
    - none of them: it is only an example, since it quotes a file, or names none and fits none.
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
    rewrites = blocks if rewriting else ()
    placement, broken = _Placer(project, seen, rewrites, ()).place(blocks)
    # Several blocks may be valid only together. So each is parsed alone only to find which one broke a file.
    return _Placer(project, seen, rewrites, broken).place(blocks)[0] if broken else placement


class _FileError(Exception):
    """Carries a refusal together with the file that it is about."""

    def __init__(self, relpath: str, error: ApplyError) -> None:
        self.relpath, self.error = relpath, error


class _Placer:
    """Places one reply's blocks. Each change to a file in `parsed_each_time` must leave it valid."""

    def __init__(
        self,
        project: Project,
        seen: Mapping[str, Evidence],
        rewrites: Sequence[Block],
        parsed_each_time: Collection[Path],
    ) -> None:
        self._project, self._seen, self._rewrites, self._parsed_each_time = project, seen, rewrites, parsed_each_time
        self._files: dict[Path, PendingFile] = {}
        self._quoted: QuotationError | None = None

    def place(self, blocks: Sequence[Block]) -> tuple[Placement, list[Path]]:
        """Returns the placement, and the files that would no longer parse."""
        outcomes = tuple(map(self._outcome, blocks))
        changes = ChangeSet(tuple(filter(None, (file.change() for file in self._files.values()))))
        broken = [file.known.target.path for file in self._files.values() if file.refusal]
        return Placement(outcomes, changes), broken

    def _outcome(self, block: Block) -> Outcome:
        """Places all of a block's parts, or none."""
        before, quoted, is_applied = dict(self._files), None, False
        try:
            validation.check_placeholders(block.lines)
            for part in block.parts:
                try:
                    if file := self._changed(block, part):
                        self._files[file.known.target.path] = file
                except AlreadyAppliedError:
                    is_applied = True
                except QuotationError as quotation:
                    quoted = quotation
        except (_FileError, AmpersatError) as error:
            self._files = before
            return Outcome(block, refusal=_refusal(error))
        finally:
            self._quoted = quoted
        changed = (
            file.change(since=before.get(path)) for path, file in self._files.items() if file is not before.get(path)
        )
        changes = ChangeSet(tuple(filter(None, changed)))
        return Outcome(block, changes, is_applied=is_applied and not changes)

    def _changed(self, block: Block, part: Part) -> PendingFile | None:
        """Changes the file that the part is labelled with, or else the only likely file that it fits, if any."""
        if part.patch and part.patch.source and part.label:
            return self._renamed(block, part, part.patch.source, part.label.name)
        if part.label and part.label.is_firm:
            file = self._file(part.label.name, is_new=bool(part.patch and part.patch.creates))
            if part.patch and part.patch.deletes:
                _refuse_link(file, part.label.name)
            return self._tried(block, part, file, part.label)
        candidates = self._candidates(block, part)
        fitting, refusals = [], []
        for path, label in candidates.items():
            try:
                fitting.append(self._tried(block, part, self._file(str(path)), label if len(candidates) == 1 else None))
            except _FileError as refusal:
                is_unrelated = isinstance(refusal.error, UnrelatedError) and not (label and len(candidates) == 1)
                refusals += [] if is_unrelated else [refusal]
        if len(fitting) == 1:
            return fitting[0]
        if not fitting and len(refusals) == 1:
            raise refusals[0]
        if not (fitting or refusals or part.patch):
            return None
        names = list_some([file.known.target.relpath for file in fitting])
        cause = f"the block's place is ambiguous: {f'it fits {names}' if fitting else 'it names no file it fits'}"
        raise PlaceError(cause, "write the path after the block's opening ```")

    def _candidates(self, block: Block, part: Part) -> dict[Path, Label | None]:
        """Returns the files that a part without a firm label is likeliest for, each with the label that names it."""
        if named := self._existing([*filter(None, [part.label])]) or self._existing(block.nearby):
            return {**named}
        subject = [relpath for relpath, seen in self._seen.items() if seen.is_subject and self._rewrites]
        likely = [self._quoted.relpath] if self._quoted else subject or list(self._seen)[-_MAX_CANDIDATES:]
        return dict.fromkeys(self._existing([Label(relpath) for relpath in likely]))

    def _existing(self, labels: Sequence[Label]) -> dict[Path, Label]:
        found: dict[Path, Label] = {}
        for label in labels[:_MAX_CANDIDATES]:
            with contextlib.suppress(ApplyError, DeniedError, UnreadableError):
                if (file := self._file(label.name)).text is not None:
                    found.setdefault(file.known.target.path, label)
        return found

    def _file(self, name: str, *, is_new: bool = False) -> PendingFile:
        """Returns the file with that name, with the changes of the blocks so far. One of those may have renamed it."""
        if moved := next((f for f in self._files.values() if f.moved_to and f.moved_to.relpath == name), None):
            return moved
        target = target_named(name, self._project, self._seen, is_new=is_new)
        known = KnownFile(target, self._seen.get(target.relpath, Evidence()), self._project)
        return self._files.get(target.path) or PendingFile(known)

    def _renamed(self, block: Block, part: Part, source: str, name: str) -> PendingFile:
        """Models also write two names in a diff's header for one file. So it is renamed only if just the old exists."""
        old, new = self._file(source), self._file(name, is_new=True)
        _refuse_link(old, source)
        has_hunks = bool(part.patch and part.patch.hunks)
        if not old.known.target.exists:
            if new.known.target.exists and not has_hunks:
                raise AlreadyAppliedError
            return self._tried(block, part, new if new.known.target.exists else old, None)
        if new.known.target.exists or new.splices or new.moved_to:
            raise PlaceError(f"the block renames {source} to {name}, which exists already", "rename it by hand")
        return replace(self._tried(block, part, old, None) if has_hunks else old, moved_to=new.known.target)

    def _tried(self, block: Block, part: Part, file: PendingFile, label: Label | None) -> PendingFile:
        try:
            changed = (
                file.with_patch(part.patch)
                if part.patch
                else file.with_code(part, setting_for(block, file.known, label, self._quoted, self._rewrites))
            )
            if file.known.target.path in self._parsed_each_time and (error := changed.refusal):
                raise error
        except (AlreadyAppliedError, QuotationError):
            raise
        except ApplyError as error:
            raise _FileError(file.known.target.relpath, error) from None
        return changed


def _refuse_link(file: PendingFile, name: str) -> None:
    if file.known.target.is_link:
        raise ApplyError(f"{name} is a symbolic link; delete or rename it by hand")


def _refusal(failure: _FileError | AmpersatError) -> Refusal:
    relpath, error = (failure.relpath, failure.error) if isinstance(failure, _FileError) else (None, failure)
    where = f"{relpath}: " if relpath else ""
    if not isinstance(error, PlaceError):
        return Refusal(f"{where}{error}", f"{where}{error}", relpath, can_ask_again=False)
    lines = (error.lines[0] + 1, max(error.lines[1], error.lines[0] + 1)) if error.lines else None
    return Refusal(f"{where}{error}", where + error.cause, relpath, lines)
