"""Finds the packages in the `node_modules` folders that npm, pnpm, Yarn and Bun make."""

import json
import os
import posixpath
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ampersat.libraries.library import Library
from ampersat.libraries.survey import Survey, names, subfolders, text_of

_FOLDER = "node_modules"
# pnpm and Bun keep every package in such a folder, and link to it from the packages that use it.
_STORES = (".pnpm", ".bun")
_REWRITTEN_BY_AN_INSTALL = (".package-lock.json", ".modules.yaml", ".yarn-state.yml")
_MAX_EXPORTS_DEPTH = 5


def find(survey: Survey) -> None:
    """Adds the packages that the project's own code can import, and then those that only other packages can."""
    if any(survey.having(".pnp.cjs", ".pnp.js")):
        survey.notes.append(
            "Yarn Plug'n'Play keeps packages in archives, which are not read; use its node-modules linker"
        )
    above = [folder for root in survey.roots for folder in (root, *root.parents)]
    folders = [user / _FOLDER for user in dict.fromkeys([*above, *survey.having("package.json", _FOLDER)])]
    survey.watch(*folders)
    stores = [folder for folder in folders if os.path.isdir(folder)]
    survey.watch(*(store / name for store in stores for name in _REWRITTEN_BY_AN_INSTALL))
    elsewhere = [Path(os.path.realpath(store)) for store in stores if os.path.islink(store)]
    waiting, seen = deque(stores), set[str]()
    for store in stores:
        for hidden in (store / name for name in _STORES):
            waiting += [hidden / _FOLDER, *(hidden / name / _FOLDER for name in subfolders(hidden))]
    while waiting:
        folder = waiting.popleft()
        for name in _package_names(folder):
            place = os.path.realpath(folder / name)
            if (folder in stores or place not in seen) and (library := _library(name, Path(place))):
                # One approval is enough for all of a folder that the project links to.
                linked = next(filter(library.folder.is_relative_to, elsewhere), None)
                survey.add(replace(library, linked=linked), folder.parent, *stores)
                if place not in seen and not os.path.islink(folder / name):
                    waiting.append(folder / name / _FOLDER)
                seen.add(place)


def _package_names(folder: Path) -> Iterator[str]:
    for name in sorted(names(folder)):
        if name.startswith("@"):
            yield from (f"{name}/{inner}" for inner in sorted(names(folder / name)))
        elif not name.startswith("."):
            yield name


def _library(name: str, folder: Path) -> Library | None:
    try:
        manifest = json.loads(text_of(folder / "package.json"))
    except (ValueError, RecursionError):
        return None
    if not isinstance(manifest, dict):
        return None
    described = name.removeprefix("@types/")
    module = f"@{described.replace('__', '/')}" if described != name and "__" in described else described
    package, version = str(manifest.get("name") or name), str(manifest.get("version") or "")
    entries = _entries(manifest)
    return Library("javascript", name, module, package, version, folder, entries=entries, only_types=described != name)


def _entries(manifest: dict[str, Any]) -> tuple[str, ...]:
    """Returns the files that an import of the package may lead to, its types first."""

    def files(value: object, depth: int) -> Iterator[str]:
        if isinstance(value, str):
            yield posixpath.normpath(value)
        elif isinstance(value, dict) and depth < _MAX_EXPORTS_DEPTH:
            # The other keys that start with a dot are subpaths, and the rest are conditions.
            for inner in (each for key, each in value.items() if key == "." or not key.startswith(".")):
                yield from files(inner, depth + 1)

    fields = ("types", "typings", "exports", "module", "main")
    return tuple(dict.fromkeys(file for field in fields for file in files(manifest.get(field), 0)))
