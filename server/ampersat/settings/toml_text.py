"""Loads a settings file's TOML, and explains a mistake in it by what is on the line."""

import re
import tomllib
from pathlib import Path
from typing import Any

from ampersat.errors import SettingsError
from ampersat.wording import invisible_in, named_character

# tomllib gives the position and the kind of a fault only in its message.
_POSITION = re.compile(r"\(at line (\d+), column (\d+)\)\Z")
_REPEATED = ("Cannot declare", "Cannot overwrite", "Cannot mutate", "Cannot redefine", "Duplicate")
_ESCAPE = ("Unescaped '\\'", "Invalid hex value", "Escaped character")
_CURLY_QUOTE = re.compile("[\u2018\u2019\u201c-\u201e]")


def load_toml(text: str, file: Path) -> dict[str, Any]:
    """Returns the tables of a text with line feeds. Raises SettingsError if it is not valid."""
    try:
        return tomllib.loads(text if text.endswith("\n") else f"{text}\n")
    except RecursionError:
        raise SettingsError(f"{file} is not valid TOML: its brackets nest too deeply; close each [ and {{") from None
    except tomllib.TOMLDecodeError as error:
        if not (position := _POSITION.search(str(error))):
            raise SettingsError(f"{file} is not valid TOML: a quote or bracket is never closed; close it") from None
        number, column = int(position[1]), int(position[2])
        cause = _cause(text.split("\n")[number - 1], column, str(error))
        raise SettingsError(f"{file} is not valid TOML: line {number} {cause}") from None


def _cause(line: str, column: int, complaint: str) -> str:
    """Says what is wrong with a line. It quotes no value, since that may be a key."""
    if line.lstrip().startswith("```"):
        return "is a Markdown fence; remove the lines of backticks"
    if complaint.startswith(_REPEATED):
        name = line.partition("]")[0].strip() + "]" if line.lstrip().startswith("[") else line.partition("=")[0].strip()
        return f"defines {name} a second time; keep one"
    if complaint.startswith(_ESCAPE):
        return "has a backslash in double quotes; put a Windows path or a pattern in single quotes"
    if invisible := invisible_in(line[:column]):
        return f"has {named_character(invisible)}; type the line again"
    if curly := _CURLY_QUOTE.search(line[:column]):
        return f'has the curly quote {curly[0]}; use straight quotes, as in "text"'
    advice = 'write `key = value` or `[table]`, with text in straight quotes, as in model = "ollama/qwen3"'
    if column > len(line):
        return f"ends too soon, or leaves a quote or bracket open; {advice}"
    return f"has an unexpected {named_character(line[column - 1])} at column {column}; {advice}"
