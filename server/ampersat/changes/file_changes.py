"""Turns a proposal into changes to files, or raises the reason why it is refused. Every function here may block."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ampersat import tokens
from ampersat.changes.diffs import Patch, patches
from ampersat.changes.evidence import Evidence
from ampersat.changes.hunks import place_hunks
from ampersat.changes.loose import Hints, place_block
from ampersat.changes.proposals import Proposal
from ampersat.changes.splices import ApplyError, Splice, edited, edits_for, narrowed
from ampersat.changes.targets import Target, target_named
from ampersat.chat.edits import Edit
from ampersat.errors import DeniedError, UnreadableError
from ampersat.index.symbols.parsed import Definition
from ampersat.privacy.masks import MASK
from ampersat.project.project import Project
from ampersat.wording import list_some
from ampersat.workspace.files import File

MAX_BLOCK_LINES = 5000
_MAX_CANDIDATES = 20

_DOTS = r"(?:\.\.\.|…)"
_LEFT_OUT = (
    r"(?:(?:the )?(?:rest|remainder) of (?:the |your )?(?:\w+ )?(?:code|file|class|function|method|implementation)"
    r"|(?:your )?(?:existing|previous|remaining|other|unchanged) (?:code|methods|functions|imports|logic|fields)"
    r"(?= ?(?:\W*$|here|goes|remain|stay|unchanged))|same as (?:before|above)\W*$|unchanged\W*$)"
)
_LAZY = re.compile(
    rf"(?i)(?:^|\s)(?:#|//|/\*|\{{/\*|<!--|--|;)\s*[(\[]?(?:{_DOTS}|{_LEFT_OUT})|^\s*{_DOTS}\s*\(?(?:{_LEFT_OUT})"
)


@dataclass(frozen=True)
class FileChange:
    """A FileChange holds the `edits` to one file's text. A `caution` is shown with the preview."""

    target: Target
    edits: tuple[Edit, ...]
    caution: str | None = None

    @property
    def after(self) -> Target:
        return replace(self.target, text=edited(self.target.text, self.edits), exists=True)

    def diff(self) -> list[str]:
        old = f"a/{self.target.relpath}" if self.target.exists else "/dev/null"
        return list(
            difflib.unified_diff(self.target.lines, self.after.lines, old, f"b/{self.target.relpath}", lineterm="")
        )


def changes_for(proposal: Proposal, project: Project, seen: Mapping[str, Evidence]) -> tuple[FileChange, ...]:
    """Returns one change for each file, or raises. A diff of several files is applied whole or not at all."""
    if not proposal.whole:
        raise ApplyError("the block is cut off, or a fence inside it ends it early; ask for it again")
    if len(proposal.block) > MAX_BLOCK_LINES:
        raise ApplyError(f"the block has over {MAX_BLOCK_LINES:,} lines; ask for a diff, or copy it by hand")
    for line in proposal.block:
        if mask := MASK.search(line):
            raise ApplyError(f"the block contains {mask[0]}, which would overwrite a secret; copy the change by hand")
        if omission := tokens.OMISSION.search(line):
            raise ApplyError(f"the block contains the omission marker {omission[0]}; mention those lines and ask again")
    if not proposal.is_diff:
        return (_chosen(proposal, None, project, seen),)
    by_path: dict[str | None, Patch] = {}
    for patch in patches(proposal.block):
        if by_path.setdefault(patch.path, patch) is not patch:
            by_path[patch.path].hunks += patch.hunks
    changes = tuple(_chosen(proposal, patch, project, seen) for patch in by_path.values())
    if len({change.target.path for change in changes}) < len(changes):
        raise ApplyError("the diff is ambiguous: it names one file in two ways; ask for it again")
    return changes


def _chosen(proposal: Proposal, patch: Patch | None, project: Project, seen: Mapping[str, Evidence]) -> FileChange:
    """Returns the change to the file that the block is labelled with, or else to the only likely file that it fits."""
    if name := (patch and patch.path) or proposal.path:
        return _change(proposal, patch, target_named(name, project), project, seen, named=True)
    spoken_of = _existing(proposal.nearby, project)
    fitting, refusals = [], []
    for target in spoken_of or _existing(list(seen)[-_MAX_CANDIDATES:], project):
        try:
            fitting.append(_change(proposal, patch, target, project, seen, named=len(spoken_of) == 1))
        except ApplyError as error:
            refusals.append(error)
    if len(fitting) == 1:
        return fitting[0]
    if not fitting and len(refusals) == 1:
        raise refusals[0]
    cause = (
        f"it fits {list_some([change.target.relpath for change in fitting])}" if fitting else "it names no file it fits"
    )
    raise ApplyError(f"the block's place is ambiguous: {cause}; write the path after the block's opening ```")


