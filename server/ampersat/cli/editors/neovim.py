"""Installing the Neovim plugin as a package of Neovim's own, which needs no line in the user's settings."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from ampersat.cli.editors.installation import PACKAGE, program
from ampersat.errors import AmpersatError

# It marks a copy as ours to replace, and tells the plugin where the server is if PATH does not.
_STAMP = "installed-by"


def source() -> Path:
    for folder in (PACKAGE / "data" / "neovim", PACKAGE.parents[1] / "clients" / "neovim"):
        if (folder / "plugin").is_dir():
            return folder
    raise AmpersatError("this copy of Ampersat lacks its Neovim plugin; run `pipx install --force .` in a clone")


def target() -> Path:
    """Under Neovim's `stdpath("data")`, which follows XDG on macOS too."""
    windows = sys.platform == "win32"
    usual = os.environ.get("LOCALAPPDATA") if windows else None
    base = Path(os.environ.get("XDG_DATA_HOME") or usual or Path.home() / ".local" / "share")
    name = (os.environ.get("NVIM_APPNAME") or "nvim") + ("-data" if windows else "")
    return base.absolute() / name / "site" / "pack" / "ampersat" / "start" / "ampersat"


def is_installed() -> bool:
    return (target() / _STAMP).is_file()


def is_current() -> bool:
    return _contents(target()) == _contents(source())


def install() -> Path:
    folder = target()
    if os.path.lexists(folder) and (folder.is_symlink() or not is_installed()):
        raise AmpersatError(f"{folder} was not put there by `ampersat setup`; keep using it, or move it away and retry")
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Built outside `start`, where Neovim would load a half-made copy.
    with tempfile.TemporaryDirectory(dir=folder.parents[1]) as scratch:
        fresh = Path(scratch, "new")
        for name, content in {**_contents(source()), Path(_STAMP): os.fsencode(program()) + b"\n"}.items():
            (fresh / name).parent.mkdir(parents=True, exist_ok=True)
            (fresh / name).write_bytes(content)
        if folder.exists():
            shutil.move(folder, Path(scratch, "old"))
        fresh.rename(folder)
    return folder


def _contents(folder: Path) -> dict[Path, bytes]:
    files = [*folder.glob("plugin/*.lua"), *folder.glob("lua/**/*.lua"), *folder.glob("doc/*")]
    return {file.relative_to(folder): file.read_bytes() for file in files}
