"""Installs the VS Code extension through the editor's own command line."""

import subprocess
from pathlib import Path

from ampersat.cli.editors.installation import checkout
from ampersat.errors import AmpersatError
from ampersat.processes.programs import installed_program

PROGRAMS = ("code", "code-insiders", "codium", "cursor", "code-server")
_SECONDS = 180


def editor() -> str | None:
    """Returns the path of the first VS Code variant that is on PATH, or None."""
    return next(filter(None, map(installed_program, PROGRAMS)), None)


def built() -> Path | None:
    """Returns the newest extension package that `./dev vsix` made, or None."""
    packages = folder.glob("dist/ampersat*.vsix") if (folder := checkout()) else ()
    return max(packages, key=lambda package: package.stat().st_mtime, default=None)


def install(program: str, package: Path) -> None:
    _run(program, "--install-extension", str(package.absolute()), "--force")


def is_installed(program: str) -> bool:
    return any(line.strip().lower().endswith(".ampersat") for line in _run(program, "--list-extensions").splitlines())


def _run(program: str, *arguments: str) -> str:
    """Runs the editor's command and returns its standard output. Raises AmpersatError if it fails."""
    command = f"{Path(program).name} {arguments[0]}"
    try:
        done = subprocess.run([program, *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise AmpersatError(f"`{command}` did not finish ({error}); run it yourself to see why") from None
    if done.returncode:
        output = " ".join((done.stderr or done.stdout).decode(errors="replace").split())[-300:]
        raise AmpersatError(f'`{command}` failed ({output}); use "Extensions: Install from VSIX" in the editor')
    return done.stdout.decode(errors="replace")
