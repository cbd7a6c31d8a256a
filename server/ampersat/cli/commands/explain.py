"""`ampersat explain`."""

import json
from pathlib import Path

import click

from ampersat.cli.chat_file import project_of, read_chat
from ampersat.cli.terminal import TerminalView, allow_option, approve, model_option, run
from ampersat.conversation.send import checked
from ampersat.prompt.explain import report
from ampersat.prompt.gather.gather import Occasion, gather
from ampersat.prompt.plan import plan


@click.command("explain")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the figures and the request's body as JSON.")
@click.option("--turn", type=int, metavar="N", help="Show what turn N really sent, counting from 1.")
@click.option("--brief", is_flag=True, help="Leave out the messages and tool schemas.")
@model_option
@allow_option
def command(
    file: Path, as_json: bool, turn: int | None, brief: bool, model: str | None, allow: tuple[Path, ...]
) -> None:
    """Show what a chat's draft would send. No model is called."""
    chat, project = read_chat(file), project_of(file)
    approve(project, allow)
    of_draft = turn is None
    occasion = Occasion(settling=of_draft, online=of_draft, automatic=of_draft, flags={"model": model})
    snapshot = run(project, gather(project, chat, occasion))
    if turn is None:
        planned = checked(snapshot)
        explained = report.of_draft(planned)
        if as_json:
            TerminalView(chat).on_plan(planned)
    else:
        explained = report.of_turn(plan(snapshot), project.store, turn)
    if as_json:
        click.echo(json.dumps(explained.as_json(), indent=2))
    else:
        from ampersat.cli.report_view import show

        show(explained, full=not brief)
