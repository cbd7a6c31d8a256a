"""`ampersat send`."""

from dataclasses import replace
from pathlib import Path

import click

from ampersat.cli.chat_file import FileView, project_of
from ampersat.cli.terminal import allow_option, approve, model_option, run
from ampersat.conversation.send import SENDING, send


@click.command("send")
@click.argument("file", type=click.Path(path_type=Path))
@model_option
@allow_option
def command(file: Path, model: str | None, allow: tuple[Path, ...]) -> None:
    """Send a chat file's draft, and append the reply and a new draft."""
    view, project = FileView(file), project_of(file)
    approve(project, allow)
    try:
        view.sum_up(run(project, send(project, view, replace(SENDING, flags={"model": model}))))
    finally:
        view.clear()
