"""Reads a prompt file through the gate, and separates its header from its text."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ampersat.context.prompts.catalog import PromptFile
from ampersat.context.rules import globs
from ampersat.context.rules.header import scalar, split_header
from ampersat.errors import SettingsError, UnreadableError
from ampersat.project.config_files import read_project_file, read_user_file
from ampersat.project.scope import ProjectScope
from ampersat.settings.toml_text import load_toml

MAX_CHARACTERS = 256_000


@dataclass(frozen=True)
class Template:
    """A prompt file's masked text, with its placeholders still in it."""

    file: PromptFile
    relpath: str | None
    """It is None for a file that comes with Ampersat, which no privacy setting can deny."""
    text: str
    description: str = ""
    argument_hint: str = ""
    argument_names: tuple[str, ...] = ()
    model: str = ""
    """The model that the header asks for. It is never used, since the file may have come with a repository."""


def read_template(file: PromptFile, scope: ProjectScope) -> Template:
    """Reads a prompt file. Raises an AmpersatError if the gate refuses it, or if it holds no prompt."""
    relpath = None
    if file.owner == "ampersat":
        text = file.path.read_text("utf-8")
    else:
        read = (read_project_file if file.owner == "project" else read_user_file)(file.path, scope)
        text, relpath = read.text, read.relpath
    if len(text) > MAX_CHARACTERS:
        raise UnreadableError(f"{relpath} has over {MAX_CHARACTERS:,} characters; move some to a file that it mentions")
    header, body = _from_toml(text, relpath or "") if file.dialect == "gemini" else split_header(text)
    if not body.strip():
        raise UnreadableError(f"{relpath} has no prompt in it; write one under its header")
    names = tuple(name for item in globs.listed(header.get("arguments", "")) for name in item.split())
    description, hint, model = (scalar(header.get(key, "")) for key in ("description", "argumenthint", "model"))
    return Template(file, relpath, body.strip("\n").rstrip(), description, hint, names, model)


def _from_toml(text: str, relpath: str) -> tuple[Mapping[str, str], str]:
    try:
        table = load_toml(text, Path(relpath))
    except SettingsError as error:
        # As a SettingsError, this would be taken for a fault in the gate's own settings.
        raise UnreadableError(str(error)) from None
    prompt = table.get("prompt")
    if not isinstance(prompt, str) or not prompt.strip():
        raise UnreadableError(f'{relpath} has no prompt in it; write one as prompt = "..."')
    return {"description": str(table.get("description", ""))}, prompt
