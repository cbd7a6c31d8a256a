"""What a walk leaves out: what git ignores, and outside git the usual junk as well.

The rules move down with the walk, so an entry is judged by one match on its own name. pathspec tries every pattern
on every whole path, which is too slow for a large tree and wrong for `!folder/`; `git check-ignore` needs a repository.
"""

import fnmatch
import functools
import itertools
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from ampersat.errors import UnreadableError
from ampersat.workspace.files import read_regular
from ampersat.workspace.git import git

MAX_IGNORE_BYTES = 1_000_000
JUNK = (
    *("node_modules/", "bower_components/", "__pycache__/", ".venv/", ".tox/", ".nox/", "*.egg-info/", ".*_cache/"),
    *(".cache/", ".gradle/", ".next/", ".nuxt/", ".terraform/", ".idea/", ".hg/", ".svn/", ".bzr/", ".jj/"),
    *("*.pyc", "*.o", "*.class", "*.swp", "*~", ".DS_Store", "Thumbs.db"),
)
JUNK_MARKS = frozenset({"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"})
"""A folder that holds one of these was made by a tool."""
JUNK_AT_HOME = ("/.*/", "/Library/", "/AppData/", "/Applications/", "/snap/", "/go/pkg/")

_ANY_DEPTH = "**"
_CLASSES = {"alpha": "a-zA-Z", "digit": "0-9", "alnum": "a-zA-Z0-9", "upper": "A-Z", "lower": "a-z", "space": " \t"}

Tracked = Mapping[str, "Tracked"]


class Pattern(NamedTuple):
    """`parts` are the globs that remain to be matched, one for each level from here down."""

    parts: tuple[str, ...]
    ignores: bool
    folders_only: bool


@dataclass(frozen=True)
class Rules:
    """The rules for the entries of one folder. Later patterns win.

    `tracked` leads to the files that git tracks although they are ignored. A `closed` folder is ignored itself.
    """

    patterns: tuple[Pattern, ...] = ()
    in_git: bool = False
    any_case: bool = False
    tracked: Tracked = field(default_factory=dict)
    closed: bool = False

    def adding(self, lines: Iterable[str]) -> "Rules":
        return replace(self, patterns=self.patterns + _unfolded(filter(None, map(_pattern, lines))))

    def adding_file(self, file: Path) -> "Rules":
        try:
            data = read_regular(file, file.name, MAX_IGNORE_BYTES)
        except UnreadableError:
            return self
        return self.adding(re.split(r"\r?\n", os.fsdecode(data.removeprefix(b"\xef\xbb\xbf"))))

    def kept(self, names: Iterable[str], *, folders: bool) -> list[str]:
        if self.closed:
            return [name for name in names if name in self.tracked]
        match, ignores = _judge(self.patterns, folders, self.any_case)
        return [n for n in names if not ((found := match(n)) and ignores[found.lastindex]) or n in self.tracked]

    def inside(self, name: str) -> "Rules":
        """The rules that the folder `name` inherits."""
        match, ignores = _judge(self.patterns, True, self.any_case)
        closed = self.closed or bool((found := match(name)) and ignores[found.lastindex])
        floating, anchored = _by_reach(self.patterns)
        if not anchored or not any(_glob(part, self.any_case).match(name) for part in anchored):
            patterns = floating
        else:
            patterns = _unfolded(
                pattern if pattern.parts[0] == _ANY_DEPTH else pattern._replace(parts=pattern.parts[1:])
                for pattern in self.patterns
                if pattern.parts[1:] and _glob(pattern.parts[0], self.any_case).match(name)
            )
        below = Rules(patterns, self.in_git, self.any_case, self.tracked.get(name, {}), closed)
        return self if below == self else below


@dataclass(frozen=True)
class Repository:
    """`rules` are those that its folder inherits. They depend on the files in `sources`."""

    rules: Rules
    sources: tuple[Path, ...]


