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
from ampersat.chat.file import Chat, parse
from ampersat.cli import last_ask
from ampersat.cli.options import model_option
from ampersat.cli.running import pass_app, run
from ampersat.cli.terminal import TerminalView
from ampersat.context.attachment import Attachment
from ampersat.conversation.send import send
from ampersat.errors import AmpersatError, RefusedError
from ampersat.notice import Notice
from ampersat.project.locate import locate
from ampersat.project.project import Project
from ampersat.project.read_mode import ReadMode
from ampersat.prompt.gather.gather import ReadOptions, same_history
from ampersat.workspace.files import MAX_FILE_BYTES
from ampersat.workspace.roots import real


@click.command("ask")
@click.argument("text", nargs=-1, required=True)
@click.option("-c", "--continue", "goes_on", is_flag=True, help="Go on from this project's last question and reply.")
@click.option("--no-context", is_flag=True, help="Add no automatic context.")
@click.option("--no-keep", is_flag=True, help="Store nothing of this question or its reply.")
@model_option
@pass_app
def command(app: App, text: tuple[str, ...], goes_on: bool, no_context: bool, no_keep: bool, model: str | None) -> None:
    """Ask one question and stream the reply. Piped input is attached."""
    if not (question := " ".join(text)).strip():
        raise RefusedError('the question is empty; give it as an argument, as in ampersat ask "what is @README.md?"')
    project = app.current_project()
    project.working_folder = Path.cwd()
    chat = parse(f"{last_ask.earlier_turns(project.store) if goes_on else ''}{DRAFT_MARKER}\n{escape(question)}")
    project.also_approved = _typed_paths(chat, project)
    view = TerminalView(chat)
    view.path, view.keeps_records = last_ask.path_in(project.store), not no_keep
    flags: dict[str, object] = {"model": model, "sources": [] if no_context else None}
    try:
        options = ReadOptions(ReadMode.SEND, flags, given=_piped_input(project), to_pipe=not sys.stdout.isatty())
        view.print_usage(run(app, send(project, view, options)))
    finally:
        view.clear_progress()
        if view.keeps_records and not same_history(view.chat, chat):
            _keep(project, view)
    if view.keeps_records and sys.stdout.isatty() and _proposes_changes(view.chat):
        view.notify(Notice("command", "`ampersat apply` makes this reply's changes; --dry-run shows them", "info"))


def _proposes_changes(chat: Chat) -> bool:
    from ampersat.changes.reading.blocks import blocks_in

    reply = chat.all_turns[-1].reply if chat.all_turns else None
    return any(block.path for block in blocks_in(reply.body)) if reply else False


def _typed_paths(chat: Chat, project: Project) -> frozenset[Path]:
    """Returns the paths that the user typed on the command line, which counts as approving them for this run."""
    mentions = (mention for message in chat.messages if message.role == "user" for mention in message.body.mentions)
    typed = (place.target for mention in mentions for place in (*mention.places(), mention.likeliest))
    return frozenset(real(path) for target in typed for path in locate(target, project))


def _keep(project: Project, view: TerminalView) -> None:
    """Keeps the conversation. The reply has been printed by now, so a failure is only a warning."""
    try:
        last_ask.keep(project.store, view.chat, project.workspace.gate)
    except AmpersatError as error:
        view.notify(Notice("records", f"--continue cannot go on from this reply: {error}"))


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
