"""Reads a tasks file, which lists questions, the text that right answers contain, and the settings to compare."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from ampersat.decoding import decode
from ampersat.errors import SettingsError
from ampersat.settings.provider import MentionStyle
from ampersat.settings.schema import SourceName
from ampersat.validation import WrongValue, converted
from ampersat.workspace.files import read_regular
from ampersat.yaml_text import YamlError, load_yaml

MAX_RUNS = 5000
# With one turn and no earlier mention to point to, `reference` is the same as `inline`.
USUAL_STYLES: tuple[MentionStyle, ...] = ("inline", "numbered", "path", "read")
_NonBlank = Annotated[str, Meta(pattern=r"\S")]
_FORMAT = "A tasks file has `tasks:`, with a list of `question:` and `expect:`"


class Task(Struct, frozen=True, forbid_unknown_fields=True):
    """One question, with the text or texts that a right answer must contain."""

    question: _NonBlank
    expect: _NonBlank | Annotated[tuple[_NonBlank, ...], Meta(min_length=1)]

    def is_answered_by(self, reply: str) -> bool:
        """Whether the reply has every expected text. Case and spacing are ignored, and `4` is not found in `42`."""
        wanted = (self.expect,) if isinstance(self.expect, str) else self.expect
        return all(re.search(_whole_word_pattern(text), reply, re.IGNORECASE) for text in wanted)


class _TasksFile(Struct, frozen=True, forbid_unknown_fields=True):
    tasks: Annotated[tuple[Task, ...], Meta(min_length=1)]
    styles: tuple[MentionStyle, ...] = ()
    sources: dict[str, tuple[SourceName, ...]] = {}
    repeats: Annotated[int, Meta(ge=1)] = 1


@dataclass(frozen=True)
class Variant:
    """One combination of settings to compare. None leaves the user's own setting in force."""

    name: str
    style: MentionStyle | None
    sources: tuple[SourceName, ...] | None


@dataclass(frozen=True)
class Tasks:
    """A loaded tasks file. Each task is run `repeats` times under each variant."""

    tasks: tuple[Task, ...]
    variants: tuple[Variant, ...]
    repeats: int


def load_tasks(path: Path) -> Tasks:
    """Reads a tasks file. Raises SettingsError if it is invalid or asks for too many runs."""
    try:
        file = converted(load_yaml(decode(read_regular(path, str(path)), str(path)).text), _TasksFile)
    except YamlError as error:
        raise SettingsError(f"{path}:{error.line}: {error}") from None
    except WrongValue as error:
        raise SettingsError(f"{path}: {error}\n{_FORMAT}") from None
    questions = [task.question for task in file.tasks]
    if twice := next((question for at, question in enumerate(questions) if question in questions[:at]), None):
        raise SettingsError(f'{path}: "{twice}" is asked twice; use `repeats:` to run each question again')
    styles = tuple(dict.fromkeys(file.styles)) or (() if file.sources else USUAL_STYLES)
    variants = tuple(
        Variant(" + ".join(filter(None, (style, name))), style, file.sources.get(name))
        for style in styles or (None,)
        for name in file.sources or ("",)
    )
    if (runs := len(file.tasks) * len(variants) * file.repeats) > MAX_RUNS:
        raise SettingsError(f"{path} asks for {runs:,} runs and the limit is {MAX_RUNS:,}; split it")
    return Tasks(file.tasks, variants, file.repeats)


def _whole_word_pattern(text: str) -> str:
    text = text.strip()
    before = r"(?<![a-z0-9])(?!(?<=\d\.)\d)" if re.match(r"[A-Za-z0-9]", text) else ""
    after = r"(?![a-z0-9]|(?<=\d)\.\d)" if re.match(r"[A-Za-z0-9]", text[-1]) else ""
    return before + r"\s+".join(map(re.escape, text.split())) + after
