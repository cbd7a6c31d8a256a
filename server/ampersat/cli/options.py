"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

from ampersat.project.project import Project
from ampersat.store.approvals import approve_path
from ampersat.workspace.roots import real

Callback = TypeVar("Callback", bound=Callable[..., None])


def model_option(command: Callback) -> Callback:
    return click.option("-m", "--model", metavar="PROVIDER/NAME", help="Use this model.")(command)


def allow_option(command: Callback) -> Callback:
    meaning = "Approve this file or folder outside the project, for good."
    return click.option("--allow", multiple=True, type=click.Path(path_type=Path), help=meaning)(command)


def approve(project: Project, paths: tuple[Path, ...]) -> None:
    for path in paths:
        approve_path(project.store, real(path))
