"""Installs real programs from conda-forge and npm into a cache outside the checkout, for slow tests and linters."""

import os
import shutil
import subprocess
from pathlib import Path

import platformdirs
from filelock import FileLock

CACHE = Path(os.environ.get("AMPERSAT_DEV_CACHE") or platformdirs.user_cache_path("ampersat-dev"))


class UnavailableError(Exception):
    """A program cannot be had on this machine. What needs it is skipped with a warning, unless `is_ci()`."""


def is_ci() -> bool:
    return bool(os.environ.get("CI"))


def conda_prefix(name: str, *specs: str) -> Path:
    """Returns a folder whose bin/ holds the packages `specs`, and installs them the first time."""
    options = ("create", "-y", "-q", "-p", str(CACHE / name), "--override-channels", "-c", "conda-forge")
    return _installed(name, specs, ("micromamba", "mamba", "conda"), options)


def npm_prefix(name: str, *specs: str) -> Path:
    """Returns a folder whose node_modules/.bin/ holds the packages `specs`, and installs them the first time."""
    options = ("install", "--prefix", str(CACHE / name), "--ignore-scripts", "--no-audit", "--no-fund")
    return _installed(name, specs, ("npm",), options)


def _installed(name: str, specs: tuple[str, ...], installers: tuple[str, ...], options: tuple[str, ...]) -> Path:
    prefix = CACHE / name
    stamp = prefix / "installed"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not stamp.exists() or stamp.read_text() != " ".join(specs):
            installer = next(filter(None, map(shutil.which, installers)), None)
            if not installer:
                raise UnavailableError(f"{name} cannot be installed without {' or '.join(installers)} on PATH")
            shutil.rmtree(prefix, ignore_errors=True)
            done = subprocess.run([installer, *options, *specs], capture_output=True, text=True)
            if done.returncode:
                raise UnavailableError(f"{name} could not be installed: {done.stderr[-500:]}")
            stamp.write_text(" ".join(specs))
    return prefix
