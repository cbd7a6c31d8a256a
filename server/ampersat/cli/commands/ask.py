"""The `ampersat ask` command, which sends one question without a chat file."""

import os
import select
import stat
import sys
from pathlib import Path

import click

from ampersat.app import App
from ampersat.chat.body import escape
from ampersat.chat.edits import DRAFT_MARKER
from ampersat.chat.file import parse
from ampersat.cli.options import model_option
from ampersat.cli.running import pass_app, run
from ampersat.cli.terminal import TerminalView
from ampersat.context.attachment import Attachment
from ampersat.conversation.send import send
from ampersat.errors import RefusedError
from ampersat.project.locate import locate
from ampersat.project.project import Project
from ampersat.project.read_mode import ReadMode
from ampersat.prompt.gather.gather import ReadOptions
from ampersat.workspace.files import MAX_FILE_BYTES
from ampersat.workspace.roots import real


@click.command("ask")
@click.argument("text", nargs=-1, required=True)
@model_option
@pass_app
def command(app: App, text: tuple[str, ...], model: str | None) -> None:
    """Ask one question and stream the reply. Piped input is attached."""
    chat = parse(f"{DRAFT_MARKER}\n{escape(' '.join(text))}")
    if not chat.draft.body.raw.strip():
        raise RefusedError('the question is empty; give it as an argument, as in ampersat ask "what is @README.md?"')
    project = app.current_project()
    project.working_folder = Path.cwd()
    # The user typed these paths on the command line, which counts as approving them for this run.
    typed = (place.target for mention in chat.draft.body.mentions for place in (*mention.places(), mention.likeliest))
    project.also_approved = frozenset(real(path) for target in typed for path in locate(target, project))
    view = TerminalView(chat)
    try:
        options = ReadOptions(ReadMode.SEND, {"model": model}, given=_piped_input(project))
        view.print_usage(run(app, send(project, view, options)))
    finally:
        view.clear_progress()


def _piped_input(project: Project) -> tuple[Attachment, ...]:
    """Returns piped standard input as an attachment, or nothing if there is none."""
    if sys.stdin is None:
        return ()
    mode = os.fstat(sys.stdin.fileno()).st_mode
    if stat.S_ISCHR(mode):
        return ()
    # Some programs give their children a pipe that never closes, so the user is told why a long wait is happening.
    if os.name != "nt" and not select.select([sys.stdin], [], [], 2)[0]:
        click.echo("note: waiting for piped input to end; add </dev/null if there is none", err=True)
    data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise RefusedError(f"the piped input is over {MAX_FILE_BYTES // 1_000_000} MB; pipe it through tail or grep")
    if not data.strip():
        return ()
    from ampersat.context.piped_input import piped

    project.configure()
    return (piped(data, project),)
