"""Snippets for an editor's settings files. They are printed for the user to add, and never written."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Snippet:
    """Text to add to a settings file. `comment` is what starts a comment in that file."""

    file: Path
    comment: str
    text: str

    def __str__(self) -> str:
        return f"{self.comment} Add to {self.file}\n{self.text}"


def config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def mentions_ampersat(file: Path) -> bool:
    """Returns whether a settings file contains the word `ampersat`, which suggests that it is already set up."""
    try:
        return b"ampersat" in file.read_bytes()
    except OSError:
        return False
