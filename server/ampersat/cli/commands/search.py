"""The `ampersat search` command, which prints the project's passages that best match a text."""

import json

import click

from ampersat.app import App
from ampersat.cli.running import pass_app
from ampersat.context.retrieval.search import search
from ampersat.errors import StoreError
from ampersat.project.read_mode import ReadMode
from ampersat.project.scope import ProjectScope


@click.command("search")
@click.argument("text", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print each hit's path, lines and score as JSON.")
@click.option("--limit", type=click.IntRange(min=1), default=10, show_default=True, help="The most hits to print.")
@pass_app
def command(app: App, text: tuple[str, ...], as_json: bool, limit: int) -> None:
    """Rank this project's passages for TEXT, as automatic context does."""
    project = app.current_project()
    merged = project.configure()
    hits, notes = search(
        " ".join(text), ProjectScope(project, merged.settings, project.workspace.gate, ReadMode.THOROUGH), limit
    )
    if project.catalog.error and not hits:
        raise StoreError(project.catalog.error)
    for warning in (*(notice.message for notice in merged.notices), *notes):
        click.echo(f"warning: {warning}", err=True)
    if as_json:
        rows = [(hit.file.relpath, *hit.lines, round(hit.score, 3)) for hit in hits]
        click.echo(json.dumps([dict(zip(("path", "start_line", "end_line", "score"), r, strict=True)) for r in rows]))
    elif not hits:
        click.echo("nothing in the project matches; try other words", err=True)
    else:
        places = [f"{hit.file.relpath}:{hit.lines[0]}-{hit.lines[1]}" for hit in hits]
        for place, hit in zip(places, hits, strict=True):
            click.echo(f"{place:{max(map(len, places))}}  {hit.score:5.1f}  {hit.why}")
