"""Matches imports with files by their names alone. No build file is read."""

import functools
import posixpath
import re
from collections.abc import Iterator

from ampersat.index.symbols.languages import language_for
from ampersat.index.symbols.parsed import Import
from ampersat.libraries.library import SCHEME

# A file with such a name is imported by the name of its folder.
_FOLDER_FILES = frozenset({"__init__", "index", "mod", "lib", "init"})
_WORD_BREAK = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_ROOTS = frozenset({"", ".", "..", "@", "~", "$lib", "crate", "self", "super"})


@functools.lru_cache(maxsize=16_384)
def module_parts(relpath: str) -> tuple[str, ...]:
    """Returns the parts of the name by which a file is imported: `a/b/__init__.py` gives `("a", "b")`."""
    path = posixpath.splitext(relpath.removeprefix(SCHEME))[0]
    *folders, stem = path.removesuffix(".d").removesuffix(".svelte").split("/")
    return tuple(folders) if stem in _FOLDER_FILES else (*folders, stem)


@functools.lru_cache(maxsize=16_384)
def family_of(relpath: str) -> str:
    """Returns the family of a file's language, or an empty string if that is unknown."""
    language = language_for(relpath)
    return language.family if language else ""


@functools.lru_cache(maxsize=16_384)
def target(importer: str, module: str) -> tuple[tuple[str, ...], bool]:
    """Returns the path parts that an import spells, and whether they are known to start at the root."""
    family, folder = family_of(importer), posixpath.dirname(importer.removeprefix(SCHEME))
    if family == "python" and module.startswith("."):
        rest = module.lstrip(".")
        path = posixpath.join(folder, *[".."] * (len(module) - len(rest) - 1), *rest.split("."))
        return _clean(posixpath.normpath(path).split("/")), True
    if family == "javascript" and module.startswith("."):
        path = posixpath.normpath(posixpath.join(folder, module))
        return _clean(module_parts(path if language_for(path) else f"{path}.js")), True
    if family == "dart":
        scheme, _, path = module.rpartition(":")
        if scheme:
            return (module_parts(path) if scheme == "package" else (module,)), False
        return _clean(module_parts(posixpath.normpath(posixpath.join(folder, path)))), True
    if family == "elixir":
        return _clean(_WORD_BREAK.sub("_", module).lower().split(".")), False
    if family in ("c", "bash") or (family in ("php", "javascript") and language_for(module)):
        return _clean(posixpath.splitext(module)[0].split("/")), False
    return _clean(re.split("/" if family in ("go", "javascript") else r"::|[./\\]", module)), False


def closeness(importer: str, module: str, relpath: str, inner: tuple[str, ...] = ()) -> int:
    """Scores how well an import fits the file `relpath`, which may be the module or lie inside it.

    `inner` names are appended to `module`. Higher is better, and zero is no fit.
    """
    wanted, exact = target(importer, module)
    wanted += inner
    parts = module_parts(relpath)
    if exact:
        return 2 * len(wanted) + 1 + (parts == wanted) if parts[: len(wanted)] == wanted else 0
    # Elsewhere a module's name starts with a host, a scope or a package that no folder is named after.
    shortest = len(wanted) if family_of(importer) == "python" else 1
    path = f"/{'/'.join(parts)}/".lower().replace("-", "_")
    for size in range(len(wanted), max(shortest, 1) - 1, -1):
        ending = f"/{'/'.join(wanted[-size:])}/".lower().replace("-", "_")
        if ending in path:
            return 2 * size + path.endswith(ending)
    return 0


def bindings(relpath: str, statement: Import) -> Iterator[tuple[str, tuple[str, str]]]:
    """Yields each name that an import brings in, with its module and its name there.

    That name is empty if the module itself is imported.
    """
    module, names = statement.module, statement.names
    family, path = family_of(relpath), target(relpath, module)[0]
    for name, original in names:
        yield name, (module, "" if family in ("go", "lua") else original)
    if names or not path:
        return
    if family == "python":
        yield path[0], (path[0], "")
    elif family in ("java", "php"):
        yield path[-1], (".".join(path[:-1]), path[-1])
    elif family == "elixir":
        outer, _, name = module.rpartition(".")
        yield name, (outer, name)
    elif family in ("go", "rust"):
        yield path[-1], (module, "")


def _clean(parts: list[str] | tuple[str, ...]) -> tuple[str, ...]:
    return tuple(part for part in parts if part not in _ROOTS)
