"""Defines the patch, which is an exact edit of one file, whatever notation it was written in."""

from dataclasses import dataclass, field


@dataclass
class Hunk:
    """A Hunk is one changed region of a patch.

    `lines` pairs a sign, one of " -+", with a text. `at` counts the lines before it, and `under` is its heading.
    """

    lines: list[tuple[str, str]] = field(default_factory=list)
    at: int | None = None
    under: str = ""

    @property
    def old(self) -> list[str]:
        return [text for sign, text in self.lines if sign != "+"]

    @property
    def new(self) -> list[str]:
        return [text for sign, text in self.lines if sign != "-"]


@dataclass
class Patch:
    """A Patch is one file's part of a diff, or its SEARCH/REPLACE edits.

    `source` is the file's present name if the patch gives it another. `ends_open` says whether its last line has no
    line end, if known.
    """

    path: str | None = None
    hunks: list[Hunk] = field(default_factory=list)
    creates: bool = False
    deletes: bool = False
    source: str | None = None
    ends_open: bool | None = None
