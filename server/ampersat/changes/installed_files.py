"""Keeps changes away from installed libraries.

uv and pnpm hard-link their files to a store that all projects share, so an edit in place would change every project.
"""

import os
import re
from pathlib import Path

from ampersat.changes.splices import ApplyError

_PACKAGE_FOLDERS = frozenset({"node_modules", "site-packages", "dist-packages"})


def installed_error(name: str) -> ApplyError:
    return ApplyError(
        f"{name} is part of an installed library, which other projects may share; "
        "change your own code, or patch the library with its package manager"
    )


def refuse_installed(path: Path, name: str) -> None:
    """Raises ApplyError, which calls the file `name`, if a resolved path lies in an installed library."""
    if _is_installed(path):
        raise installed_error(name)


def _is_installed(path: Path) -> bool:
    """Returns whether a resolved path lies where a package manager keeps files, whichever project they are for."""
    if not _PACKAGE_FOLDERS.isdisjoint(part.lower() for part in path.parent.parts):
        return True
    marks = (
        folder / "modules.txt" if folder.name == "vendor" else folder / name
        for folder in path.parents
        for name in (".cargo-checksum.json", ".cargo-ok")
    )
    return any(map(os.path.isfile, marks)) or bool(re.search(r"/pkg/mod/.*@v\d", path.as_posix()))
