"""Parses diffs as models write them: with wrong counts, without headers or numbers, or as search and replace."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ampersat.changes.splices import ApplyError

_NUMBERS = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@(.*)")
_PATCH_FILE = re.compile(r"\*\*\* (Update|Add) File: (.+)")
_NOISE = re.compile(r"diff |index \w+\.\.|Index: |={20}|(?:new file|old|new) mode |\*\*\* (?:Begin|End) ")
_UNSUPPORTED = re.compile(r"deleted file mode |(?:rename|copy) from |Binary files |\*\*\* (?:Delete File|Move to): ")
_ELISION = re.compile(r"(?:\.\.\.|…)\s*")
_SEARCH, _DIVIDER, _REPLACE = (re.compile(rf"{mark}\s*") for mark in ("<{5,9} ?SEARCH", "={5,9}", ">{5,9} ?REPLACE"))
_BY_HAND = "it deletes, renames or copies a file, or changes a binary one; do that by hand"


@dataclass
class Hunk:
    """A Hunk is one changed region of a diff.

    `lines` pairs a sign, one of " -+", with a text. `at` counts the lines before it, and `under` is its heading.
    """

    lines: list[tuple[str, str]] = field(default_factory=list)
    at: int | None = None
    under: str = ""

    def side(self, without: str) -> list[str]:
        return [text for sign, text in self.lines if sign != without]


@dataclass
class Patch:
    """A Patch is one file's part of a diff. `ends_open` says whether its last line has no line end, if known."""

    path: str | None = None
    hunks: list[Hunk] = field(default_factory=list)
    creates: bool = False
    ends_open: bool | None = None


def is_diff(language: str, lines: Sequence[str]) -> bool:
    opens = bool(lines) and lines[0].startswith(("--- ", "diff --git ", "@@ ", "*** Begin Patch"))
    signed = any(line.startswith(("+", "-")) for line in lines[1:])
    return language in ("diff", "patch", "udiff") or (opens and signed) or any(map(_SEARCH.fullmatch, lines))


def patches(lines: Sequence[str]) -> list[Patch]:
    found = _replacements(lines) if any(map(_SEARCH.fullmatch, lines)) else _Unified(lines).read()
    for patch in found:
        patch.hunks = [hunk for hunk in patch.hunks if any(sign != " " for sign, _ in hunk.lines)]
    if not (found := [patch for patch in found if patch.hunks]):
        raise ApplyError("the diff adds and removes nothing; ask for a unified diff")
    return found


class _Unified:
    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self._patches = [Patch()]
        self._hunk = Hunk()
        self._raw: list[str] = []
        self._owed = (0, 0)

    def read(self) -> list[Patch]:
        at = 0
        while at < len(self._lines):
            line = self._lines[at]
            if _UNSUPPORTED.match(line):
                raise ApplyError(_BY_HAND)
            if self._is_header(at):
                self._open(_named(line, self._lines[at + 1]))
                at += 1
            elif named := _PATCH_FILE.match(line):
                self._open(Patch(named[2].strip(), creates=named[1] == "Add"))
            elif line.startswith("@@") or _ELISION.fullmatch(line):
                self._begin(line)
            elif line.startswith("\\ "):
                self._patches[-1].ends_open = bool(self._raw) and not self._raw[-1].startswith("-")
            elif not _NOISE.match(line):
                self._raw.append(line)
                self._owed = (self._owed[0] - (line[:1] != "+"), self._owed[1] - (line[:1] != "-"))
            at += 1
        self._close()
        return self._patches

    def _is_header(self, at: int) -> bool:
        """Returns whether a file header starts here.

        A removed `-- a` above an added `++ b` looks like one, so the hunk's line counts are checked too.
        """
        old, new, after = (*self._lines[at : at + 3], "", "")[:3]
        if not (old.startswith("--- ") and new.startswith("+++ ")):
            return False
        return min(self._owed) <= 0 or (after.startswith("@@") and self._owed != (1, 1))

    def _open(self, patch: Patch) -> None:
        self._close()
        self._patches.append(patch)

    def _begin(self, line: str) -> None:
        self._close()
        if numbers := _NUMBERS.match(line):
            self._owed = int(numbers[2] or 1), int(numbers[3] or 1)
            self._hunk = Hunk(at=max(int(numbers[1]) - (self._owed[0] > 0), 0), under=numbers[4].strip())
        else:
            self._hunk = Hunk(under=line.strip("@ .…"))

    def _close(self) -> None:
        raw = self._raw
        while raw and not raw[-1] and self._owed != (0, 0):
            raw.pop()
            self._owed = (self._owed[0] + 1, self._owed[1] + 1)
        # One unchanged line without its leading space means that none has it.
        bare = any(line[:1] not in " -+" for line in raw)
        self._hunk.lines = [
            (line[0], line[1:]) if line.startswith(("-", "+")) else (" ", line if bare else line[1:]) for line in raw
        ]
        self._patches[-1].hunks.append(self._hunk)
        self._hunk, self._raw, self._owed = Hunk(), [], (0, 0)


def _named(old_line: str, new_line: str) -> Patch:
    old, new = (_unquoted(line[4:].partition("\t")[0].strip()) for line in (old_line, new_line))
    if new == "/dev/null":
        raise ApplyError(_BY_HAND)
    creates = old == "/dev/null"
    if new.startswith("b/") and (creates or old.startswith("a/")):
        if not creates and old[2:] != new[2:]:
            raise ApplyError(_BY_HAND)
        new = new[2:]
    return Patch(new, creates=creates)


def _unquoted(name: str) -> str:
    """Decodes a file name that git has quoted. Git writes the bytes that are not plain ASCII in octal."""
    if not re.fullmatch(r'"(?:[^"\\]|\\[0-3][0-7]{2}|\\["\\t])+"', name):
        return name
    return (
        codecs.decode(name[1:-1].encode(errors="replace"), "unicode_escape").encode("latin-1").decode(errors="replace")
    )


def _replacements(lines: Sequence[str]) -> list[Patch]:
    found, sign = [Patch()], None
    for line in lines:
        if sign is None and _SEARCH.fullmatch(line):
            found[-1].hunks.append(Hunk())
            sign = "-"
        elif sign and _DIVIDER.fullmatch(line):
            if sign == "+":
                raise ApplyError("it is ambiguous where SEARCH ends, since two lines are `=======`; ask for a diff")
            sign = "+"
        elif sign == "+" and _REPLACE.fullmatch(line):
            sign = None
        elif sign:
            found[-1].hunks[-1].lines.append((sign, line))
        elif name := re.fullmatch(r"\s*(?:#|//)?\s*(\S*\w\S*)\s*", line):
            found.append(Patch(name[1]))
    if sign:
        raise ApplyError("a SEARCH block is cut off before its REPLACE line; ask for the rest")
    return found
