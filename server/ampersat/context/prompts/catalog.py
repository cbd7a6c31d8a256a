"""Lists the prompt files and skills that can be called: the project's, the user's and those that come with Ampersat."""

import functools
import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ampersat.chat.body import COMMANDS, PROMPT_NAME
from ampersat.context.rules.header import scalar, split_header
from ampersat.decoding import decode_unchecked, with_line_feeds
from ampersat.errors import UnreadableError
from ampersat.project.config_files import MAX_FILES, files_in
from ampersat.project.scope import ProjectScope
from ampersat.settings.home import config_folder
from ampersat.stamps import Stamp, stamp_of
from ampersat.workspace.files import read_regular

Dialect = Literal["ampersat", "claude", "skill", "copilot", "gemini"]
"""Whose header and placeholders a file has. Cursor has none of its own, so its commands are read as Claude's."""
Owner = Literal["project", "user", "ampersat"]

SKILL = "SKILL.md"
_SHIPPED = Path(__file__).parents[2] / "data" / "prompts"
# These are looked for in the project and in the home folder. Of two files with one name, the first is used.
_PLACES: tuple[tuple[str, str, Dialect], ...] = (
    (".ampersat/prompts", ".md", "ampersat"),
    *((f".{tool}/skills", SKILL, "skill") for tool in ("agents", "claude", "github", "copilot", "cursor")),
    (".claude/commands", ".md", "claude"),
    (".github/prompts", ".prompt.md", "copilot"),
    (".cursor/commands", ".md", "claude"),
    (".gemini/commands", ".toml", "gemini"),
)
_HEADER_BYTES = 8192


@dataclass(frozen=True)
class PromptFile:
    """A prompt file or skill that is not read yet. `name` is what follows the slash."""

    name: str
    path: Path
    dialect: Dialect
    owner: Owner


def prompt_files(scope: ProjectScope) -> dict[str, PromptFile]:
    """Returns the files by their folded names. The project's override the user's, and those override Ampersat's."""
    found: dict[str, PromptFile] = {}
    for folder, ending, dialect, owner in _folders(scope):
        for name, path in _skills(folder) if ending == SKILL else _commands(folder, ending):
            if dialect in ("skill", "copilot") and not scope.gate.refusal(path):
                name = _declared_name(path) or name
            name = re.sub(r"[^\w.:]+", "-", unicodedata.normalize("NFC", name)).strip("-.:")
            # A built-in command keeps its meaning, so the file is offered under a longer name.
            name = f"prompt:{name}" if folded(name) in COMMANDS else name
            if re.fullmatch(PROMPT_NAME, name):
                found.setdefault(folded(name), PromptFile(name, path, dialect, owner))
    return found


def folded(name: str) -> str:
    """Returns a name as it is compared: without regard to case, or to how its accents are encoded."""
    return unicodedata.normalize("NFC", name).casefold()


def _folders(scope: ProjectScope) -> Iterator[tuple[Path, str, Dialect, Owner]]:
    for top in dict.fromkeys((scope.project.root, scope.project.store.root)):
        yield from ((top / name, ending, dialect, "project") for name, ending, dialect in _PLACES)
    yield config_folder() / "prompts", ".md", "ampersat", "user"
    yield from ((Path.home() / name, ending, dialect, "user") for name, ending, dialect in _PLACES)
    yield _SHIPPED, ".md", "ampersat", "ampersat"


def _commands(folder: Path, ending: str) -> Iterator[tuple[str, Path]]:
    """Yields each file with its name. As in Gemini, `git/commit.toml` is called `git:commit`."""
    for path in files_in(folder, ending)[:MAX_FILES]:
        if path.name.lower() != "readme.md":
            yield ":".join(path.relative_to(folder).parts)[: -len(ending)], path


def _skills(folder: Path) -> Iterator[tuple[str, Path]]:
    """Yields each skill with its folder's name. That folder may be a link, which is how installers share skills."""
    try:
        names = sorted(os.listdir(folder))[:MAX_FILES]
    except OSError:
        return
    yield from ((name, path) for name in names if name[0] != "." and os.path.lexists(path := folder / name / SKILL))


def _declared_name(path: Path) -> str | None:
    """Returns the `name` in a file's header, if it can be typed after a slash."""
    try:
        return _name_in(path, stamp_of(path))
    except UnreadableError:
        # Calling the file reports this.
        return None


@functools.lru_cache(maxsize=4 * MAX_FILES)
def _name_in(path: Path, _stamp: Stamp | None) -> str | None:
    """Reads a header's name. The stamp is only part of the cache's key."""
    start = decode_unchecked(read_regular(path, path.name, _HEADER_BYTES)).text
    name = scalar(split_header(with_line_feeds(start))[0].get("name", ""))
    return name if re.fullmatch(PROMPT_NAME, name) else None
