"""Finds the importable packages and modules in a project's Python environments."""

import ast
import contextlib
import csv
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ampersat.libraries.environments import Environment, environments
from ampersat.libraries.library import Library
from ampersat.libraries.survey import Survey, names, subfolders, text_of

_SOURCES = (".py", ".pyi")
_INITS = ("__init__.py", "__init__.pyi")
_IMPORTABLE = re.compile(r"(?!__)\w+(?:-stubs)?(?:/[^/]+)*(?:\.pyi?)?")
_COMPILED = re.compile(r"(\w+)\.[^/]*(?:so|pyd)")


def find(survey: Survey) -> None:
    for environment in environments(survey):
        for site in environment.site_packages():
            survey.watch(site)
            for name in sorted(names(site)):
                if name.endswith((".dist-info", ".egg-info")):
                    _add_distribution(survey, environment, site / name)


def _add_distribution(survey: Survey, environment: Environment, info: Path) -> None:
    site = info.parent
    metadata = text_of(info / "METADATA") or text_of(info / "PKG-INFO") or text_of(info)
    package, version = _field(metadata, "Name"), _field(metadata, "Version")
    files = _recorded(info)
    places = {name: site / name for name in _importable(files)} | dict(_editable(site, files))
    if not places:
        tops = text_of(info / "top_level.txt").split() or [package.lower().replace("-", "_")]
        places = {name: site / name for top in tops for name in (top, f"{top}.py")}
    for name, path in places.items():
        if not os.path.exists(path):
            continue
        only = path.name if name.endswith(_SOURCES) else None
        module = re.sub(r"-stubs\b|\.pyi?\Z", "", name)
        # One approval is enough for all of an environment that the project links to.
        linked = site if path.is_relative_to(site) and not site.is_relative_to(environment.folder) else None
        folder, is_stub = path.parent if only else path, "-stubs" in name or name.endswith(".pyi")
        library = Library("python", name, module, package, version, folder, only, only_types=is_stub, linked=linked)
        survey.add(library, environment.user, environment.folder)
    for compiled in filter(None, map(_COMPILED.fullmatch, files)):
        survey.absent[compiled[1]] = f"{compiled[1]} is compiled and has no source; install its type stubs"
    if places.keys().isdisjoint((package, f"{package}.py")) and (
        first := next((name for name in places if name[0] != "_"), None)
    ):
        survey.absent.setdefault(package.lower(), f"{package} is named as it is imported; write lib:{first}")


def _field(metadata: str, name: str) -> str:
    found = re.search(rf"(?m)^{name}: *(\S+)", metadata)
    return found[1] if found else ""


def _recorded(info: Path) -> list[str]:
    """Returns the files that a distribution installed. Its import names are told by those, and not by its own name."""
    try:
        return [row[0] for row in csv.reader(text_of(info / "RECORD").splitlines()) if row]
    except csv.Error:
        return []


def _importable(files: list[str]) -> list[str]:
    """Returns the outermost packages and the lone modules among the files.

    A namespace such as `google` is shared by several distributions, so the packages inside it count instead.
    """
    sources = [file for file in files if file.endswith(_SOURCES) and _IMPORTABLE.fullmatch(file)]
    found: list[str] = []
    for name in sorted({file.rpartition("/")[0] or file for file in sources}):
        is_stub_of_last = name.endswith(".pyi") and name[:-1] in found
        if not is_stub_of_last and not any(name.startswith(f"{outer}/") for outer in found):
            found.append(name)
    return found


def _editable(site: Path, files: list[str]) -> Iterator[tuple[str, Path]]:
    """Yields the name and path of each package that an editable install points to."""
    for file in files:
        if file.endswith(".pth") and "/" not in file:
            for line in text_of(site / file).splitlines():
                if line.strip() and not line.startswith(("#", "import ", "//", "\\\\")):
                    yield from _packages_in(site / line.strip())
        elif file.startswith("__editable__") and file.endswith(".py"):
            for name, place in _mapping(text_of(site / file)).items():
                path, name = Path(place), name.replace(".", "/")
                yield (name, path) if os.path.isdir(path) else (f"{name}.py", Path(f"{place}.py"))


def _packages_in(folder: Path) -> Iterator[tuple[str, Path]]:
    for name in subfolders(folder):
        if name not in ("test", "tests") and not names(folder / name).isdisjoint(_INITS):
            yield name, folder / name
    for name in sorted(names(folder) - {"setup.py", "conftest.py", "noxfile.py"}):
        if name.endswith(".py") and _IMPORTABLE.fullmatch(name):
            yield name, folder / name


def _mapping(finder: str) -> dict[str, str]:
    """Reads where the packages are from the module that setuptools writes, without running it."""
    if found := re.search(r"(?m)^MAPPING\b[^=\n]*= *(\{.*\})\s*$", finder):
        with contextlib.suppress(ValueError, SyntaxError, TypeError):
            mapping = dict(ast.literal_eval(found[1]))
            return {str(name): str(path) for name, path in mapping.items() if not str(path).startswith(("//", "\\\\"))}
    return {}
