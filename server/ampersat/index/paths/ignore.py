"""Decides which files are ignored: those that git ignores, and outside git also the usual output of tools.

`Tree` applies these rules while it lists whole folders. `ignored` applies them to a few given paths.
"""

import os
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ampersat.errors import UnreadableError
from ampersat.gitignore import Rules, Tracked
from ampersat.workspace.files import Workspace, read_regular
from ampersat.workspace.git import git
from ampersat.workspace.repositories import Repositories, Repository, find_repository

MAX_IGNORE_BYTES = 1_000_000
JUNK = (
    *("node_modules/", "bower_components/", "__pycache__/", ".venv/", ".tox/", ".nox/", "*.egg-info/", ".*_cache/"),
    *(".cache/", ".gradle/", ".next/", ".nuxt/", ".terraform/", ".idea/", ".hg/", ".svn/", ".bzr/", ".jj/"),
    *("*.pyc", "*.o", "*.class", "*.swp", "*~", ".DS_Store", "Thumbs.db"),
)
JUNK_MARKS = frozenset({"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"})
"""A folder that holds one of these was made by a tool. Outside git, all that it holds is ignored."""
JUNK_AT_HOME = ("/.*/", "/Library/", "/AppData/", "/Applications/", "/snap/", "/go/pkg/")
OUTSIDE_GIT = Rules().adding(JUNK)
# More would make the command line too long on Windows.
_MAX_GIT_ARGUMENTS = 100

_Pending = list[tuple[tuple[str, ...], Path]]
"""Paths to be judged, each after the names that lead to it from the current folder."""


@dataclass(frozen=True)
class GitRules:
    """The rules that a folder inherits from its repository, and the files (`sources`) whose change outdates them."""

    rules: Rules
    sources: tuple[Path, ...]


def git_rules(folder: Path) -> GitRules | None:
    """Returns what is needed to list `folder`. Returns None if it is in no repository, or if that ignores it."""
    repository = find_repository(folder)
    if not repository or not (rules := _inherited(repository)):
        return None
    try:
        tracked = _tracked(folder, "--ignored", "--exclude-standard")
    except UnreadableError:
        return None
    above = (repository.top.joinpath(*repository.steps[:depth], ".gitignore") for depth in range(len(repository.steps)))
    return GitRules(replace(rules, tracked=tracked), (repository.index, repository.excludes, *above))


def home_folder() -> str:
    return os.path.realpath(os.path.expanduser("~"))


def with_own_rules(rules: Rules, folder: str, *, is_home: bool, has_gitignore: bool) -> Rules:
    """Adds a folder's own rules to those that it inherits."""
    if is_home:
        rules = rules.adding(JUNK_AT_HOME)
    return _with_file(rules, Path(folder, ".gitignore")) if has_gitignore else rules


def ignored(workspace: Workspace, paths: Iterable[Path]) -> set[Path]:
    """Returns those of `paths` that are ignored. They need not exist. A path outside the roots is never ignored.

    The ignore files are read on every call. Git runs at most once for each repository, and only if a pattern matches,
    to say which files it tracks. It also runs when a repository is first seen or its configuration has changed.
    """
    tops = sorted((root.path.parts for root in workspace.roots.all), key=len, reverse=True)
    by_root: dict[tuple[str, ...], _Pending] = defaultdict(list)
    for path in paths:
        parts = path.parts
        for top in tops:
            if parts[: len(top)] == top:
                by_root[top].append((parts[len(top) :], path))
                break
    return {
        path
        for top, pending in by_root.items()
        for path in _ignored_under(Path(*top), pending, workspace.repositories, is_root=True)
    }


@dataclass
class _Outcome:
    """The paths that are ignored, and those in nested repositories, each by the relative path of the deciding entry."""

    ignored: dict[str, _Pending] = field(default_factory=dict)
    nested: dict[str, _Pending] = field(default_factory=dict)


