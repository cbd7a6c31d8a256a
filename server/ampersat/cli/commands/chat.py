"""The `ampersat chat` command, which opens a chat in the user's editor."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import click

from ampersat.errors import AmpersatError
from ampersat.processes.programs import installed_program
from ampersat.store.chat_search import saved_chats
from ampersat.store.chats import new_chat, new_chat_text
from ampersat.store.merging import open_store
from ampersat.workspace.roots import find_root

_USUAL_EDITORS = ("nvim", "hx", "code", "emacs")
_LIKE_VSCODE = ("code", "code-insiders", "codium", "cursor")


@click.command("chat")
@click.option("--last", is_flag=True, help="Open this project's latest chat, not a new one.")
def command(last: bool) -> None:
    """Open a chat about this project in your editor ($VISUAL or $EDITOR)."""
    store, editor = open_store(find_root(Path.cwd())), _editor_command()
    if not last:
        chat = new_chat(store, new_chat_text())
    elif chats := saved_chats(store):
        chat = chats[0].path
    else:
        raise AmpersatError(f"{store.root} has no chats yet; start one with `ampersat chat`")
    # Ctrl-C, and Ctrl-G in Emacs, send SIGINT but are meant for the editor.
    # An empty handler is used because the editor would inherit SIG_IGN.
    signal.signal(signal.SIGINT, lambda *_: None)
    if code := subprocess.call([*editor, *_open_arguments(editor[0], chat, store.root)], cwd=store.root):
        raise AmpersatError(f"{editor[0]} ended with code {code}; the chat is {chat}")


def _editor_command() -> list[str]:
    """Returns the editor's command line, from $VISUAL or $EDITOR, or else a common editor that is on PATH."""
    for variable in ("VISUAL", "EDITOR"):
        if value := os.environ.get(variable, "").strip():
            try:
                words = (
                    [value]
                    if installed_program(value, Path.cwd())
                    else shlex.split(value, posix=sys.platform != "win32")
                )
            except ValueError as error:
                raise AmpersatError(
                    f"{variable} is {value}, which cannot be read ({error}); check its quotes"
                ) from None
            if found := installed_program(words[0].strip('"'), Path.cwd()):
                return [found, *words[1:]]
            raise AmpersatError(f"{variable} names {words[0]}, which is not on PATH; install it, or change {variable}")
    if found := next(filter(None, map(installed_program, _USUAL_EDITORS)), None):
        return [found]
    raise AmpersatError("no editor was found; set EDITOR to yours")


def _open_arguments(program: str, chat: Path, root: Path) -> list[str]:
    """Returns the arguments that open a chat, with the cursor on its last line if the editor has an option for that."""
    name, line = Path(program).stem.lower(), len(chat.read_bytes().splitlines()) or 1
    if name in _LIKE_VSCODE:
        return [str(root), "--goto", f"{chat}:{line}"]
    if name in ("nvim", "vim", "vi", "hx", "helix", "emacs", "emacsclient", "nano"):
        return [f"+{line}", str(chat)]
    return [str(chat)]
