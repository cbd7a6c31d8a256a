"""Matches paths against patterns that are written as in `.gitignore`. Nothing here reads the disk.

`Rules` follows git exactly, and serves code that walks down a tree. `Patterns` matches whole paths against a list from
the user's settings.

A pattern is split at its slashes, and loses one part with each folder entered: in `src`, `src/*.py` has become `*.py`.
So one regular expression, tried on an entry's own name, decides about it. Libraries try every pattern on every whole
path, which is too slow for a large tree.
"""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ampersat.errors import SettingsError

_ANY_DEPTH = "**"
_NEVER = "(?!)"
_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}
_TOKEN = re.compile(r"\\.|\[[!^]?+\]?+(?:\[:\w*:\]|\\.|[^\]\\])*+\]|.", re.DOTALL)
_BRACKET_ITEM = re.compile(r"(\[:\w*:\])|\\?(.)(?:-\\?(.))?", re.DOTALL)
_WHOLE_FOLDER = re.compile(r"(?!#)(!?+)/?+(.+?)(?:/\*\*)+/")
_ESCAPE = re.compile(r"\\.", re.DOTALL)

Tracked = Mapping[str, "Tracked"]
"""Paths as a tree of names: `a/b.py` is `{"a": {"b.py": {}}}`."""


class Pattern(NamedTuple):
    """One line of an ignore file, as seen from one folder.

    `parts` are the globs that remain to be matched, one for each level from here down. `ignores` is false for a `!`
    line. `rank` is higher for later lines or deeper files, where a caller needs to tell matches apart.
    """

    parts: tuple[str, ...]
    ignores: bool
    folders_only: bool
    rank: int = 0


class _NameMatcher(NamedTuple):
    """One expression for all the patterns that end in a folder, and the pattern that each of its groups stands for."""

    match: Callable[[str], re.Match[str] | None]
    by_group: dict[int | None, Pattern]

    def last_match(self, name: str) -> Pattern | None:
        found = self.match(name)
        return self.by_group[found.lastindex] if found else None


@dataclass(frozen=True)
class Rules:
    """The ignore rules for the entries of one folder. Later patterns win.

    `tracked` holds files that git tracks, which are kept even if a pattern ignores them. `all_ignored` means that the
    folder is ignored itself, so that only tracked files are kept. `any_case` is git's `core.ignorecase`.
    """

    patterns: tuple[Pattern, ...] = ()
    in_git: bool = False
    any_case: bool = False
    tracked: Tracked = field(default_factory=dict)
    all_ignored: bool = False

    def adding(self, lines: Iterable[str]) -> "Rules":
        """Returns these rules followed by the lines of an ignore file in this folder."""
        return replace(self, patterns=self.patterns + _parse_lines(tuple(lines)))

    def adding_strictly(self, lines: Iterable[str], rank: int) -> "Rules":
        """Like `adding`, but reads the lines as `Patterns` does, and gives them a `rank` that tells them apart."""
        patterns = (pattern._replace(rank=rank) for pattern in map(_parse_strictly, lines) if pattern)
        return replace(self, patterns=self.patterns + _expanded(patterns))

    def last_match(self, name: str, *, is_folder: bool) -> Pattern | None:
        """Returns the pattern that decides about an entry of this folder, if any."""
        return (self._folders if is_folder else self._files).last_match(name)

    def kept(self, names: Iterable[str], *, folders: bool) -> list[str]:
        """Returns the names that are not ignored. They are all names of files, or all names of `folders`."""
        if self.all_ignored:
            return [name for name in names if name in self.tracked]
        match, by_group = self._folders if folders else self._files
        return [
            n for n in names if not ((found := match(n)) and by_group[found.lastindex].ignores) or n in self.tracked
        ]

    def inside(self, name: str) -> "Rules":
        """Returns the rules that the subfolder `name` inherits."""
        all_ignored = self.all_ignored or bool((last := self._folders.last_match(name)) and last.ignores)
        everywhere, inherits_more = self._inheritance
        if not inherits_more(name):
            patterns = everywhere
        else:
            patterns = _expanded(
                pattern if pattern.parts[0] == _ANY_DEPTH else pattern._replace(parts=pattern.parts[1:])
                for pattern in self.patterns
                if pattern.parts[0] == _ANY_DEPTH
                or (pattern.parts[1:] and _glob(pattern.parts[0], self.any_case).match(name))
            )
        if not self.tracked and all_ignored == self.all_ignored and patterns == self.patterns:
            return self
        return Rules(patterns, self.in_git, self.any_case, self.tracked.get(name, {}), all_ignored)

    @functools.cached_property
    def _files(self) -> _NameMatcher:
        return _name_matcher(self.patterns, False, self.any_case)

    @functools.cached_property
    def _folders(self) -> _NameMatcher:
        return _name_matcher(self.patterns, True, self.any_case)

    @functools.cached_property
    def _inheritance(self) -> tuple[tuple[Pattern, ...], Callable[[str], object]]:
        return _inheritance(self.patterns, self.any_case)


