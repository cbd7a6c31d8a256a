"""Instruction files that other tools read too: AGENTS.md, CLAUDE.md, Copilot's and Cursor's."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ampersat.context.attachment import Attachment, excerpt
from ampersat.context.rules import globs
from ampersat.context.rules.effects import label_matches
from ampersat.context.rules.header import split_header
from ampersat.errors import AmpersatError, SettingsError
from ampersat.notice import Notice
from ampersat.project.config_files import files_in, read_project_file
from ampersat.project.scope import Scope
from ampersat.workspace.files import File

NAMES = ("AGENTS.md", "CLAUDE.md")
COPILOT = ".github/copilot-instructions.md"
CURSOR = ".cursor/rules"


@dataclass(frozen=True)
class Instructions:
    """`applies_to` is the label that brought them in; without one they are always on."""

    attachment: Attachment
    applies_to: str | None = None


def instructions(scope: Scope, labels: list[str]) -> Iterator[Instructions | Notice]:
    """Those that are always on, then those for the files with these labels. One text in two files goes once."""
    seen = {""}
    for path, label in _files(scope, labels).items():
        try:
            file = read_project_file(path, scope)
            found = _cursor_rule(file, labels, scope) if path.suffix.lower() == ".mdc" else _whole(file, label)
        except AmpersatError as error:
            yield Notice("rule", f"these instructions are left out: {error}", file=path)
            continue
        if found and found.attachment.text.strip() not in seen:
            seen.add(found.attachment.text.strip())
            yield found


def _files(scope: Scope, labels: list[str]) -> dict[Path, str | None]:
    """Outer folders come first, so that the nearer file has the last word."""
    top, roots = scope.project.store.root, scope.workspace.roots
    always = [folder / name for folder in _down_to(scope.project.root, top) for name in NAMES]
    files: dict[Path, str | None] = dict.fromkeys([*always, top / COPILOT, *files_in(top / CURSOR, ".mdc")])
    for label in labels:
        path = roots.path(label)
        if root := roots.holding(path):
            for folder in _down_to(path if os.path.isdir(path) else path.parent, root.path):
                files |= {folder / name: label for name in NAMES if folder / name not in files}
    files = {path: label for path, label in files.items() if os.path.lexists(path)}
    # An ignored folder, such as node_modules, holds other people's instructions.
    ignored = scope.off_limits([path.parent for path, label in files.items() if label])
    return {path: label for path, label in files.items() if path.parent not in ignored}


def _down_to(folder: Path, top: Path) -> list[Path]:
    return [each for each in (*reversed(folder.parents), folder) if each.is_relative_to(top)]


def _whole(file: File, label: str | None) -> Instructions:
    return Instructions(excerpt(file, tag="instructions"), label)


def _cursor_rule(file: File, labels: list[str], scope: Scope) -> Instructions | None:
    """One with neither `alwaysApply` nor `globs` is sent only when it is mentioned, as in Cursor."""
    header, body = split_header(file.text)
    if not header and re.match(r"\s*---\s*\n\s*\w+\s*:", file.text):
        raise SettingsError(f"the header of {file.label} never ends; close it with a line of ---")
    attachment = excerpt(file, file.text.count("\n") - body.count("\n") + 1, tag="instructions")
    always = header.get("alwaysapply", "").strip(globs.QUOTES).lower()
    if always not in ("", "true", "yes", "false", "no"):
        raise SettingsError(f"alwaysApply in {file.label} is `{always}`; write true or false")
    if not body.strip():
        return None
    if always in ("true", "yes"):
        return Instructions(attachment)
    patterns = globs.listed(header.get("globs", ""))
    label = next((label for label in labels if label_matches(patterns, label, scope)), None)
    return Instructions(attachment, label) if label else None