def _existing(names: Sequence[str], project: Project) -> list[Target]:
    found = {}
    for name in names[:_MAX_CANDIDATES]:
        try:
            target = target_named(name, project)
        except (ApplyError, DeniedError, UnreadableError):
            continue
        if target.exists:
            found[target.path] = target
    return list(found.values())


def _change(
    proposal: Proposal,
    patch: Patch | None,
    target: Target,
    project: Project,
    seen: Mapping[str, Evidence],
    *,
    named: bool,
) -> FileChange:
    evidence = seen.get(target.relpath, Evidence())
    shown = replace(target, text=project.workspace.gate.clean(target.text)).lines
    unchanged = evidence.is_unchanged(shown)
    try:
        if not target.exists and (evidence.views or (patch and any(hunk.side("+") for hunk in patch.hunks))):
            raise ApplyError("it does not exist, or no longer does; correct the block's path")
        if patch and patch.creates and target.text.strip():
            raise ApplyError("the diff creates it, but it exists already; mention it and ask again")
        if patch:
            splices = place_hunks(target.lines, patch.hunks, unchanged=unchanged)
        else:
            hints = Hints(named, proposal.lines, evidence.mentioned) if unchanged else Hints(named)
            splices = _block_splices(proposal, target, project, hints)
        fine = [part for splice in splices for part in narrowed(target.lines, splice)]
        _check_text(target.lines, shown, fine)
        edits = edits_for(target.text, fine, ends_open=patch.ends_open if patch else None)
        if not edits:
            raise ApplyError("it already has this change")
        # A diff quotes what it replaces, so only a plain block can overwrite lines that have changed.
        if not patch and evidence.views:
            comparable = shown if len(shown) == len(target.lines) else target.lines
            if unchanged:
                _check_seen(evidence, comparable, fine)
            else:
                _check_unchanged(evidence, comparable, splices)
    except ApplyError as error:
        raise ApplyError(f"{target.relpath}: {error}") from None
    return FileChange(target, tuple(edits), _caution(target, evidence, unchanged=unchanged, quoted=patch is not None))


def _block_splices(proposal: Proposal, target: Target, project: Project, hints: Hints) -> list[Splice]:
    def outline(lines: Sequence[str]) -> Sequence[Definition]:
        return project.catalog.parsed(File(target.path, target.relpath, "\n".join([*lines, ""]))).definitions

    keeps_label = target.lines[:1] == [proposal.label_line]
    return place_block(target.lines, (*target.lines[:keeps_label], *proposal.block), outline, hints)


def _check_text(lines: Sequence[str], shown: Sequence[str], splices: Sequence[Splice]) -> None:
    known, visible = set(map(str.strip, lines)), set(shown)
    for splice in splices:
        if hidden := [at for at in range(splice.start, splice.end) if lines[at] not in visible]:
            raise ApplyError(f"line {hidden[0] + 1} is masked for the model and would be lost; copy the change by hand")
        for line in map(str.strip, splice.lines):
            # Alone, three dots are also Python's empty body: they omit something only if they replace something.
            stands_for_lines = re.fullmatch(_DOTS, line) and splice.end > splice.start
            if stands_for_lines or (line not in known and _LAZY.search(line[:400])):
                raise ApplyError(f"`{line[:80]}` is an omission marker and no code; ask for a diff")


def _check_seen(evidence: Evidence, lines: Sequence[str], splices: Sequence[Splice]) -> None:
    removed = {at for splice in splices for at in range(splice.start, splice.end) if lines[at].strip()}
    if lost := removed & evidence.unseen(lines):
        raise ApplyError(
            f"the block would replace line {min(lost) + 1}, which the model never saw; mention it and ask again"
        )


def _check_unchanged(evidence: Evidence, lines: Sequence[str], splices: Sequence[Splice]) -> None:
    for splice in splices:
        if splice.end > splice.start and not evidence.holds(lines, splice.start, splice.end):
            place = f"lines {splice.start + 1}-{splice.end}"
            raise ApplyError(f"{place} have changed since the model saw them; mention the file and ask again")


def _caution(target: Target, evidence: Evidence, *, unchanged: bool, quoted: bool) -> str | None:
    if unchanged or not target.exists:
        return None
    if evidence.views:
        return f"{target.relpath} has changed in other places since the model saw it."
    return None if quoted else f"No record shows that the model saw {target.relpath}, so check what is removed."


def preview(changes: Sequence[FileChange]) -> str:
    """Returns the changes as a unified diff, below their cautions."""
    cautions = [f"# {change.caution}" for change in changes if change.caution]
    return "\n".join([*cautions, *(line for change in changes for line in change.diff()), ""])


def summary(changes: Sequence[FileChange]) -> str:
    """Describes the changes in one line, such as `src/a.py (+3 -1)`."""
    signs = [line[0] for change in changes for line in change.diff()[2:]]
    names = [change.target.relpath if change.target.exists else f"new {change.target.relpath}" for change in changes]
    return f"{list_some(names)} (+{signs.count('+')} -{signs.count('-')})"
