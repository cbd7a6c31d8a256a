"""The `ampersat explain` command, which reports what a draft would send or what a turn sent."""

import json
from pathlib import Path

import click

from ampersat.app import App
from ampersat.cli.chat_file import read_chat
from ampersat.cli.options import allow_option, approve, model_option
from ampersat.cli.running import pass_app, run
from ampersat.cli.terminal import TerminalView
from ampersat.project.read_mode import ReadMode
from ampersat.prompt.explain import report
from ampersat.prompt.gather.gather import ReadOptions, gather
from ampersat.prompt.plan import checked_plan, plan
from ampersat.workspace.roots import real


@click.command("explain")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the figures and the request's body as JSON.")
@click.option("--turn", type=int, metavar="N", help="Show what turn N really sent, counting from 1.")
@click.option("--brief", is_flag=True, help="Leave out the messages and tool schemas.")
@model_option
@allow_option
@pass_app
def command(
    app: App, file: Path, as_json: bool, turn: int | None, brief: bool, model: str | None, allow: tuple[Path, ...]
) -> None:
    """Show what a chat's draft would send. No model is called."""
    chat, project = read_chat(file), app.project_of(file)
    approve(project, allow)
    mode = ReadMode.EXPLAIN if turn is None else ReadMode.QUICK
    snapshot = run(app, gather(project, chat, ReadOptions(mode, {"model": model}, path=real(file))))
    if turn is None:
        planned = checked_plan(snapshot)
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
