"""Finds the import statements that name a file, by the same reading of names as the rest of the index."""

import posixpath
import sys
from collections.abc import Iterable, Iterator

from ampersat.code.symbol_view import SymbolView
from ampersat.index.symbols.modules import family_of, module_parts, target
from ampersat.index.symbols.parsed import Import

_SOURCE_FOLDERS = frozenset({"src", "lib", "lua", "include", "app", "server"})


def broken_imports(view: SymbolView, relpath: str, remaining: Iterable[str]) -> Iterator[tuple[str, int]]:
    """Yields the relpath and line of each import that names the file `relpath` and none of the `remaining` files."""
    parts, family = module_parts(relpath), family_of(relpath)
    # Go imports a folder, and a Python package can be imported without its `__init__.py`.
    if not parts or family == "go" or relpath.endswith("__init__.py"):
        return
    namesakes = [other for other in remaining if family_of(other) == family and module_parts(other)[-1:] == parts[-1:]]
    for importer in view.importers(parts[-1]):
        for statement in view.parsed(importer).imports if family_of(importer) == family else ():
            if _names(importer, statement, relpath) and not any(_names(importer, statement, n) for n in namesakes):
                yield importer, statement.first


def _names(importer: str, statement: Import, relpath: str) -> bool:
    family, parts = family_of(importer), module_parts(relpath)
    wanted, is_exact = target(importer, statement.module)
    if family == "c" and posixpath.basename(statement.module) != posixpath.basename(relpath):
        return False
    # Such a name is that of a library, whatever the project's files are called.
    if not is_exact and family == "javascript" and "/" not in statement.module:
        return False
    if not is_exact and family == "python" and wanted[:1] and wanted[0] in sys.stdlib_module_names:
        return False
    submodules = [(*wanted, name) for _, name in statement.names] if family in ("python", "rust") else []
    return any(parts == name or (not is_exact and _ends_with(parts, name, importer)) for name in (wanted, *submodules))


def _ends_with(parts: tuple[str, ...], name: tuple[str, ...], importer: str) -> bool:
    """Whether a file's path ends with a module's name. A single word counts only in a folder that is searched."""
    if not name or parts[-len(name) :] != name:
        return False
    above = parts[: -len(name)]
    return len(name) > 1 or above[-1] in _SOURCE_FOLDERS or importer.startswith(f"{'/'.join(above)}/")
