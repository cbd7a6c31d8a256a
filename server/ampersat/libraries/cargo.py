"""Finds the sources of the crates in `Cargo.lock`: in Cargo's cache, in `vendor/`, or at a path."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ampersat.libraries.library import Library
from ampersat.libraries.survey import Survey, folder_in, subfolders, text_of

_MANIFEST = "Cargo.toml"
_DEPENDENCIES = ("dependencies", "dev-dependencies", "build-dependencies")


def find(survey: Survey) -> None:
    home = folder_in("CARGO_HOME") or Path(os.path.realpath(Path.home() / ".cargo"))
    registries, checkouts = home / "registry" / "src", home / "git" / "checkouts"
    for user in survey.having(_MANIFEST, "Cargo.lock"):
        survey.watch(user / "Cargo.lock", user / "vendor", registries, checkouts)
        caches = [registries / name for name in subfolders(registries)]
        survey.watch(*caches)
        for name, version, source in _locked(user / "Cargo.lock"):
            places = [user / "vendor" / f"{name}-{version}", user / "vendor" / name]
            if source.startswith("git+"):
                places += _checked_out(checkouts, source)
            else:
                places += [cache / f"{name}-{version}" for cache in caches]
            if folder := next((place for place in places if _is_crate(place, name, version)), None):
                survey.add(_library(name, version, folder), user, user / "vendor", registries, checkouts)
            else:
                survey.absent[name] = f"the source of {name} {version} is not on this machine; run `cargo check`"
        for folder in _path_dependencies(user):
            package = _table(_toml(folder / _MANIFEST), "package")
            survey.add(_library(str(package.get("name", "")), str(package.get("version", "")), folder), user)


def _library(name: str, version: str, folder: Path) -> Library:
    return Library("rust", name, name.replace("-", "_"), name, version, folder, entries=("src/lib.rs", "lib.rs"))


def _locked(lock: Path) -> list[tuple[str, str, str]]:
    """Returns the name, version and source of each crate from elsewhere. Those that the project names come first."""
    listed = _toml(lock).get("package")
    packages = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    direct = " ".join(str(each.get("dependencies")) for each in packages if "source" not in each)
    found = [
        (str(each.get("name")), str(each.get("version")), str(each["source"])) for each in packages if "source" in each
    ]
    return sorted(found, key=lambda crate: f"'{crate[0]} {crate[1]}" not in direct)


def _checked_out(checkouts: Path, source: str) -> list[Path]:
    """Returns the folders of a git checkout that may be the crate. It is named by the start of its commit's id."""
    commit = re.search(r"#([0-9a-f]{7})", source)
    tops = checkouts.glob(f"*/{commit[1]}*") if commit else ()
    return [file.parent for top in tops for depth in range(3) for file in top.glob(f"{'*/' * depth}{_MANIFEST}")]


def _is_crate(folder: Path, name: str, version: str) -> bool:
    if folder.name == f"{name}-{version}":
        return os.path.isdir(folder)
    package = _table(_toml(folder / _MANIFEST), "package")
    # A version that is inherited from the workspace is a table.
    return package.get("name") == name and package.get("version") in (version, {"workspace": True})


def _path_dependencies(user: Path) -> Iterator[Path]:
    manifest = _toml(user / _MANIFEST)
    tables = [_table(owner, key) for owner in (manifest, _table(manifest, "workspace")) for key in _DEPENDENCIES]
    for table in (*tables, _table(_table(manifest, "patch"), "crates-io")):
        paths = (_table(table, name).get("path") for name in table)
        yield from (user / path for path in paths if isinstance(path, str) and not path.startswith(("//", "\\\\")))


def _toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text_of(file))
    except tomllib.TOMLDecodeError:
        return {}


def _table(owner: dict[str, Any], key: str) -> dict[str, Any]:
    value = owner.get(key)
    return value if isinstance(value, dict) else {}