class Patterns:
    """A list of patterns from a setting or a rule. An invalid one raises SettingsError.

    It differs from git in two ways. A later `!` line also makes an exception inside a folder that an earlier line
    matches, so `gen/` with `!gen/keep.py` spares that file. And `gen/**/` matches all of `gen`, where git matches only
    its subfolders.
    """

    def __init__(self, lines: Iterable[str]) -> None:
        patterns = filter(None, map(_parse_strictly, lines))
        runs = itertools.groupby(patterns, lambda pattern: pattern.ignores)
        ranked = (pattern._replace(rank=rank) for rank, (_, run) in enumerate(runs, 1) for pattern in run)
        self._top = Rules(_expanded(ranked))
        self._in_folder = functools.lru_cache(maxsize=4096)(self._walk_to)

    def matches(self, relpath: str) -> bool:
        """Returns whether the list matches a path or a folder above it. A folder's path ends with a slash."""
        relpath = relpath.removeprefix("./").lstrip("/")
        if not (relpath and self._top.patterns):
            return False
        folder, _, name = relpath.rpartition("/")
        rules, rank = self._in_folder(folder)
        return _rank_after(rank, rules._files.last_match(name)) > 0

    def _walk_to(self, folder: str) -> tuple[Rules, int]:
        """Returns the rules inside a folder, and the rank of the line that matches the folder, or 0 if none does."""
        rules, rank = self._top, 0
        for name in filter(None, folder.split("/")):
            rules, rank = rules.inside(name), _rank_after(rank, rules._folders.last_match(name))
        return rules, rank


def _rank_after(rank: int, pattern: Pattern | None) -> int:
    """Returns an entry's rank, given that of its folder and the last pattern that matches its own name."""
    if pattern is None or pattern.rank < rank:
        return rank
    return pattern.rank if pattern.ignores else 0


def _parse_strictly(line: str) -> Pattern | None:
    """Parses a line of `Patterns`. Unlike git, it rejects an invalid line, and drops a stray tab at the end."""
    text = line if line.endswith("\\ ") else line.rstrip()
    if whole_folder := _WHOLE_FOLDER.fullmatch(text):
        text = f"{whole_folder[1]}/{whole_folder[2]}/"
    pattern = _parse(text)
    if text == "!" or (pattern and any("\\" in _ESCAPE.sub("", part) for part in pattern.parts)):
        raise SettingsError(f"a path pattern is not valid: Invalid git pattern: {line!r}; write it as in .gitignore")
    return pattern


@functools.lru_cache(maxsize=256)
def _parse_lines(lines: tuple[str, ...]) -> tuple[Pattern, ...]:
    return _expanded(filter(None, map(_parse, lines)))


def _parse(line: str) -> Pattern | None:
    """Returns None for a blank line or a comment. Spaces at the end count only after a backslash."""
    line = line.rstrip(" ") + " " * bool(re.search(r"(?<!\\)(\\\\)*\\ +\Z", line[-200:]))
    glob = line.removeprefix("!").removesuffix("/")
    if not glob.strip("/") or line.startswith("#"):
        return None
    parts = _split(glob.removeprefix("/")) if "/" in glob else [_ANY_DEPTH, glob]
    parts = [_ANY_DEPTH if len(part) > 2 and not part.strip("*") else part for part in parts]
    if parts[-1] == _ANY_DEPTH:
        parts.append("*")
    return Pattern(tuple(parts), not line.startswith("!"), line.endswith("/"))


