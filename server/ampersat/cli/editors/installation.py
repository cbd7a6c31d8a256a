"""Finds where this copy of Ampersat is installed, and the checkout that it came from."""

import importlib.metadata
import json
import os
import sys
import sysconfig
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ampersat.errors import AmpersatError
from ampersat.processes.programs import installed_program

PACKAGE = Path(__file__).resolve().parents[2]


def program() -> Path:
    """Returns the path of the `ampersat` executable that is running."""
    started = Path(os.path.abspath(sys.argv[0]))
    found = installed_program(str(started)) if started.stem == "ampersat" else None
    return Path(found or installed_program(os.path.join(sysconfig.get_path("scripts"), "ampersat")) or "ampersat")


def is_on_path() -> bool:
    """Returns whether running `ampersat` by name starts this copy."""
    found = installed_program("ampersat")
    return found is not None and os.path.realpath(found) == os.path.realpath(program())


def program_for_editors() -> str:
    """Returns the command for an editor's settings: `ampersat` if that starts this copy, or else the full path."""
    return "ampersat" if is_on_path() else str(program())


def client_folder(name: str) -> Path:
    """Returns the folder of the `neovim` or `vscode` client of this copy, in its package or its checkout."""
    for folder in (PACKAGE / "data" / name, PACKAGE.parents[1] / "clients" / name):
        if folder.is_dir():
            return folder
    raise AmpersatError(f"this copy of Ampersat lacks its {name} client; run `pipx install --force .` in a clone")


def checkout() -> Path | None:
    """Returns the checkout that this copy runs from or was installed from, or None if there is no such folder."""
    folders = [PACKAGE.parents[1]]
    try:
        origin = json.loads(importlib.metadata.distribution("ampersat").read_text("direct_url.json") or "")["url"]
        folders.append(Path(url2pathname(urlsplit(origin).path)))
    except (importlib.metadata.PackageNotFoundError, ValueError, KeyError):
        pass
    return next((folder for folder in folders if (folder / "clients" / "neovim" / "plugin").is_dir()), None)
