"""Builds the VS Code extension's package, a .vsix file, from its source.

Building a wheel runs this too, before any dependency is installed, so it may use only the standard library.
"""

import json
import os
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from ampersat.errors import AmpersatError
from ampersat.processes.programs import child_environment, installed_program

_BUNDLER = "esbuild"
_NPM_SECONDS = 300

# A .vsix is a zip file with the extension in `extension/` and these two files beside it. Microsoft's vsce makes the
# same, but installing its 280 packages would add 20 s to every installation of Ampersat.
_MANIFEST = """\
<?xml version="1.0" encoding="utf-8"?>
<PackageManifest Version="2.0.0" xmlns="http://schemas.microsoft.com/developer/vsx-schema/2011">
  <Metadata><Identity Language="en-US" Id="{name}" Version="{version}" Publisher="{publisher}"/></Metadata>
  <Installation><InstallationTarget Id="Microsoft.VisualStudio.Code"/></Installation>
  <Assets><Asset Type="Microsoft.VisualStudio.Code.Manifest" Path="extension/package.json" Addressable="true"/></Assets>
</PackageManifest>
"""
_CONTENT_TYPES = """\
<?xml version="1.0" encoding="utf-8"?>
<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">
  <Default Extension=".json" ContentType="application/json"/>
  <Default Extension=".vsixmanifest" ContentType="text/xml"/>
</Types>
"""


class BuildError(AmpersatError):
    """npm failed. The message holds its output."""


def find_npm() -> str | None:
    """Returns the path of npm, or None if it or Node.js is missing."""
    return installed_program("npm") if installed_program("node") else None


def copy_source(source: Path, target: Path) -> None:
    """Copies the extension's source to a new folder. In a checkout, the licence is taken from the checkout's top."""
    shutil.copytree(
        source, target, ignore=shutil.ignore_patterns("node_modules", "dist"), copy_function=shutil.copyfile
    )
    if not (target / "LICENSE").exists():
        shutil.copyfile(source.parents[1] / "LICENSE", target / "LICENSE")


def build(source: Path, folder: Path, npm: str) -> Path:
    """Builds the package in `folder`, and returns its path. The source is only read."""
    manifest = json.loads((source / "package.json").read_bytes())
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "source")
        copy_source(source, copy)
        without_linters = {**manifest, "devDependencies": {_BUNDLER: manifest["devDependencies"][_BUNDLER]}}
        (copy / "package.json").write_text(json.dumps(without_linters), encoding="utf-8")
        install_packages(npm, copy)
        run_npm(npm, copy, "run", "--silent", "bundle")
        (copy / "dist" / "third-party.txt").write_bytes(_bundled_licences(copy))
        folder.mkdir(parents=True, exist_ok=True)
        package = folder / f"{manifest['name']}-{manifest['version']}.vsix"
        _pack(copy, manifest, package)
    return package


def install_packages(npm: str, folder: Path) -> None:
    """Installs the locked versions of the packages, without running any script of theirs."""
    run_npm(npm, folder, "ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--fetch-retries=1")


def run_npm(npm: str, folder: Path, *arguments: str) -> None:
    """Runs npm with the Node.js that is beside it. Raises BuildError if it fails."""
    environment = child_environment()
    environment["PATH"] = os.pathsep.join(filter(None, [os.path.dirname(npm), environment.get("PATH")]))
    failure = f"`npm {' '.join(word for word in arguments if word[0] != '-')}` failed for the VS Code extension"
    remedy = "check that Node.js is version 20 or later and that npm reaches its registry"
    try:
        done = subprocess.run(
            [npm, *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_NPM_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BuildError(f"{failure} ({error}); {remedy}") from None
    if done.returncode:
        raise BuildError(f"{failure}; {remedy}. It printed:\n{done.stdout.decode(errors='replace').strip()}")


def _bundled_licences(source: Path) -> bytes:
    packages = json.loads((source / "package-lock.json").read_bytes())["packages"]
    folders = [source / name for name, entry in packages.items() if name and not entry.get("dev")]
    files = [file for folder in folders for file in folder.glob("*") if file.name.lower().startswith("licen")]
    return b"\n\n".join(file.parent.name.encode() + b"\n\n" + file.read_bytes() for file in files)


def _pack(built: Path, manifest: dict[str, Any], package: Path) -> None:
    with zipfile.ZipFile(package, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("extension.vsixmanifest", _MANIFEST.format_map(manifest))
        archive.writestr("[Content_Types].xml", _CONTENT_TYPES)
        archive.writestr("extension/package.json", json.dumps(manifest, indent=2))
        for listed in (built / name for name in manifest["files"]):
            for file in sorted(filter(Path.is_file, listed.rglob("*"))) if listed.is_dir() else [listed]:
                archive.write(file, Path("extension", file.relative_to(built)))
