"""Finds the failed command that a turn mentioned, as a line for the shell. It comes only from the turn's record."""

import os
import shlex
import sys
from pathlib import Path

from ampersat.lsp.open_chat import OpenChat
from ampersat.notice import Fix
from ampersat.privacy.masks import MASK
from ampersat.prompt.plan import Plan

# A longer line might be cut off in a menu, and the user must see all that will run.
_MAX_LINE = 200


def failed_line(chat: OpenChat, plan: Plan, reply_id: str | None) -> str | None:
    """Returns the line that runs the command again from the project's root, or None if there is none to run."""
    record = plan.snapshot.history.records.get(reply_id or "")
    if not record or not record.failed:
        return None
    line, folder, root = record.failed.command, Path(record.failed.folder), chat.project.root
    if folder != root:
        name = os.path.join(".", folder.relative_to(root)) if folder.is_relative_to(root) else str(folder)
        line = f'cd /d "{name}" && {line}' if sys.platform == "win32" else f"cd {shlex.quote(name)} && {line}"
    is_exact = not MASK.search(line) and plan.snapshot.gate.mask(line) == line
    return line if is_exact and line.isprintable() and len(line) <= _MAX_LINE else None


def rerun_fix(chat: OpenChat, plan: Plan, reply_id: str | None) -> Fix | None:
    """Returns the action that runs the turn's failed command again. Its title shows the whole line."""
    line = failed_line(chat, plan, reply_id)
    return Fix(f"Run {line} again", command="ampersat.rerun", arguments=(reply_id,)) if line and reply_id else None