def _ignored_under(top: Path, pending: _Pending, repositories: Repositories, *, is_root: bool) -> list[Path]:
    """Judges paths under a root, a submodule or a nested clone. No rule from further up applies in the last two."""
    repository = repositories.around(top)
    rules = (repository and _inherited(repository)) or OUTSIDE_GIT
    outcome = _follow(top, rules, pending, is_root)
    if outcome.ignored and rules.in_git and (tracked := _tracked_among(top, outcome.ignored)):
        outcome = _follow(top, replace(rules, tracked=tracked), pending, is_root)
    found = [path for inside in outcome.ignored.values() for _, path in inside]
    for nested, inside in outcome.nested.items():
        found += _ignored_under(top / nested, inside, repositories, is_root=False)
    return found


def _follow(top: Path, rules: Rules, pending: _Pending, is_root: bool) -> _Outcome:
    """Walks down as `Tree` does, but only towards the given paths, and without listing any folder."""
    outcome, home = _Outcome(), home_folder()
    waiting = [("", str(top), rules, pending)]
    while waiting:
        prefix, folder, rules, pending = waiting.pop()
        if prefix and _exists(folder, ".git"):
            outcome.nested[prefix] = pending
            continue
        rules = with_own_rules(rules, folder, is_home=folder == home, has_gitignore=_exists(folder, ".gitignore"))
        if not rules.in_git and (prefix or not is_root) and any(_exists(folder, mark) for mark in JUNK_MARKS):
            rules = replace(rules, all_ignored=True)
        by_name: dict[str, _Pending] = defaultdict(list)
        for names, path in pending:
            if names:
                by_name[names[0]].append((names[1:], path))
        as_file, as_folder = set(rules.kept(by_name, folders=False)), set(rules.kept(by_name, folders=True))
        for name, inside in by_name.items():
            leads_on = any(names for names, _ in inside)
            is_kept = name in as_folder
            # The disk is asked what the entry is only where that matters.
            if not leads_on and is_kept != (name in as_file) and not _is_folder(os.path.join(folder, name)):
                is_kept = not is_kept
            if not is_kept:
                outcome.ignored[prefix + name] = inside
            elif leads_on:
                waiting.append(
                    (f"{prefix}{name}/", f"{folder.rstrip(os.sep)}{os.sep}{name}", rules.inside(name), inside)
                )
    return outcome


def _exists(folder: str, name: str) -> bool:
    # `os.path.exists` takes twice as long for a missing file, and nearly all of these are missing.
    return "\0" not in folder and os.access(f"{folder}{os.sep}{name}", os.F_OK)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _inherited(repository: Repository) -> Rules | None:
    """Returns the rules that reach the folder from which the repository was found, or None if they ignore it."""
    rules = Rules(in_git=True, any_case=repository.any_case)
    rules = _with_file(_with_file(rules, repository.user_excludes), repository.excludes)
    above = repository.top
    for step in repository.steps:
        rules, above = _with_file(rules, above / ".gitignore").inside(step), above / step
    return None if rules.all_ignored else rules


def _with_file(rules: Rules, file: Path) -> Rules:
    try:
        data = read_regular(file, file.name, MAX_IGNORE_BYTES)
    except UnreadableError:
        return rules
    return rules.adding(os.fsdecode(data.removeprefix(b"\xef\xbb\xbf")).replace("\r\n", "\n").split("\n"))


def _tracked_among(folder: Path, entries: Collection[str]) -> Tracked:
    """Returns at least the tracked files at or under `entries`. If git fails there are none, so all stay ignored."""
    if len(entries) > _MAX_GIT_ARGUMENTS:
        entries = [posixpath.commonpath(list(entries)) or "."]
    try:
        return _tracked(folder, "--", *entries)
    except UnreadableError:
        return {}


def _tracked(folder: Path, *options: str) -> Tracked:
    top: dict[str, Any] = {}
    for path in os.fsdecode(git(folder, "ls-files", "-z", "--cached", *options)).split("\0")[:-1]:
        node = top
        for name in path.split("/"):
            node = node.setdefault(name, {})
    return top
