"""Collects the changes that a reply's blocks make to one file, one block after the other. It may block."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ampersat.changes.change_set import Caution, FileChange, Origin, differences
from ampersat.changes.loose.setting import Setting
from ampersat.changes.placing import validation
from ampersat.changes.placing.file_changes import KnownFile
from ampersat.changes.placing.targets import Target
from ampersat.changes.reading.blocks import Part
from ampersat.changes.reading.patch import Patch
from ampersat.changes.splices import AlreadyAppliedError, PlaceError, Splice, edited, edits_for, ordered, spliced
from ampersat.decoding import with_line_feeds
from ampersat.index.symbols.syntax import is_certain


@dataclass(frozen=True)
class PendingFile:
    """A PendingFile is a file with the `splices` of the blocks so far, which may also have moved or deleted it.

    A model writes each block for the file that it saw, so each is placed in that, and their lines must not overlap.
    Only an exact edit may build on the blocks above it. `is_exact` says that all of them were exact edits.
    """

    known: KnownFile
    splices: tuple[Splice, ...] = ()
    is_created: bool = False
    is_deleted: bool = False
    moved_to: Target | None = None
    ends_open: bool | None = None
    is_exact: bool = True

    @functools.cached_property
    def text(self) -> str | None:
        """The file's text after the changes, or None if it does not exist then."""
        target = self.known.target
        if self.is_deleted or not (target.exists or self.is_created):
            return None
        return edited(target.text, edits_for(target.text, self.splices, ends_open=self.ends_open))

    def change(self, since: "PendingFile | None" = None) -> FileChange | None:
        """Returns the change to the file as it is, or as it was at an earlier block. It is None if there is none."""
        since = since or PendingFile(self.known)
        old, new = (each.moved_to or self.known.target for each in (since, self))
        if (since.text, old.path) == (self.text, new.path):
            return None
        origin = Origin(old.path, old.relpath) if old.path != new.path else None
        cautions = self.known.cautions([splice for splice in self.splices if splice not in since.splices])
        if self._syntax_error:
            cautions = (Caution(f"{new.relpath}: {self._syntax_error.cause}."), *cautions)
        return FileChange(
            new.path, new.relpath, since.text, self.text, origin, cautions if self.splices or self.is_deleted else ()
        )

    @property
    def refusal(self) -> PlaceError | None:
        """Why the changes would break the file. A grammar can be wrong, so it only adds a caution to exact edits."""
        return None if self.is_exact and not is_certain(self.known.target.relpath) else self._syntax_error

    @functools.cached_property
    def _syntax_error(self) -> PlaceError | None:
        target = self.known.target
        texts = (with_line_feeds(text or "") for text in (target.text, self.text))
        return validation.syntax_error(target.relpath, next(texts), next(texts), self.known.project)

    def with_code(self, part: Part, setting: Setting) -> "PendingFile":
        return replace(self._with(self.known.loose_splices(part, setting)), is_exact=False)

    def with_patch(self, patch: Patch) -> "PendingFile":
        if patch.deletes:
            if not self.known.target.exists:
                raise AlreadyAppliedError
            self.known.check_deletion(patch)
            return replace(self, is_deleted=True, moved_to=None)
        this = self if patch.ends_open is None else replace(self, ends_open=patch.ends_open)
        try:
            return this._with(self.known.exact_splices(patch))
        except (PlaceError, AlreadyAppliedError):
            if not self.splices:
                raise
        changed = replace(self.known, target=replace(self.known.target, text=self.text or "", exists=True))
        lines = spliced(changed.target.lines, changed.exact_splices(patch))
        return replace(this, splices=tuple(differences(self.known.target.lines, lines)))

    def _with(self, splices: Sequence[Splice]) -> "PendingFile":
        """Adds splices. One that an earlier block made too, such as a new import, is made once."""
        new = [splice for splice in splices if splice not in self.splices]
        if self.is_deleted or (self.is_created and new):
            done = "deletes" if self.is_deleted else "creates"
            raise PlaceError(f"an earlier block of the reply {done} it", "apply one of the two, or ask for one edit")
        try:
            return replace(self, splices=tuple(ordered([*self.splices, *new])), is_created=not self.known.target.exists)
        except PlaceError as overlap:
            cause = "an earlier block of the reply changes the same lines"
            raise PlaceError(cause, "apply one of the two, or ask for one edit", overlap.lines) from None
