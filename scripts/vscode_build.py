"""Builds or checks the VS Code extension: `python -m scripts.vscode_build package|lint`."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock

from scripts.programs import CACHE, UnavailableError, conda_prefix, is_ci

CHECKOUT = Path(__file__).resolve().parents[1]
CLIENT = CHECKOUT / "clients" / "vscode"
MANIFEST = json.loads((CLIENT / "package.json").read_text(encoding="utf-8"))
OLDEST_NODE = (20, 19)


class BuildError(Exception):
    """A step of the build failed. The message holds its output."""


def package(folder: Path = CHECKOUT / "dist") -> Path:
    """Builds a .vsix in `folder`, and returns its path."""
    vsix = folder / f"ampersat-{MANIFEST['version']}.vsix"
    folder.mkdir(parents=True, exist_ok=True)
    path = _prepare()
    _run(path, "npm", "run", "--silent", "bundle")
    with tempfile.TemporaryDirectory() as scratch:
        staged = Path(scratch)
        for name in MANIFEST["files"]:
            source = CLIENT / name if (CLIENT / name).exists() else CHECKOUT / name
            (shutil.copytree if source.is_dir() else shutil.copy)(source, staged / name)
        shutil.copy(CLIENT / "package.json", staged)
        (staged / "dist" / "third-party.txt").write_text(_bundled_licences(), encoding="utf-8")
        vsce = CLIENT / "node_modules" / "@vscode" / "vsce" / "vsce"
        _run(path, "node", vsce, "package", "--no-dependencies", "--allow-missing-repository", "-o", vsix, cwd=staged)
    return vsix


def lint() -> str:
    _run(_prepare(), "npm", "run", "--silent", "lint")
    return "tsc, eslint and prettier found nothing"


def _bundled_licences() -> str:
    packages = json.loads((CLIENT / "package-lock.json").read_text(encoding="utf-8"))["packages"]
    folders = [CLIENT / name for name, entry in packages.items() if name and not entry.get("dev")]
    files = [file for folder in folders for file in folder.iterdir() if file.name.lower().startswith("licen")]
    return "\n\n".join(f"{file.parent.name}\n\n{file.read_text(encoding='utf-8')}" for file in files)


def _prepare() -> str:
    """Installs the locked packages if they have changed, and gives a PATH with Node.js on it."""
    path = os.environ.get("PATH", "")
    if not _has_node():
        prefix = conda_prefix("node", "nodejs=22")
        path = os.pathsep.join([str(prefix / "bin"), str(prefix), path])
    digest = hashlib.sha256((CLIENT / "package-lock.json").read_bytes()).hexdigest()
    stamp = CLIENT / "node_modules" / ".installed"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "npm.lock"):
        if not stamp.exists() or stamp.read_text() != digest:
            _run(path, "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")
            stamp.write_text(digest)
    return path


def _has_node() -> bool:
    if not (shutil.which("node") and shutil.which("npm")):
        return False
    version = subprocess.check_output(["node", "--version"], text=True)
    return tuple(map(int, version.lstrip("v").split(".")[:2])) >= OLDEST_NODE


def _run(path: str, program: str, *arguments: str | Path, cwd: Path = CLIENT) -> None:
    command = [shutil.which(program, path=path) or program, *arguments]
    done = subprocess.run(command, cwd=cwd, env={**os.environ, "PATH": path}, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise BuildError(f"{program} {' '.join(map(str, arguments))} failed:\n{done.stdout}{done.stderr}")


def main() -> None:
    if sys.argv[1:] not in (["package"], ["lint"]):
        sys.exit(__doc__)
    packaging = sys.argv[1] == "package"
    try:
        print(package() if packaging else lint())
    except BuildError as error:
        sys.exit(str(error))
    except UnavailableError as error:
        print(f"{error}\nThe VS Code extension needs Node.js 20.19 or later, with npm.", file=sys.stderr)
        # A check may be left out on a developer's machine, but a package that was asked for must exist.
        sys.exit(packaging or is_ci())


if __name__ == "__main__":
    main()
