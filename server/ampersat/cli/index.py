"""`ampersat index`."""

from pathlib import Path

import click

from ampersat.context.project import Project
from ampersat.errors import StoreError
from ampersat.workspace.roots import find_root


@click.command("index")
def command() -> None:
    """Bring this project's index up to date, and wait for it."""
    project = Project(find_root(Path.cwd()))
    try:
        project.configure()
        project.catalog.wait()
        if project.catalog.fault:
            raise StoreError(project.catalog.fault)
    finally:
        project.indexes.close()
