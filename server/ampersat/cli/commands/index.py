"""The command `ampersat index`, which builds or updates the project's index."""

import click

from ampersat.app import App
from ampersat.cli.running import pass_app
from ampersat.errors import ModelError, StoreError
from ampersat.project.project import Project
from ampersat.settings.schema import Settings


@click.command("index")
@pass_app
def command(app: App) -> None:
    """Bring this project's index up to date, and wait for it.

    With `vectors` among the sources, that includes the embeddings.
    """
    project = app.current_project()
    merged = project.configure()
    for notice in merged.notices:
        click.echo(f"warning: {notice.message}", err=True)
    _update(project, merged.settings)


def _update(project: Project, settings: Settings) -> None:
    progress = project.indexes.on_progress
    catalog = project.catalog
    catalog.wait()
    catalog.verify()
    if catalog.error:
        raise StoreError(catalog.error)
    for note in catalog.notes:
        click.echo(f"warning: {note}", err=True)
    for relpath in catalog.unparsed():
        click.echo(f"warning: {relpath} crashed or stalled the parser; its text is indexed, but no symbols", err=True)
    if "vectors" in settings.sources:
        from ampersat.index.vectors.builder import Embedder

        try:
            project.indexes.vectors.build(Embedder.of(settings), progress)
        except ModelError as error:
            if "search" not in settings.sources:
                raise
            progress(None)
            click.echo(f"warning: search works by words alone, since the vectors were not built: {error}", err=True)
        finally:
            progress(None)
    count = catalog.file_count()
    click.echo(f"{count:,} file{'' if count == 1 else 's'} indexed in {catalog.file.parent}")
