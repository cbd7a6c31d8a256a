"""`ampersat export`."""

from pathlib import Path

import click

from ampersat.cli.chat_file import project_of, read_chat
from ampersat.cli.terminal import run
from ampersat.conversation.export import exported
from ampersat.conversation.send import checked
from ampersat.prompt.gather.gather import Occasion, gather


@click.command("export")
@click.argument("file", type=click.Path(path_type=Path))
def command(file: Path) -> None:
    """Print a chat with its attachments as they were sent, masked, for a colleague."""
    project = project_of(file)
    snapshot = run(project, gather(project, read_chat(file), Occasion(settling=True, online=False, automatic=False)))
    click.echo(exported(checked(snapshot), project).encode(), nl=False)
