"""Where this copy of Ampersat is, and where it came from."""

import importlib.metadata
import json
import os
import shutil
import sys
import sysconfig
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

PACKAGE = Path(__file__).resolve().parents[2]


def program() -> Path:
    """The `ampersat` that is running."""
    started = Path(os.path.abspath(sys.argv[0]))
    found = shutil.which(started) if started.stem == "ampersat" else None
    return Path(found or shutil.which("ampersat", path=sysconfig.get_path("scripts")) or "ampersat")


def is_on_path() -> bool:
    """Whether the bare name starts this very copy."""
    found = shutil.which("ampersat")
    return found is not None and os.path.realpath(found) == os.path.realpath(program())


def program_for_editors() -> str:
    return "ampersat" if is_on_path() else str(program())


def clone() -> Path | None:
    """The checkout that this runs from, or was installed from, if it is still there."""
    folders = [PACKAGE.parents[1]]
    try:
        origin = json.loads(importlib.metadata.distribution("ampersat").read_text("direct_url.json") or "")["url"]
        folders.append(Path(url2pathname(urlsplit(origin).path)))
    except (importlib.metadata.PackageNotFoundError, ValueError, KeyError):
        pass
    return next((folder for folder in folders if (folder / "clients" / "neovim" / "plugin").is_dir()), None)
