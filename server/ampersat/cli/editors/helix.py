"""Helix's settings. A language of its own leaves the user's Markdown servers as they are."""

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
    folder = (Path(os.environ.get("APPDATA", "")) if sys.platform == "win32" else config_home()) / "helix"
    queries = folder / "runtime" / "queries" / "ampersat"
    return [
        Snippet(folder / "languages.toml", "#", _LANGUAGES.format(program=json.dumps(program, ensure_ascii=False))),
        Snippet(folder / "config.toml", "#", _CONFIG),
        *(Snippet(queries / f"{name}.scm", ";;", "; inherits: markdown\n") for name in ("highlights", "injections")),
    ]
