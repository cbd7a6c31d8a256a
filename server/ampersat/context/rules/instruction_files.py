"""Finds the instruction files of other coding tools, and says which files each one applies to."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ampersat.context.rules import globs
from ampersat.errors import SettingsError
from ampersat.project.config_files import files_in
from ampersat.project.scope import Scope

Dialect = Literal["plain", "claude", "copilot", "cursor"]
"""Whose header a file has. A plain file has none, and applies to all of its folder."""

AGENTS, OVERRIDE = "AGENTS.md", "AGENTS.override.md"
# Each entry is a file, or a folder with the ending of its files. Private files come last, to have the last word.
_PLACES: tuple[tuple[str, str, Dialect], ...] = (
    (AGENTS, "", "plain"),
    (OVERRIDE, "", "plain"),
    ("CLAUDE.md", "", "plain"),
    (".claude/CLAUDE.md", "", "plain"),
    ("GEMINI.md", "", "plain"),
    (".github/copilot-instructions.md", "", "plain"),
    (".cursorrules", "", "plain"),
    (".claude/rules", ".md", "claude"),
    (".github/instructions", ".instructions.md", "copilot"),
    (".cursor/rules", ".mdc", "cursor"),
    ("CLAUDE.local.md", "", "plain"),
)
_EVERYTHING = {"**", "**/*", "*"}
_UNCLOSED_HEADER = re.compile(r"\s*---\s*\n\s*\w+\s*:")


@dataclass(frozen=True)
class InstructionFile:
    """An instruction file that is not read yet. If it `is_nested`, it counts only for the files under `folder`."""

    path: Path
    folder: Path
    dialect: Dialect
    is_nested: bool


def instruction_files(scope: Scope, relpaths: Sequence[str]) -> list[InstructionFile]:
    """Returns the files of the project's root and of the folders above `relpaths`.

    Outer folders come first, so that the model reads the nearest file last.
    """
    roots = scope.workspace.roots
    always = _folders_from_top(scope.project.root, scope.project.store.root)
    folders = dict.fromkeys(always)
    for path in map(roots.path, relpaths):
        if root := roots.holding(path):
            folders |= dict.fromkeys(_folders_from_top(path if os.path.isdir(path) else path.parent, root.path))
    files = [
        InstructionFile(path, folder, dialect, folder not in always)
        for folder in folders
        for path, dialect in _files_of(folder)
    ]
    # An ignored folder, such as node_modules, holds other people's instructions.
    ignored = scope.off_limits([file.folder for file in files if file.is_nested])
    return [file for file in files if file.folder not in ignored]


def patterns_in(header: dict[str, str], text: str, dialect: Dialect, relpath: str) -> list[str] | None:
    """Returns the globs of the files that a header applies to, or None if it applies whatever the files are.

    With no globs, a Claude rule always applies, and the others never do. Raises SettingsError if the header is wrong.
    """
    if not header and _UNCLOSED_HEADER.match(text):
        raise SettingsError(f"the header of {relpath} never ends; close it with a line of ---")
    if dialect == "cursor":
        always = header.get("alwaysapply", "").strip(globs.QUOTES).lower()
        if always not in ("", "true", "yes", "false", "no"):
            raise SettingsError(f"alwaysApply in {relpath} is `{always}`; write true or false")
        return None if always in ("true", "yes") else globs.listed(header.get("globs", ""))
    patterns = globs.listed(header.get("paths" if dialect == "claude" else "applyto", ""))
    is_for_all = _EVERYTHING.issuperset(patterns) if patterns else dialect == "claude"
    return None if is_for_all else patterns


def _files_of(folder: Path) -> Iterator[tuple[Path, Dialect]]:
    for name, ending, dialect in _PLACES:
        if os.path.lexists(path := folder / name):
            yield from ((each, dialect) for each in (files_in(path, ending) if ending else [path]))


def _folders_from_top(folder: Path, top: Path) -> list[Path]:
    return [each for each in (*reversed(folder.parents), folder) if each.is_relative_to(top)]
