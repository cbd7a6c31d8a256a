"""`ampersat search`."""

import json
from pathlib import Path

import click

from ampersat.backends.interface import Model
from ampersat.chat.file import parse
from ampersat.cli.index_progress import IndexProgress
from ampersat.context.sources.search import ranked_with_notes
from ampersat.errors import StoreError
from ampersat.project.project import Project
from ampersat.project.scope import Scope
from ampersat.workspace.roots import find_root

_NO_MODEL = Model("", "", 0, "settings", 0)


@click.command("search")
@click.argument("text", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print each hit's path, lines and score as JSON.")
@click.option("--limit", type=click.IntRange(min=1), default=10, show_default=True, help="The most hits to print.")
def command(text: tuple[str, ...], as_json: bool, limit: int) -> None:
    """Rank this project's passages for TEXT, as automatic context does."""
    project = Project(find_root(Path.cwd()))
    try:
        merged = project.configure()
        project.indexes.progress = IndexProgress()
        project.catalog.wait()
        scope = Scope(project, merged.settings, _NO_MODEL, parse(""), settling=True)
        hits, notes = ranked_with_notes(" ".join(text), scope, limit)
    finally:
        project.indexes.close()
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
