"""Locates the folders in which Ampersat keeps its own files. `AMPERSAT_HOME` overrides them all."""

import hashlib
import os
import re
from pathlib import Path

import platformdirs


def _home_override() -> Path | None:
    home = os.environ.get("AMPERSAT_HOME")
    return Path(home).expanduser().resolve() if home else None


def config_folder() -> Path:
    return _home_override() or platformdirs.user_config_path("ampersat", appauthor=False)


def config_file() -> Path:
    return config_folder() / "config.toml"


def memory_folder() -> Path:
    return config_folder() / "memory"


def state_folder() -> Path:
    home = _home_override()
    return home / "state" if home else platformdirs.user_state_path("ampersat", appauthor=False) / "state"


def cache_folder() -> Path:
    home = _home_override()
    return home / "cache" if home else platformdirs.user_cache_path("ampersat", appauthor=False)


def project_id(root: Path) -> str:
    """Returns the name of a project's own folder inside the state folder and inside the cache folder."""
    digest = hashlib.sha256(os.fsencode(os.path.normcase(root))).hexdigest()[:12]
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '-', root.name)[:40]}-{digest}".lstrip("-")
