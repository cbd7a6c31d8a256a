"""Places one part of a block in one file, and checks the result against what the model saw. It may block."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ampersat.changes.change_set import Caution
from ampersat.changes.indentation import restyled
from ampersat.changes.loose.keys import keys_in, with_commas
from ampersat.changes.loose.loose import place_block
from ampersat.changes.loose.setting import Setting
from ampersat.changes.placing import validation
from ampersat.changes.placing.evidence import Evidence
from ampersat.changes.placing.hunks import place_hunks
from ampersat.changes.placing.targets import Target
from ampersat.changes.reading.blocks import Part
from ampersat.changes.reading.patch import Hunk, Patch
from ampersat.changes.splices import (
    AlreadyAppliedError,
    ApplyError,
    PlaceError,
    Splice,
    narrowed,
    occurrences,
    ordered,
    spliced,
)
from ampersat.index.symbols.parsed import Definition
from ampersat.project.project import Project
from ampersat.workspace.files import File


class QuotationError(ApplyError):
    """The block only quotes `lines` of the file as the model saw it."""

    def __init__(self, relpath: str, lines: tuple[int, int] | None) -> None:
        super().__init__(f"the block only quotes {relpath}")
        self.relpath, self.lines = relpath, lines


@dataclass(frozen=True)
class KnownFile:
    """A KnownFile is a file as it is now, with the `evidence` of what the model saw of it."""

    target: Target
    evidence: Evidence
    project: Project

    @functools.cached_property
    def shown(self) -> list[str]:
        """The lines as the model would get them now."""
        return replace(self.target, text=self.project.workspace.gate.clean(self.target.text)).lines

    @functools.cached_property
    def is_unchanged(self) -> bool:
        return self.evidence.is_unchanged(self.shown)

    @property
    def _comparable(self) -> list[str]:
        """The lines to compare with the evidence by number. A redaction hook may have changed how many there are."""
        return self.shown if len(self.shown) == len(self.target.lines) else self.target.lines

    def setting(self) -> Setting:
        """Returns the file for placing a loose block, with no hints."""
        return Setting(self.target.relpath, self.target.lines, self._outline, self._parses)

    def _outline(self, lines: Sequence[str]) -> Sequence[Definition]:
        file = File(self.target.path, self.target.relpath, "\n".join([*lines, ""]))
        keys = keys_in(file.relpath, lines)
        return self.project.catalog.parser.parsed(file).definitions if keys is None else keys

    def _parses(self, lines: Sequence[str]) -> bool:
        """An excerpt of a file of keys need not be valid by itself, as `"a": 1,` is not."""
        relpath = self.target.relpath
        return keys_in(relpath, ()) is not None or not self.project.catalog.parser.error_line(
            relpath, "\n".join([*lines, ""])
        )

    def exact_splices(self, patch: Patch) -> list[Splice]:
        lines = self.target.lines
        hunks = [_without_numbers(hunk, lines) for hunk in patch.hunks]
        if not self.target.exists and any(any(map(str.strip, hunk.old)) for hunk in hunks):
            raise PlaceError("it does not exist, or no longer does", "correct the block's path")
        if patch.creates and self.target.text.strip():
            if lines == [line for hunk in hunks for line in hunk.new]:
                raise AlreadyAppliedError("it already has this change")
            raise PlaceError("the diff creates it, but it exists already", "mention it and ask again")
        if not self.target.exists:
            return self._checked([Splice(0, 0, tuple(line for hunk in hunks for line in hunk.new))])
        return self._checked(place_hunks(lines, hunks, unchanged=self.is_unchanged))

    def loose_splices(self, part: Part, setting: Setting) -> list[Splice]:
        lines, relpath = self.target.lines, self.target.relpath
        if not self.target.exists and self.evidence.views:
            raise PlaceError("it does not exist, or no longer does", "correct the block's path")
        keeps_label = lines[:1] == [part.label_line] and lines[1:2] == [*part.code[:1]]
        code = validation.without_numbers((*lines[:keeps_label], *part.code), lines)
        if not setting.replaced:
            self._refuse_quotation(code)
        pieces = ordered(place_block(code, setting))
        fine = [each for piece in pieces for each in narrowed(lines, piece)]
        if relpath.endswith(".json") and with_commas(lines) == lines != []:
            fine = narrowed(lines, Splice(0, len(lines), tuple(with_commas(spliced(lines, fine)))))
        fine = self._checked(fine)
        validation.check_excerpt(relpath, lines, spliced(lines, fine), fine)
        # An exact edit quotes what it replaces, so only a loose block can overwrite what the model did not see.
        if self.is_unchanged:
            self._refuse_unseen(fine)
        elif self.evidence.views:
            self._refuse_changed(pieces)
        return fine

    def _refuse_quotation(self, code: Sequence[str]) -> None:
        bare = [line.strip() for line in code]
        if any(_quotes(code, view.lines) for view in self.evidence.views):
            found = occurrences([line.strip() for line in self.target.lines], bare)
            raise QuotationError(self.target.relpath, (found[0], found[0] + len(bare)) if len(found) == 1 else None)

    def _checked(self, splices: Sequence[Splice]) -> list[Splice]:
        lines, relpath = self.target.lines, self.target.relpath
        if not relpath.endswith(validation.PROSE):
            splices = [replace(splice, lines=restyled(splice.lines, lines)) for splice in splices]
        fine = [each for splice in splices for each in narrowed(lines, splice)]
        if not fine and self.target.exists:
            raise AlreadyAppliedError("it already has this change")
        validation.check_masked_lines(lines, self.shown, fine)
        validation.check_new_lines(relpath, lines, fine)
        return fine

    def _refuse_unseen(self, splices: Sequence[Splice]) -> None:
        lines = self._comparable
        removed = {at for splice in splices for at in range(splice.start, splice.end) if lines[at].strip()}
        if lost := removed & self.evidence.unseen(lines):
            cause = f"the block would replace line {min(lost) + 1}, which the model never saw"
            raise PlaceError(cause, "mention it and ask again", (min(lost), max(lost) + 1))

    def _refuse_changed(self, pieces: Sequence[Splice]) -> None:
        for piece in pieces:
            if piece.end > piece.start and not self.evidence.holds(self._comparable, piece.start, piece.end):
                cause = f"lines {piece.start + 1}-{piece.end} have changed since the model saw them"
                raise PlaceError(cause, "mention the file and ask again", (piece.start, piece.end))

    def check_deletion(self, patch: Patch) -> None:
        """Refuses to delete a file that holds anything which the model did not know of."""
        present = set(map(str.strip, self.target.lines))
        if any(line.strip() not in present for hunk in patch.hunks for line in hunk.old if line.strip()):
            raise PlaceError("the diff deletes it, but quotes lines that it does not have", "mention it and ask again")
        if self.evidence.views and not self.is_unchanged:
            raise PlaceError("it has changed since the model saw it", "delete it by hand, or mention it and ask again")

    def cautions(self, splices: Sequence[Splice]) -> tuple[Caution, ...]:
        """Returns a caution for each of the splices that changes lines which the model has not seen as they are."""
        relpath, lines = self.target.relpath, self._comparable
        if not self.target.exists:
            return ()
        if not self.evidence.views:
            return (Caution(f"No record shows that the model saw {relpath}, so check what is removed."),)
        if self.is_unchanged:
            unseen, found = self.evidence.unseen(lines), []
        else:
            seen = {line for view in self.evidence.views for line in view.lines}
            unseen = {at for at, line in enumerate(lines) if line not in seen}
            found = [Caution(f"{relpath} has changed in other places since the model saw it.")]
        for splice in splices:
            beside = {at for at in (splice.start - 1, splice.start) if 0 <= at < len(lines)}
            replaced = unseen.intersection(range(splice.start, splice.end))
            if missed := replaced or (beside if splice.start == splice.end and beside <= unseen else set()):
                found.append(Caution(f"The model never saw {relpath}:{min(missed) + 1}.", min(missed)))
        return tuple(found)


def _quotes(code: Sequence[str], seen: Sequence[str]) -> bool:
    """Returns whether the code is among the lines `seen` with at most one shift, so that it re-indents nothing."""
    for at in occurrences([line.strip() for line in seen], [line.strip() for line in code]):
        pairs = zip(seen[at:], code, strict=False)
        if len({len(old.rstrip()) - len(new.rstrip()) for old, new in pairs if new.strip()}) == 1:
            return True
    return False


def _without_numbers(hunk: Hunk, lines: Sequence[str]) -> Hunk:
    if validation.without_numbers(hunk.old, lines) == tuple(hunk.old):
        return hunk
    return replace(hunk, lines=[(sign, validation.without_numbers([text], lines)[0]) for sign, text in hunk.lines])
