"""Installing the VS Code extension through the editor's own command line."""

import shutil
import subprocess
from pathlib import Path

from ampersat.cli.editors.installation import clone
from ampersat.errors import AmpersatError

PROGRAMS = ("code", "code-insiders", "codium", "cursor", "code-server")
_SECONDS = 180


def editor() -> str | None:
    return next(filter(None, map(shutil.which, PROGRAMS)), None)


def built() -> Path | None:
    """The latest package that `./dev vsix` made."""
    packages = folder.glob("dist/ampersat*.vsix") if (folder := clone()) else ()
    return max(packages, key=lambda package: package.stat().st_mtime, default=None)


def install(program: str, package: Path) -> None:
    _run(program, "--install-extension", str(package.absolute()), "--force")


def is_installed(program: str) -> bool:
    return any(line.strip().lower().endswith(".ampersat") for line in _run(program, "--list-extensions").splitlines())


def _run(program: str, *arguments: str) -> str:
    command = f"{Path(program).name} {arguments[0]}"
    try:
        done = subprocess.run([program, *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise AmpersatError(f"`{command}` did not finish ({error}); run it yourself to see why") from None
    if done.returncode:
        said = " ".join((done.stderr or done.stdout).decode(errors="replace").split())[-300:]
        raise AmpersatError(f'`{command}` failed ({said}); use "Extensions: Install from VSIX" in the editor')
    return done.stdout.decode(errors="replace")
