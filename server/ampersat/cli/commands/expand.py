"""The `ampersat expand` command, which rewrites a prompt's mentions for another tool."""

import sys
from pathlib import Path

import click

from ampersat.app import App
from ampersat.chat.file import parse
from ampersat.cli.chat_file import read_chat
from ampersat.cli.options import allow_option, approve
from ampersat.cli.running import pass_app, run
from ampersat.cli.terminal import TerminalView, print_released
from ampersat.decoding import decode
from ampersat.notice import Notice
from ampersat.privacy.masks import masks_in
from ampersat.prompt.expansion import expand
from ampersat.workspace.files import MAX_FILE_BYTES
from ampersat.workspace.roots import real


@click.command("expand")
@click.argument("file", type=click.Path(allow_dash=True, path_type=Path))
@allow_option
@pass_app
def command(app: App, file: Path, allow: tuple[Path, ...]) -> None:
    """Print a prompt with its mentions spelled out, for another tool. FILE may be - for standard input."""
    here, piped = real(Path.cwd()), str(file) == "-"
    chat = parse(decode(sys.stdin.buffer.read(MAX_FILE_BYTES), "the input").text) if piped else read_chat(file)
    project = app.project_of(None if piped else file)
    project.working_folder = here if here.is_relative_to(project.root) else project.root
    approve(project, allow)
    expansion = run(app, expand(project, chat, project.working_folder, calls_prompts=True))
    view = TerminalView(chat)
    for notice in expansion.notices:
        view.notify(notice)
    whole = expansion.applied_to(chat.text)
    released = project.workspace.gate.release(project.workspace.gate.screen(whole).text)
    if len(masks_in(released.value)) > len(masks_in(whole)):
        view.notify(Notice("masked", "secrets in your words are masked; the other tool gets a placeholder for each"))
    print_released(released)
