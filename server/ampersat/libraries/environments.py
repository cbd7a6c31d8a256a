"""Finds the Python environments that a project uses: those of venv, uv, Poetry and conda."""

import base64
import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from ampersat.libraries.survey import ENVIRONMENT_MARKS, Survey, folder_in, names, text_of

_USUAL_NAMES = (".venv", "venv")
_MANIFESTS = ("pyproject.toml", "requirements.txt", "setup.py")
_CONDA_FILES = ("environment.yml", "environment.yaml")


@dataclass(frozen=True)
class Environment:
    """An environment in `folder`, for the code in the folder `user`."""

    folder: Path
    user: Path

    def site_packages(self) -> list[Path]:
        """Returns the resolved folders of its packages. conda's `python3.1` is a link to `python3.12`."""
        found = [*sorted(self.folder.glob("lib*/*/site-packages")), self.folder / "Lib" / "site-packages"]
        return list(dict.fromkeys(Path(os.path.realpath(each)) for each in found if os.path.isdir(each)))


def environments(survey: Survey) -> list[Environment]:
    """Returns the project's own environments or, if it has none, the one that was active when Ampersat started."""
    own = [*_in_project(survey), *_of_poetry(survey), *_named_for_conda(survey)]
    active = next(filter(None, map(folder_in, ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "CONDA_PREFIX"))), None)
    return list(dict.fromkeys(own)) or ([Environment(active, survey.roots[0])] if active else [])


def _in_project(survey: Survey) -> Iterator[Environment]:
    # The usual names come first, and count even if they are links or lie above the root.
    for user in dict.fromkeys([*survey.roots, *survey.having(*_USUAL_NAMES, *_MANIFESTS)]):
        survey.watch(*(user / name for name in _USUAL_NAMES))
        for name in _USUAL_NAMES:
            if not names(user / name).isdisjoint(ENVIRONMENT_MARKS):
                target = Path(os.path.realpath(user / name))
                yield Environment(target if target.is_relative_to(user) else user / name, user)
    yield from (Environment(folder, folder.parent) for folder in survey.having(*ENVIRONMENT_MARKS))


def _of_poetry(survey: Survey) -> Iterator[Environment]:
    """Poetry names an environment `NAME-HASH-pyX.Y`, where the hash is that of the project's folder."""
    cache = folder_in("POETRY_CACHE_DIR") or platformdirs.user_cache_path("pypoetry", appauthor=False)
    home = folder_in("POETRY_VIRTUALENVS_PATH") or Path(os.path.realpath(cache / "virtualenvs"))
    for user in survey.having("pyproject.toml"):
        survey.watch(home)
        digest = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(os.path.normcase(user))).digest()).decode()[:8]
        found = (home / name for name in names(home) if f"-{digest}-py" in name)
        # After a change of Python there are several, and the one that was made last is in use.
        for folder in sorted(found, key=lambda each: os.lstat(each).st_mtime)[-1:]:
            yield Environment(folder, user)


def _named_for_conda(survey: Survey) -> Iterator[Environment]:
    """Looks the name in `environment.yml` up in conda's list of the user's environments."""
    listing = Path.home() / ".conda" / "environments.txt"
    for user in survey.having(*_CONDA_FILES):
        survey.watch(listing)
        text = "\n".join(text_of(user / name) for name in _CONDA_FILES)
        if named := re.search(r"""(?m)^name:\s*["']?([\w.-]+)""", text):
            folders = (Path(line) for line in text_of(listing).splitlines())
            yield from (Environment(Path(os.path.realpath(f)), user) for f in folders if f.name == named[1])
