"""Builds or checks the VS Code extension: `python -m scripts.vscode_build package|lint`."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

from scripts.programs import CACHE, conda_prefix

CHECKOUT = Path(__file__).resolve().parents[1]
CLIENT = CHECKOUT / "clients" / "vscode"
MANIFEST = json.loads((CLIENT / "package.json").read_text(encoding="utf-8"))
OLDEST_NODE = (20, 19)


def package(folder=CHECKOUT / "dist"):
    """The path of a newly built .vsix in `folder`."""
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


def lint():
    _run(_prepare(), "npm", "run", "--silent", "lint")
    return "tsc, eslint and prettier found nothing"


def _bundled_licences():
    packages = json.loads((CLIENT / "package-lock.json").read_text(encoding="utf-8"))["packages"]
    folders = [CLIENT / name for name, entry in packages.items() if name and not entry.get("dev")]
    files = [file for folder in folders for file in folder.iterdir() if file.name.lower().startswith("licen")]
    return "\n\n".join(f"{file.parent.name}\n\n{file.read_text(encoding='utf-8')}" for file in files)


def _prepare():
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


def _has_node():
    if not (shutil.which("node") and shutil.which("npm")):
        return False
    version = subprocess.check_output(["node", "--version"], text=True)
    return tuple(map(int, version.lstrip("v").split(".")[:2])) >= OLDEST_NODE


def _run(path, program, *arguments, cwd=CLIENT):
    command = [shutil.which(program, path=path), *arguments]
    done = subprocess.run(command, cwd=cwd, env={**os.environ, "PATH": path}, capture_output=True, encoding="utf-8")
    if done.returncode:
        pytest.fail(f"{program} {' '.join(map(str, arguments))} failed:\n{done.stdout}{done.stderr}", pytrace=False)


def main():
    job = {"package": package, "lint": lint}.get(" ".join(sys.argv[1:])) or sys.exit(__doc__)
    try:
        print(job())
    except pytest.fail.Exception as failure:
        sys.exit(failure.msg)
    except pytest.skip.Exception as skipped:
        print(f"{skipped.msg}\nThe VS Code extension needs Node.js 20.19 or later, with npm.", file=sys.stderr)
        # A check may be left out on a developer's machine, but a package that was asked for must exist.
        sys.exit(job is package)


if __name__ == "__main__":
    main()
