"""The `ampersat send` command, which sends a chat file's draft and writes the reply into the file."""

from pathlib import Path

import click

from ampersat.app import App
from ampersat.cli.chat_file import FileView
from ampersat.cli.options import allow_option, approve, model_option
from ampersat.cli.running import pass_app, run
from ampersat.conversation.send import send
from ampersat.project.read_mode import ReadMode
from ampersat.prompt.gather.gather import ReadOptions


@click.command("send")
@click.argument("file", type=click.Path(path_type=Path))
@model_option
@allow_option
@pass_app
def command(app: App, file: Path, model: str | None, allow: tuple[Path, ...]) -> None:
    """Send a chat file's draft, and append the reply and a new draft."""
    view, project = FileView(file), app.project_of(file)
    approve(project, allow)
    try:
        view.print_usage(run(app, send(project, view, ReadOptions(ReadMode.SEND, {"model": model}))))
    finally:
        view.clear_progress()
