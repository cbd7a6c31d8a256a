"""Parses diffs as models write them: with wrong counts, or without headers or numbers."""

import codecs
import re
from collections.abc import Sequence

from ampersat.changes.reading.patch import Hunk, Patch
from ampersat.changes.reading.search_replace import SEARCH, replacements
from ampersat.changes.splices import ApplyError, PlaceError

_NUMBERS = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@(.*)")
_PATCH_FILE = re.compile(r"\*\*\* (Update|Add|Delete) File: (.+)")
_GIT_FILE = re.compile(r'diff --git (?:"?a/.+ ("?b/.+)|\S+ (\S+))')
_RENAME = re.compile(r"(rename from|rename to|\*\*\* Move to:) (.+)")
_NOISE = re.compile(r"diff |index \w+\.\.|Index: |={20}|(?:old|new) mode |similarity index |\*\*\* (?:Begin|End) ")
_UNSUPPORTED = re.compile(r"copy from |Binary files |GIT binary patch")
_ELISION = re.compile(r"(?:\.\.\.|…)\s*")
_ARGUMENT = r'("[^"$`*]+"|[\w.][\w./-]*\w)'
_GIT_COMMAND = re.compile(rf"(?:\$ )?git (?:mv {_ARGUMENT} {_ARGUMENT}|rm {_ARGUMENT})\s*")


def is_diff(language: str, lines: Sequence[str]) -> bool:
    opens = bool(lines) and lines[0].startswith(("--- ", "@@"))
    signed = any(line.startswith(("+", "-")) for line in lines[1:])
    return (
        language in ("diff", "patch", "udiff")
        or (opens and signed)
        or (bool(lines) and lines[0].startswith(("diff --git ", "*** Begin Patch", "rename from ")))
        or any(map(SEARCH.fullmatch, lines))
    )


def patches(lines: Sequence[str]) -> list[Patch]:
    """Returns the patches in a diff or in SEARCH/REPLACE edits, one for each file."""
    by_path: dict[str | None, Patch] = {}
    for patch in replacements(lines) if any(map(SEARCH.fullmatch, lines)) else _Unified(lines).read():
        patch.hunks = [hunk for hunk in patch.hunks if any(sign != " " for sign, _ in hunk.lines)]
        is_change = patch.hunks or patch.creates or patch.deletes or patch.source
        if is_change and by_path.setdefault(patch.path, patch) is not patch:
            by_path[patch.path].hunks += patch.hunks
    if not by_path:
        raise PlaceError("the diff adds and removes nothing")
    return list(by_path.values())


def git_commands(lines: Sequence[str]) -> list[Patch]:
    """Returns the patches for a script that only renames and deletes files with `git mv` and `git rm`."""
    found = []
    for line in lines:
        if command := _GIT_COMMAND.fullmatch(line):
            source, renamed, deleted = (name and name.strip('"') for name in command.groups())
            found.append(Patch(deleted, deletes=True) if deleted else Patch(renamed, source=source))
        elif not re.fullmatch(r"\s*(?:#.*|mkdir -p [\w./-]+)?", line):
            return []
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
                raise ApplyError("the diff copies a file or changes a binary one; do that by hand")
            if self._is_header(at):
                self._open(_named(line, self._lines[at + 1]))
                at += 1
            elif named := _PATCH_FILE.match(line):
                self._open(Patch(named[2].strip(), creates=named[1] == "Add", deletes=named[1] == "Delete"))
            elif named := _GIT_FILE.fullmatch(line):
                self._open(Patch(named[2] or _unquoted(named[1])[2:]))
            elif renamed := _RENAME.match(line):
                self._rename(renamed[1], _unquoted(renamed[2].strip()))
            elif line.startswith(("new file mode ", "deleted file mode ")):
                self._patches[-1].creates, self._patches[-1].deletes = line[0] == "n", line[0] == "d"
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
        """Starts a file's patch. Git's headers name a file twice, and the first keeps what only it says."""
        self._close()
        last = self._patches[-1]
        if last.path == patch.path and not any(hunk.lines for hunk in last.hunks):
            patch.source = self._patches.pop().source or patch.source
        self._patches.append(patch)

    def _rename(self, words: str, name: str) -> None:
        if words == "rename from":
            self._open(Patch(source=name))
        else:
            patch = self._patches[-1]
            patch.source, patch.path = patch.source or patch.path, name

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
    if old.startswith(("a/", "/dev/null")) and new.startswith(("b/", "/dev/null")):
        old, new = old.removeprefix("a/"), new.removeprefix("b/")
    if new == "/dev/null":
        return Patch(old, deletes=True)
    return Patch(new, creates=old == "/dev/null", source=None if old in (new, "/dev/null") else old)


def _unquoted(name: str) -> str:
    """Decodes a file name that git has quoted. Git writes the bytes that are not plain ASCII in octal."""
    if not re.fullmatch(r'"(?:[^"\\]|\\[0-3][0-7]{2}|\\["\\t])+"', name):
        return name
    return (
        codecs.decode(name[1:-1].encode(errors="replace"), "unicode_escape").encode("latin-1").decode(errors="replace")
    )
