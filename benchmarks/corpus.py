"""Real projects to measure on, unpacked into the development cache. None of their code is run."""

import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

from scripts.programs import CACHE

DJANGO = "pypi:Django==4.2"


def corpus(package):
    """The source release of `pypi:NAME==VERSION` or `npm:NAME@VERSION`, marked as a project's root."""
    folder = CACHE / "corpora" / re.sub(r"[^\w.]+", "-", package)
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        registry, _, name = package.partition(":")
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            release = {"pypi": _from_pypi, "npm": _from_npm}[registry](name, Path(scratch))
            (release / ".ampersat").mkdir(exist_ok=True)
            release.rename(folder)
    return folder


def _from_pypi(requirement, scratch):
    # pip would run the release's build script just to download it.
    from unearth import PackageFinder

    finder = PackageFinder(no_binary=[":all:"], ignore_compatibility=True)
    match = finder.find_best_match(requirement, allow_yanked=True)
    return finder.download_and_unpack(match.best.link, scratch / "release", download_dir=scratch)


def _from_npm(name, scratch):
    subprocess.run(["npm", "pack", "--silent", "--ignore-scripts", name], cwd=scratch, check=True, capture_output=True)
    with tarfile.open(next(scratch.glob("*.tgz"))) as archive:
        archive.extractall(scratch / "release", filter="data")
    return next((scratch / "release").iterdir())