def _split(glob: str) -> list[str]:
    """Splits a glob at its slashes, but not at one in brackets, as in `[^/]`."""
    parts = [""]
    for token in _TOKEN.findall(glob):
        if token in ("/", "\\/"):
            parts.append("")
        else:
            parts[-1] += token
    return parts


def _expanded(patterns: Iterable[Pattern]) -> tuple[Pattern, ...]:
    """Adds `a` after `**/a`, since `**` also stands for no folder at all. Of equal patterns it keeps the last."""
    expanded = []
    for pattern in patterns:
        expanded.append(pattern)
        while pattern.parts[0] == _ANY_DEPTH:
            pattern = pattern._replace(parts=pattern.parts[1:])
            expanded.append(pattern)
    return tuple(reversed(dict.fromkeys(reversed(expanded))))


@functools.lru_cache(maxsize=256)
def _inheritance(patterns: tuple[Pattern, ...], any_case: bool) -> tuple[tuple[Pattern, ...], Callable[[str], object]]:
    """Returns the patterns that every subfolder inherits, and a test for the names of those that inherit more."""
    everywhere = _expanded(pattern for pattern in patterns if pattern.parts[0] == _ANY_DEPTH)
    globs = {p.parts[0] for p in patterns if p.parts[1:] and p.parts[0] != _ANY_DEPTH}
    return everywhere, _compile(map(_translate, sorted(globs)), any_case).match


@functools.lru_cache(maxsize=256)
def _name_matcher(patterns: tuple[Pattern, ...], folders: bool, any_case: bool) -> _NameMatcher:
    """Builds an expression with a group for each run of patterns that have the same effect, the latest run first."""
    ending = (p for p in reversed(patterns) if len(p.parts) == 1 and (folders or not p.folders_only))
    runs = [list(run) for _, run in itertools.groupby(ending, lambda pattern: (pattern.ignores, pattern.rank))]
    groups = (f"({'|'.join(_translate(pattern.parts[0]) for pattern in run)})" for run in runs)
    return _NameMatcher(_compile(groups, any_case).match, {group: run[0] for group, run in enumerate(runs, 1)})


@functools.lru_cache(maxsize=4096)
def _glob(part: str, any_case: bool) -> re.Pattern[str]:
    return _compile([_translate(part)], any_case)


def _compile(alternatives: Iterable[str], any_case: bool) -> re.Pattern[str]:
    return re.compile("|".join(alternatives) or _NEVER, re.DOTALL | re.IGNORECASE * any_case)


@functools.lru_cache(maxsize=4096)
def _translate(glob: str) -> str:
    """Returns the regular expression for one name. `fnmatch` knows neither backslashes nor `[[:digit:]]`."""
    pieces = [""]
    for token in _TOKEN.findall(glob):
        if token == "*":
            pieces.append("")
        else:
            pieces[-1] += _translate_token(token)
    if len(pieces) == 1:
        return rf"{pieces[0]}\Z"
    first, *middle, last = pieces
    # Without atomic groups, each star would multiply the time that a failing match takes.
    return first + "".join(f"(?>.*?{piece})" for piece in middle if piece) + rf".*{last}\Z"


def _translate_token(token: str) -> str:
    """Translates what matches one character. As in git, an unclosed bracket or a final backslash matches nothing."""
    if token in ("[", "\\"):
        return _NEVER
    if not token.startswith("["):
        return "." if token == "?" else re.escape(token[-1])
    negated = token[1] in "!^"
    members = ""
    for named, low, high in _BRACKET_ITEM.findall(token[1 + negated : -1]):
        if not named:
            members += re.escape(low) + (f"-{re.escape(high)}" if high > low else "")
        elif named[2:-2] in _CLASSES:
            members += _CLASSES[named[2:-2]]
        else:
            return _NEVER
    return f"[{'^' * negated}{members}]"
