"""Defines the change set: for each file, its text before and after. It is what the user reviews, applies and undoes."""

import functools
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ampersat.changes.splices import Splice
from ampersat.chat.edits import Edit
from ampersat.decoding import with_line_feeds
from ampersat.readers.git.line_diff import Run, git_hunks, shared_lines
from ampersat.wording import list_some

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


@dataclass(frozen=True)
class Caution:
    """A Caution is something that the user should check in a review.

    `line` is the index of the line that it concerns in the text before the change, or None for the whole file.
    """

    message: str
    line: int | None = None


@dataclass(frozen=True)
class Origin:
    """An Origin is the place that a renamed file had."""

    path: Path
    relpath: str


@dataclass(frozen=True)
class FileChange:
    """A FileChange holds one file's text before and after, unmasked and with its own line ends.

    `before` is None for a new file, and `after` is None for a deleted one. If the file is renamed, `before` is the text
    at `origin`, and `path` is its new place. `modes` are its permissions before and after, if they change.
    """

    path: Path
    relpath: str
    before: str | None
    after: str | None
    origin: Origin | None = None
    cautions: tuple[Caution, ...] = ()
    modes: tuple[int, int] | None = None

    @functools.cached_property
    def old_lines(self) -> list[str]:
        """The lines before the change, with their line ends."""
        return lines_with_ends(self.before or "")

    @functools.cached_property
    def hunks(self) -> tuple[Splice, ...]:
        """The runs of `old_lines` that change, in order. Their new lines have line ends too."""
        return tuple(differences(self.old_lines, lines_with_ends(self.after or "")))

    @property
    def edits(self) -> list[Edit]:
        """The hunks as edits of `before`."""
        starts = [0, *itertools.accumulate(map(len, self.old_lines))]
        return [Edit(starts[hunk.start], starts[hunk.end], "".join(hunk.lines)) for hunk in self.hunks]

    @property
    def name(self) -> str:
        """The file as a summary names it, such as `new a.py` or `a.py → b.py`."""
        modes = " (mode {:o} → {:o})".format(*self.modes) if self.modes else ""
        if self.origin:
            return f"{self.origin.relpath} → {self.relpath}{modes}"
        return f"{'new ' * (self.before is None)}{'deleted ' * (self.after is None)}{self.relpath}{modes}"

    def __bool__(self) -> bool:
        return bool(self.origin or self.modes) or self.before != self.after

    def keeping(self, hunks: Collection[int]) -> "FileChange":
        """Returns the change with only the hunks that have these indexes. A new or deleted file is kept whole."""
        if self.before is None or self.after is None:
            return self
        lines = list(self.old_lines)
        for index, hunk in reversed(list(enumerate(self.hunks))):
            if index in hunks:
                lines[hunk.start : hunk.end] = hunk.lines
        return replace(self, after="".join(lines))

    def diff(self) -> str:
        """Returns the change as a unified diff with line feeds."""
        source = self.origin.relpath if self.origin else self.relpath
        old, new = (lines_with_ends(with_line_feeds(text or "")) for text in (self.before, self.after))
        modes = "old mode 100{:o}\nnew mode 100{:o}\n".format(*self.modes) if self.modes else ""
        header = (
            f"{modes}--- {'/dev/null' if self.before is None else f'a/{source}'}\n"
            f"+++ {'/dev/null' if self.after is None else f'b/{self.relpath}'}\n"
        )
        return header + git_hunks(old, new, shared_lines(old, new))


@dataclass(frozen=True)
class ChangeSet:
    """A ChangeSet holds the changes to several files, at most one for each. It is false if it changes nothing."""

    files: tuple[FileChange, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.files)

    @property
    def leaving(self) -> frozenset[Path]:
        """The paths of the files that are deleted or renamed."""
        return frozenset((file.origin or file).path for file in self.files if file.origin or file.after is None)

    @property
    def counts(self) -> str:
        """The numbers of added and removed lines, as in `+3 -1`."""
        hunks = [hunk for file in self.files for hunk in file.hunks]
        return f"+{sum(len(hunk.lines) for hunk in hunks)} -{sum(hunk.end - hunk.start for hunk in hunks)}"

    @property
    def summary(self) -> str:
        """The change in one line, such as `src/a.py, new b.py (+3 -1)`."""
        return f"{list_some([file.name for file in self.files])} ({self.counts})"

    def diff(self) -> str:
        """Returns the changes as a unified diff, below their cautions. It is not masked."""
        cautions = (f"# {caution.message}\n" for file in self.files for caution in file.cautions)
        return "".join([*cautions, *(file.diff() for file in self.files)])


def lines_with_ends(text: str) -> list[str]:
    return _LINE.findall(text)


def differences(old: Sequence[str], new: Sequence[str]) -> Iterator[Splice]:
    """Yields the splices that turn `old` into `new`, in order."""
    i = j = 0
    for run in (*shared_lines(list(old), list(new)), Run(len(old), len(new), 0)):
        if (i, j) != (run.old, run.new):
            yield Splice(i, run.old, tuple(new[j : run.new]))
        i, j = run.old + run.length, run.new + run.length
