"""Builds or checks the VS Code extension: `python -m scripts.vscode_build package|lint`."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from ampersat.cli.editors import vsix
from scripts.programs import CACHE, UnavailableError, conda_prefix, is_ci

CHECKOUT = Path(__file__).resolve().parents[1]
CLIENT = CHECKOUT / "clients" / "vscode"
OLDEST_NODE = (20, 19)


def package(folder: Path = CHECKOUT / "dist") -> Path:
    """Builds a .vsix in `folder`, and returns its path."""
    return vsix.build(CLIENT, folder, _npm())


def lint() -> str:
    npm = _npm()
    digest = hashlib.sha256((CLIENT / "package-lock.json").read_bytes()).hexdigest()
    stamp = CLIENT / "node_modules" / ".installed"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "npm.lock"):
        if not stamp.exists() or stamp.read_text() != digest:
            vsix.install_packages(npm, CLIENT)
            stamp.write_text(digest)
    vsix.run_npm(npm, CLIENT, "run", "--silent", "lint")
    return "tsc, eslint and prettier found nothing"


def _npm() -> str:
    """Returns the path of npm. If this machine's Node.js is missing or too old, it installs another."""
    if (npm := shutil.which("npm")) and shutil.which("node"):
        version = subprocess.check_output(["node", "--version"], text=True)
        if tuple(map(int, version.lstrip("v").split(".")[:2])) >= OLDEST_NODE:
            return npm
    prefix = conda_prefix("node", "nodejs=22")
    return str(prefix / "npm.cmd" if os.name == "nt" else prefix / "bin" / "npm")


def main() -> None:
    if sys.argv[1:] not in (["package"], ["lint"]):
        sys.exit(__doc__)
    packaging = sys.argv[1] == "package"
    try:
        print(package() if packaging else lint())
    except vsix.BuildError as error:
        sys.exit(str(error))
    except UnavailableError as error:
        print(f"{error}\nThe VS Code extension needs Node.js 20.19 or later, with npm.", file=sys.stderr)
        # A check may be left out on a developer's machine, but a package that was asked for must exist.
        sys.exit(packaging or is_ci())


if __name__ == "__main__":
    main()
