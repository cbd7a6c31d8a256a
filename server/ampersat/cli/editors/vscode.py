"""Installs the VS Code extension through the editor's own command line."""

import subprocess
from collections.abc import Callable
from pathlib import Path

from ampersat.cli.editors import vsix
from ampersat.cli.editors.installation import checkout, client_folder
from ampersat.errors import AmpersatError
from ampersat.processes.programs import find_program, installed_program
from ampersat.settings.home import cache_folder

PROGRAMS = ("code", "code-insiders", "codium", "cursor", "code-server")
# On macOS, `code` is on PATH only if the user has put it there.
_ON_MACOS = [f"{home}/Applications/Visual Studio Code.app/Contents/Resources/app/bin/code" for home in ("", "~")]
_SECONDS = 180


def editor() -> str | None:
    """Returns the path of the first VS Code variant that is installed, or None."""
    return next(filter(None, map(installed_program, (*PROGRAMS, *_ON_MACOS))), None)


def package(on_build: Callable[[], None]) -> Path | None:
    """Returns the extension's package, or None if it must be built and there is no Node.js.

    A wheel holds the package if it was made on a machine with Node.js, and otherwise the source.
    """
    source = client_folder("vscode")
    if ready := _newest_package(source):
        return ready
    if npm := vsix.find_npm():
        on_build()
        return vsix.build(source, cache_folder(), npm)
    return _newest_package(folder / "dist") if (folder := checkout()) else None


def _newest_package(folder: Path) -> Path | None:
    return max(folder.glob("ampersat*.vsix"), key=lambda package: package.stat().st_mtime, default=None)


def install(program: str, package: Path) -> None:
    _run(program, "--install-extension", str(package.absolute()), "--force")


def is_installed(program: str) -> bool:
    return any(line.strip().lower().endswith(".ampersat") for line in _run(program, "--list-extensions").splitlines())


def _run(program: str, *arguments: str) -> str:
    """Runs the editor's command and returns its standard output. Raises AmpersatError if it fails."""
    command = f"{Path(program).name} {arguments[0]}"
    try:
        words = [find_program(program, Path.cwd()), *arguments]
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise AmpersatError(f"`{command}` did not finish ({error}); run it yourself to see why") from None
    if done.returncode:
        output = " ".join((done.stderr or done.stdout).decode(errors="replace").split())[-300:]
        raise AmpersatError(f'`{command}` failed ({output}); use "Extensions: Install from VSIX" in the editor')
    return done.stdout.decode(errors="replace")
