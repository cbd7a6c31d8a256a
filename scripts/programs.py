"""Real programs for the tests, installed from conda-forge into a cache outside the checkout."""

import os
import shutil
import subprocess
from pathlib import Path

import platformdirs
import pytest
from filelock import FileLock

CACHE = Path(os.environ.get("AMPERSAT_DEV_CACHE") or platformdirs.user_cache_path("ampersat-dev"))


def unavailable(reason):
    """Skips, which the end of the run reports. In CI it fails."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(f"NOT TESTED: {reason}")


def conda_prefix(name, *specs):
    """The folder whose bin/ holds the packages `specs`."""
    prefix = CACHE / name
    stamp = prefix / "installed"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not stamp.exists() or stamp.read_text() != " ".join(specs):
            installer = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
            if not installer:
                unavailable(f"{name} is installed with micromamba, mamba or conda, and none is on PATH")
            shutil.rmtree(prefix, ignore_errors=True)
            command = [installer, "create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge"]
            done = subprocess.run([*command, *specs], capture_output=True, text=True)
            if done.returncode:
                unavailable(f"{name} could not be installed: {done.stderr[-500:]}")
            stamp.write_text(" ".join(specs))
    return prefix
