"""Finds the instruction files that other tools read too: AGENTS.md, CLAUDE.md, Copilot's and Cursor's."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ampersat.context.attachment import Attachment, excerpt
from ampersat.context.rules import globs
from ampersat.context.rules.effects import relpath_matches
from ampersat.context.rules.header import split_header
from ampersat.errors import AmpersatError, PatternError, SettingsError
from ampersat.notice import Notice
from ampersat.project.config_files import files_in, read_project_file
from ampersat.project.scope import Scope
from ampersat.workspace.files import File

NAMES = ("AGENTS.md", "CLAUDE.md")
COPILOT = ".github/copilot-instructions.md"
CURSOR = ".cursor/rules"


@dataclass(frozen=True)
class Instructions:
    """The text of one instruction file. `applies_to` is the relpath that it is sent for, or None if always sent."""

    attachment: Attachment
    applies_to: str | None = None


def instructions(scope: Scope, relpaths: list[str]) -> Iterator[Instructions | Notice]:
    """Yields the instructions that are always sent, then those that apply to `relpaths`.

    A text that is in two files is yielded once. A file that cannot be used yields a Notice.
    """
    seen = {""}
    for path, relpath in _files(scope, relpaths).items():
        try:
            file = read_project_file(path, scope)
            found = _cursor_rule(file, relpaths, scope) if path.suffix.lower() == ".mdc" else _whole(file, relpath)
        except PatternError:
            # This is no fault of the file, and is reported once for the whole chat.
            raise
        except AmpersatError as error:
            yield Notice("rule", f"these instructions are left out: {error}", file=path)
            continue
        if found and found.attachment.text.strip() not in seen:
            seen.add(found.attachment.text.strip())
            yield found


def _files(scope: Scope, relpaths: list[str]) -> dict[Path, str | None]:
    """Maps each instruction file to the relpath that it applies to, or to None if it is not tied to one.

    Outer folders come first, so that the model reads the nearest file last.
    """
    top, roots = scope.project.store.root, scope.workspace.roots
    always = [folder / name for folder in _folders_from_top(scope.project.root, top) for name in NAMES]
    files: dict[Path, str | None] = dict.fromkeys([*always, top / COPILOT, *files_in(top / CURSOR, ".mdc")])
    for relpath in relpaths:
        path = roots.path(relpath)
        if root := roots.holding(path):
            for folder in _folders_from_top(path if os.path.isdir(path) else path.parent, root.path):
                files |= {folder / name: relpath for name in NAMES if folder / name not in files}
    files = {path: relpath for path, relpath in files.items() if os.path.lexists(path)}
    # An ignored folder, such as node_modules, holds other people's instructions.
    ignored = scope.off_limits([path.parent for path, relpath in files.items() if relpath])
    return {path: relpath for path, relpath in files.items() if path.parent not in ignored}


def _folders_from_top(folder: Path, top: Path) -> list[Path]:
    return [each for each in (*reversed(folder.parents), folder) if each.is_relative_to(top)]


def _whole(file: File, relpath: str | None) -> Instructions:
    return Instructions(excerpt(file, tag="instructions"), relpath)


def _cursor_rule(file: File, relpaths: list[str], scope: Scope) -> Instructions | None:
    """Returns a Cursor rule if it applies. As in Cursor, one without `alwaysApply` or `globs` must be mentioned."""
    header, body = split_header(file.text)
    if not header and re.match(r"\s*---\s*\n\s*\w+\s*:", file.text):
        raise SettingsError(f"the header of {file.relpath} never ends; close it with a line of ---")
    attachment = excerpt(file, file.text.count("\n") - body.count("\n") + 1, tag="instructions")
    always = header.get("alwaysapply", "").strip(globs.QUOTES).lower()
    if always not in ("", "true", "yes", "false", "no"):
        raise SettingsError(f"alwaysApply in {file.relpath} is `{always}`; write true or false")
    if not body.strip():
        return None
    if always in ("true", "yes"):
        return Instructions(attachment)
    patterns = globs.listed(header.get("globs", ""))
    relpath = next((relpath for relpath in relpaths if relpath_matches(patterns, relpath, scope)), None)
    return Instructions(attachment, relpath) if relpath else None
