"""The `ampersat export` command, which prints a chat together with its attachments."""

from pathlib import Path

import click

from ampersat.app import App
from ampersat.cli.chat_file import read_chat
from ampersat.cli.running import pass_app, run
from ampersat.cli.terminal import print_released
from ampersat.conversation.export import exported
from ampersat.project.read_mode import ReadMode
from ampersat.prompt.gather.gather import ReadOptions, gather
from ampersat.prompt.plan import checked_plan


@click.command("export")
@click.argument("file", type=click.Path(path_type=Path))
@pass_app
def command(app: App, file: Path) -> None:
    """Print a chat with its attachments as they were sent, masked, for a colleague."""
    project = app.project_of(file)
    snapshot = run(app, gather(project, read_chat(file), ReadOptions(ReadMode.EXPORT, path=file)))
    print_released(exported(checked_plan(snapshot), project))
