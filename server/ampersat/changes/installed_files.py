"""Keeps changes away from installed libraries.

uv and pnpm hard-link their files to a store that all projects share, so an edit in place would change every project.
"""

from pathlib import Path

from ampersat.changes.splices import ApplyError
from ampersat.libraries.installed import is_installed_file


def installed_error(name: str) -> ApplyError:
    return ApplyError(
        f"{name} is part of an installed library, which other projects may share; "
        "change your own code, or patch the library with its package manager"
    )


def refuse_installed(path: Path, name: str) -> None:
    """Raises ApplyError, which calls the file `name`, if a resolved path lies in an installed library."""
    if is_installed_file(path):
        raise installed_error(name)
