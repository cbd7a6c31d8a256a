"""`ampersat expand`."""

import sys
from pathlib import Path

import click

from ampersat.chat.file import parse
from ampersat.cli.chat_file import read_chat
from ampersat.cli.terminal import TerminalView, allow_option, approve, printable, run
from ampersat.decoding import decode
from ampersat.project.project import Project
from ampersat.prompt.expansion import OCCASION, expand
from ampersat.prompt.gather.gather import gather
from ampersat.store.folder import owner
from ampersat.workspace.files import MAX_FILE_BYTES
from ampersat.workspace.roots import find_root, real


@click.command("expand")
@click.argument("file", type=click.Path(allow_dash=True, path_type=Path))
@allow_option
def command(file: Path, allow: tuple[Path, ...]) -> None:
    """Print a prompt with its mentions spelled out, for another tool. FILE may be - for standard input."""
    here, piped = real(Path.cwd()), str(file) == "-"
    chat = parse(decode(sys.stdin.buffer.read(MAX_FILE_BYTES), "the input").text) if piped else read_chat(file)
    project = Project((None if piped else owner(file)) or find_root(here))
    project.working_folder = here if here.is_relative_to(project.root) else project.root
    approve(project, allow)
    expansion = expand(project, run(project, gather(project, chat, OCCASION)), project.working_folder)
    view = TerminalView(chat)
    for notice in expansion.notices:
        view.notify(notice)
    text = expansion.applied_to(chat.text)
    click.echo((printable(text) if sys.stdout.isatty() else text).encode(errors="replace"), nl=False)