def repository(folder: Path) -> Repository | None:
    """The repository that `folder` lies in or is the top of. None if there is none, or if it ignores the folder."""
    try:
        asked = git(folder, "rev-parse", "--show-prefix", "--git-path", "index", "--git-path", "info/exclude")
        prefix, index, exclude = os.fsdecode(asked).split("\n")[:3]
        settings = git(folder, "config", "-z", "--get-regexp", r"^core\.(excludesfile|ignorecase)$", fine=(0, 1))
        ignored = git(folder, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    except UnreadableError:
        return None
    core = dict(entry.partition("\n")[::2] for entry in os.fsdecode(settings).split("\0"))
    default = os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git", "ignore")
    steps = prefix.split("/")[:-1]
    above = Path(os.path.normpath(folder.joinpath(*[".."] * len(steps))))
    rules = Rules(in_git=True, any_case=core.get("core.ignorecase", "").lower() in ("true", "yes", "on", "1"))
    rules = rules.adding_file(above / os.path.expanduser(core.get("core.excludesfile", default)))
    rules = rules.adding_file(folder / exclude)
    sources = [folder / index, folder / exclude]
    for step in steps:
        sources.append(above / ".gitignore")
        rules, above = rules.adding_file(sources[-1]).inside(step), above / step
    if rules.closed:
        return None
    tracked = _nested(os.fsdecode(ignored).split("\0")[:-1])
    return Repository(replace(rules, tracked=tracked), tuple(Path(os.path.normpath(path)) for path in sources))


def _nested(paths: Iterable[str]) -> Tracked:
    top: dict[str, Any] = {}
    for path in paths:
        node = top
        for name in path.split("/"):
            node = node.setdefault(name, {})
    return top


def _pattern(line: str) -> Pattern | None:
    line = line.rstrip(" ") + " " * bool(re.search(r"(?<!\\)(\\\\)*\\ +\Z", line[-200:]))
    glob = line.removeprefix("!").removesuffix("/")
    if not glob.strip("/") or line.startswith("#"):
        return None
    parts = glob.removeprefix("/").split("/") if "/" in glob else [_ANY_DEPTH, glob]
    if parts[-1] == _ANY_DEPTH:
        parts.append("*")
    return Pattern(tuple(parts), not line.startswith("!"), line.endswith("/"))


def _unfolded(patterns: Iterable[Pattern]) -> tuple[Pattern, ...]:
    """`**` also stands for no folder at all. Of equal patterns only the last counts."""
    unfolded = []
    for pattern in patterns:
        unfolded.append(pattern)
        while pattern.parts[0] == _ANY_DEPTH:
            pattern = pattern._replace(parts=pattern.parts[1:])
            unfolded.append(pattern)
    return tuple(reversed(dict.fromkeys(reversed(unfolded))))


@functools.lru_cache(maxsize=256)
def _by_reach(patterns: tuple[Pattern, ...]) -> tuple[tuple[Pattern, ...], tuple[str, ...]]:
    """What every folder inherits, and the globs of the folders that inherit more."""
    floating = _unfolded(pattern for pattern in patterns if pattern.parts[0] == _ANY_DEPTH)
    return floating, tuple({p.parts[0] for p in patterns if p.parts[1:] and p.parts[0] != _ANY_DEPTH})


@functools.lru_cache(maxsize=256)
def _judge(
    patterns: tuple[Pattern, ...], folders: bool, any_case: bool
) -> tuple[Callable[[str], re.Match[str] | None], dict[int | None, bool]]:
    """One expression with a group for each run of patterns that agree, latest first; and what each group means."""
    ending = (p for p in reversed(patterns) if len(p.parts) == 1 and (folders or not p.folders_only))
    runs = [
        (ignores, "|".join(_glob(pattern.parts[0], False).pattern for pattern in run))
        for ignores, run in itertools.groupby(ending, lambda pattern: pattern.ignores)
    ]
    expression = re.compile("|".join(f"({run})" for _, run in runs) or "(?!)", re.IGNORECASE * any_case)
    return expression.match, {group: ignores for group, (ignores, _) in enumerate(runs, 1)}


@functools.lru_cache(maxsize=4096)
def _glob(part: str, any_case: bool) -> re.Pattern[str]:
    part = re.sub(r"\[:(\w+):\]", lambda named: _CLASSES.get(named[1], ""), part)
    part = re.sub(r"\\(.)|\[\^", lambda odd: "[!" if not odd[1] else f"[{odd[1]}]" if odd[1] in "*?[" else odd[1], part)
    return re.compile(fnmatch.translate(part), re.IGNORECASE * any_case)
