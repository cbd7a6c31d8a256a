"""Defines the options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

from ampersat.project.project import Project
from ampersat.store.approvals import approve_path
from ampersat.workspace.roots import real

Callback = TypeVar("Callback", bound=Callable[..., None])


def model_option(command: Callback) -> Callback:
    """Adds `--model` to a command."""
    return click.option("-m", "--model", metavar="PROVIDER/NAME", help="Use this model.")(command)


def allow_option(command: Callback) -> Callback:
    """Adds `--allow` to a command, which should pass its value to `approve`."""
    help_text = "Approve this file or folder outside the project, permanently."
    return click.option("--allow", multiple=True, type=click.Path(path_type=Path), help=help_text)(command)


def approve(project: Project, paths: tuple[Path, ...]) -> None:
    """Permanently allows the project's chats to mention these paths outside it."""
    for path in paths:
        approve_path(project.store, real(path))
