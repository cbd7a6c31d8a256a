"""Installs real programs from conda-forge into a cache outside the checkout, for the slow tests and the linters."""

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
    prefix = CACHE / name
    stamp = prefix / "installed"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not stamp.exists() or stamp.read_text() != " ".join(specs):
            installer = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
            if not installer:
                raise UnavailableError(f"{name} is installed with micromamba, mamba or conda, and none is on PATH")
            shutil.rmtree(prefix, ignore_errors=True)
            command = [installer, "create", "-y", "-q", "-p", str(prefix), "--override-channels", "-c", "conda-forge"]
            done = subprocess.run([*command, *specs], capture_output=True, text=True)
            if done.returncode:
                raise UnavailableError(f"{name} could not be installed: {done.stderr[-500:]}")
            stamp.write_text(" ".join(specs))
    return prefix
