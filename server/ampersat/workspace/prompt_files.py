"""Recognises the files in which coding agents let their users write a prompt."""

import os
import re
import tempfile
from pathlib import Path

from ampersat.workspace.roots import real


def is_agents_prompt(path: Path) -> bool:
    """Returns whether a path is that of a prompt for Claude Code, Codex, Gemini CLI or Qwen Code.

    Saving such a file rewrites it, so a name alone is not enough: a project may have a `claude-prompt-tips.md`.
    """
    folder = path.parent
    if path.match("claude-prompt-*.md"):
        temporary = (real(Path(name)) for name in (tempfile.gettempdir(), "/tmp"))
        return bool(re.fullmatch(r"claude-\d+", folder.name)) or real(folder) in temporary
    if path.match("editor/*.md"):
        home = os.environ.get("CODEX_HOME")
        return folder.parent.name == ".codex" or bool(home and real(folder.parent) == real(Path(home)))
    return path.match("gemini-edit-*/buffer.txt") or path.match("qwen-edit-*/buffer.txt")
