"""Installs the Neovim plugin as a native Neovim package, which loads without any change to the user's settings."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from ampersat.cli.editors.installation import client_folder, program
from ampersat.errors import AmpersatError

# This file marks a copy that `install` may replace. It holds the server's path, which the plugin uses if PATH lacks it.
_MARKER_FILE = "installed-by"


def target() -> Path:
    """Returns the folder to install the plugin in.

    It is under Neovim's `stdpath("data")`, which uses XDG on macOS too.
    """
    windows = sys.platform == "win32"
    usual = os.environ.get("LOCALAPPDATA") if windows else None
    base = Path(os.environ.get("XDG_DATA_HOME") or usual or Path.home() / ".local" / "share")
    name = (os.environ.get("NVIM_APPNAME") or "nvim") + ("-data" if windows else "")
    return base.absolute() / name / "site" / "pack" / "ampersat" / "start" / "ampersat"


def is_installed() -> bool:
    """Returns whether the target folder holds a plugin that `install` put there."""
    return (target() / _MARKER_FILE).is_file()


def is_current() -> bool:
    """Returns whether the installed plugin has the same files as the one that comes with this copy."""
    return _contents(target()) == _contents(client_folder("neovim"))


def install() -> Path:
    """Installs or replaces the plugin, and returns its folder. It refuses to replace a folder that it did not make."""
    folder = target()
    if os.path.lexists(folder) and (folder.is_symlink() or not is_installed()):
        raise AmpersatError(f"{folder} was not put there by `ampersat setup`; keep using it, or move it away and retry")
    folder.parent.mkdir(parents=True, exist_ok=True)
    # The copy is built outside the `start` folder, so that Neovim never loads a partial one.
    with tempfile.TemporaryDirectory(dir=folder.parents[1]) as scratch:
        fresh = Path(scratch, "new")
        files = {**_contents(client_folder("neovim")), Path(_MARKER_FILE): os.fsencode(program()) + b"\n"}
        for name, content in files.items():
            (fresh / name).parent.mkdir(parents=True, exist_ok=True)
            (fresh / name).write_bytes(content)
        if folder.exists():
            shutil.move(folder, Path(scratch, "old"))
        fresh.rename(folder)
    return folder


def _contents(folder: Path) -> dict[Path, bytes]:
    """Returns the plugin's files. They are all in subfolders, such as `lua` and `doc`."""
    files = filter(Path.is_file, folder.glob("[!.]*/**/*"))
    return {file.relative_to(folder): file.read_bytes() for file in files}
