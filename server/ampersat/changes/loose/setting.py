"""Holds all that placing a loose block knows: the file, and what the chat says about the block's place."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ampersat.changes.gaps import comment_pattern, is_marker
from ampersat.changes.indentation import depth_of, indent_of
from ampersat.changes.loose.stretches import Stretches
from ampersat.index.symbols.parsed import Definition

_REMOVING = r"(?:remov|delet|drop|renam|replac|inlin)"
_WHOLE_FILE = re.compile(r"(?i)\b(?:entire|whole|full|complete)(?: \w+)? (?:file|contents?)\b|replace the contents? of")
_WRAPPER = "Block"


@dataclass(frozen=True)
class Excerpt:
    """An Excerpt is a block that is valid code by itself, as `lines` without their common `margin`.

    It `is_member` if it is valid only inside a class.
    """

    lines: Sequence[str]
    definitions: Sequence[Definition]
    margin: str
    is_member: bool


@dataclass(frozen=True)
class Setting:
    """A Setting is the file `relpath` with its `lines`. `outline` finds the definitions in any lines of that language,
    and `parses` says whether they are valid in it.

    The rest are hints, which never place a block by themselves. `is_named` says that the reply names this file, and
    `prose` is the paragraph above the block. `cited` is the slice that the reply points to, and `asked` is the one that
    the user asked about. `replaced` is one that the block is said to replace, as in a rewrite of a selection.
    """

    relpath: str
    lines: Sequence[str]
    outline: Callable[[Sequence[str]], Sequence[Definition]]
    parses: Callable[[Sequence[str]], bool]
    is_named: bool = False
    prose: str = ""
    cited: tuple[int, int] | None = None
    asked: tuple[int, int] | None = None
    replaced: tuple[int, int] | None = None

    @functools.cached_property
    def definitions(self) -> Sequence[Definition]:
        return self.outline(self.lines)

    @functools.cached_property
    def comment(self) -> re.Pattern[str]:
        return comment_pattern(self.relpath)

    def is_code(self, line: str) -> bool:
        return bool(line.strip()) and not self.comment.match(line) and not is_marker(line)

    def stretches(self, block: Sequence[str], within: range | None = None, *, is_pinned: bool = False) -> Stretches:
        return Stretches(
            block, self.lines, range(len(self.lines)) if within is None else within, self.comment, is_pinned
        )

    def excerpt(self, block: Sequence[str]) -> Excerpt | None:
        """Returns the block's definitions, or None if it has none or starts or ends in the middle of something."""
        code = [line for line in block if self.is_code(line)]
        if not code or depth_of(code[0]) > min(map(depth_of, code)):
            return None
        margin = indent_of(code[0])
        lines = [line.removeprefix(margin) for line in block]
        filler = "..." if self.relpath.endswith((".py", ".pyi")) else ""
        bare = [indent_of(line) + filler if is_marker(line) else line for line in lines]
        if (found := self.outline(bare)) and self.parses(bare):
            return Excerpt(lines, found, margin, is_member=False)
        # In most languages a method is none without a class around it.
        wrapped = [f"class {_WRAPPER} {{", *bare, "}"]
        found = [_unwrapped(member) for member in self.outline(wrapped) if member.parent]
        return Excerpt(lines, found, margin, is_member=True) if found and self.parses(wrapped) else None

    def names(self, name: str) -> bool:
        return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", self.prose))

    def says_removed(self, name: str) -> bool:
        """Returns whether the prose says to remove or rename that definition, as in "Remove the unused `parse`"."""
        word = rf"(?<!\w){re.escape(name.strip(chr(34)))}(?!\w)"
        active = rf"(?i:{_REMOVING})\w*(?: (?!from |in |of |with |to )[^\s.;]+){{0,4}}? \W*{word}"
        return bool(re.search(rf"{active}|{word}\W* (?:is |was )?{_REMOVING}ed", self.prose))

    @property
    def says_whole_file(self) -> bool:
        return self.is_named and bool(_WHOLE_FILE.search(self.prose))

    @property
    def says_added(self) -> bool:
        return bool(re.search(r"(?i)\b(?:add|append|new|another)", self.prose))


def _unwrapped(member: Definition) -> Definition:
    parent = member.parent.removeprefix(_WRAPPER).lstrip(".")
    return replace(member, parent=parent, first=member.first - 1, line=member.line - 1, last=member.last - 1)
