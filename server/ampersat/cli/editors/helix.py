"""Provides the settings that connect Helix to the server.

They make chats a language of their own, so that the user's Markdown language servers are not affected.
"""

import json
import os
import sys
from pathlib import Path

from ampersat.cli.editors.snippet import Snippet, config_home

PROGRAMS = ("hx", "helix")
USAGE = "Then run `ampersat chat`. Type @ for the popup; Space k shows a mention, and Space a has Send."

_LANGUAGES = """\
[language-server.ampersat]
command = {program}
args = ["serve"]

[[language]]
name = "ampersat"
scope = "source.ampersat"
file-types = [{{ glob = "*.chat.md" }}]
grammar = "markdown"
language-servers = ["ampersat"]
soft-wrap = {{ enable = true }}
"""
_CONFIG = """\
[editor.lsp]
display-inlay-hints = true
display-progress-messages = true
"""


def lines(program: str) -> list[Snippet]:
    """Returns a snippet for each of Helix's files, `languages.toml` first.

    `program` is the command that starts Ampersat.
    """
    folder = (Path(os.environ.get("APPDATA", "")) if sys.platform == "win32" else config_home()) / "helix"
    queries = folder / "runtime" / "queries" / "ampersat"
    return [
        Snippet(folder / "languages.toml", "#", _LANGUAGES.format(program=json.dumps(program, ensure_ascii=False))),
        Snippet(folder / "config.toml", "#", _CONFIG),
        *(Snippet(queries / f"{name}.scm", ";;", "; inherits: markdown\n") for name in ("highlights", "injections")),
    ]
