"""Follows a dotted name from a library's entry point to its definition, through re-exports and base classes."""

import contextlib
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ampersat.code.definitions import MAX_OF_ONE_NAME, Overloads, grouped
from ampersat.code.libraries.imports import is_whole_module
from ampersat.code.libraries.views import Views
from ampersat.code.symbol_view import SymbolView
from ampersat.errors import DeniedError
from ampersat.index.symbols import symbol_table
from ampersat.index.symbols.modules import bindings, module_parts, target
from ampersat.index.symbols.parsed import TYPES
from ampersat.index.symbols.symbol_table import Symbol
from ampersat.libraries.library import SCHEME, Library

_DECLARATIONS = re.compile(r"\.(?:pyi|d\.[cm]?ts)\Z")
_EXPORT_LIST = re.compile(r"\bexport\s*(?:type\s*)?\{([^{}]*)\}(?!\s*from)")
_RENAMED = re.compile(r"(?<![\w$])([\w$]++)\s+as\s+([\w$]+)")
_DEFAULT_EXPORT = re.compile(r"(?m)^export (?:default|=) (?:(?:abstract )?class |function )?([\w$]+)")
_MAX_ANCESTORS = 20
_MAX_STEPS = 2000

T = TypeVar("T")
Module = tuple[str, ...]
"""The parts of a module's path, as `module_parts` gives them. In Go, a module is a folder."""


@dataclass(frozen=True)
class Found:
    """A definition in a library, with its overloads."""

    library: Library
    overloads: Overloads

    @property
    def symbol(self) -> Symbol:
        return self.overloads[0]


@dataclass(frozen=True)
class _LocalExports:
    """The `names` under which a script exports its own definitions, and the declared type of its default export."""

    names: dict[str, str]
    default_type: str | None = None


Reached = tuple[Found, Sequence[str]]
"""The first definition along a dotted name, and the parts after it."""


def is_declaration(relpath: str) -> bool:
    """Returns whether a file only declares types for code that is elsewhere."""
    return _DECLARATIONS.search(relpath) is not None


class Exports:
    """Resolves names as an importer would. With `types`, it reads declaration files where there are both kinds."""

    def __init__(self, views: Views, *, types: bool) -> None:
        self._views, self._types = views, types
        self._tried: set[tuple[Library, Module, tuple[str, ...]]] = set()

    def exported(self, library: Library, parts: Sequence[str]) -> Reached | None:
        """Follows the parts that come after a library's name."""
        self._tried.clear()
        reached = self._from_top(library, (), parts)
        return reached or (self._in_default_export(library, parts) if library.family == "javascript" else None)

    def member(self, owner: Found, name: str) -> Found | None:
        """Returns a member of a type or a namespace, which may be inherited from another library."""
        return _first(self._own_member(holder, name) for holder in self.lineage(owner))

    def lineage(self, owner: Found) -> Iterator[Found]:
        """Yields a type and then its ancestors, nearest first. Each is looked up only when it is reached."""
        lineage = [owner]
        for holder in lineage:
            yield holder
            relpath, definition = holder.symbol.relpath, holder.symbol.definition
            same = (s.definition for s in self._views.of(holder.library).within(relpath))
            for name in dict.fromkeys(base for d in same if d.qualified == definition.qualified for base in d.bases):
                base = self._type_named(holder.library, relpath, definition.qualified, name)
                if base and base not in lineage and len(lineage) < _MAX_ANCESTORS:
                    lineage.append(base)

    def _type_named(self, library: Library, relpath: str, within: str, name: str) -> Found | None:
        """Returns the type that a dotted name means in a file, in the definition whose qualified name is `within`."""
        parts, view = name.split("."), self._views.of(library)
        self._tried.clear()
        is_imported = parts[0] in view.cached(_imports_of, relpath)[0]
        if is_imported or not (near := self._types_near(library, relpath, parts[-1], within)):
            reached = self._through_imports(library, relpath, parts)
            return reached[0] if reached and not reached[1] else None
        return Found(library, min(near, key=lambda overloads: overloads[0].relpath != relpath))

    def _types_near(self, library: Library, relpath: str, name: str, but: str) -> list[Overloads]:
        """Returns the types of an undotted name in a file's module, except the one whose qualified name is `but`."""
        view, files = self._views.of(library), self._files(library, _module_of(relpath))
        named = (s for s in view.defined(name) if s.relpath in files and s.definition.kind in TYPES)
        return grouped(symbol for symbol in named if symbol.definition.qualified != but)

    def _own_member(self, holder: Found, name: str) -> Found | None:
        relpath, definition = holder.symbol.relpath, holder.symbol.definition

        def is_near(other: str) -> bool:
            """Whether a member may be in that file: Rust and declaration files add to a type from anywhere."""
            if holder.library.family == "go":
                return _module_of(other) == _module_of(relpath)
            merges = holder.library.family == "javascript" and definition.kind in ("interface", "namespace")
            return other == relpath or holder.library.family == "rust" or (merges and is_declaration(other))

        members = self._views.of(holder.library).defined(name, definition.name, MAX_OF_ONE_NAME)
        groups = grouped(symbol for symbol in members if is_near(symbol.relpath) and not symbol.definition.local)
        best = min(
            groups, key=lambda each: (each[0].relpath != relpath, each[0].definition.kind == "field"), default=None
        )
        return Found(holder.library, best) if best else None

    def _from_top(self, library: Library, inner: Sequence[str], parts: Sequence[str]) -> Reached | None:
        """Follows a name in a library's submodule `inner`, which may be empty."""
        return _first(self._in_module(library, (*top, *inner), parts) for top in _tops(library))

    def _in_module(self, library: Library, module: Module, parts: Sequence[str]) -> Reached | None:
        key = library, module, tuple(parts)
        if not parts or key in self._tried or len(self._tried) > _MAX_STEPS:
            return None
        self._tried.add(key)
        files = self._files(library, module)
        defined = self._views.of(library).defined(parts[0], "", MAX_OF_ONE_NAME) if files else []
        groups = grouped(s for s in defined if s.relpath in files and s.definition.kind != "extension")
        own = min(groups, key=lambda each: files.index(each[0].relpath), default=None)
        # In Python, a variable is often only what stands in for an import that failed.
        if own and (own[0].definition.kind != "variable" or library.family != "python"):
            return Found(library, own), parts[1:]
        return (
            self._in_module(library, (*module, parts[0]), parts[1:])
            or _first(self._through_imports(library, relpath, parts) for relpath in files if library.family != "go")
            or ((Found(library, own), parts[1:]) if own else None)
        )

    def _in_default_export(self, library: Library, parts: Sequence[str]) -> Reached | None:
        """Follows a name in the one thing that a package exports as a whole: a namespace, or a value of some type."""
        view = self._views.of(library)
        for relpath in (relpath for top in _tops(library) for relpath in self._files(library, top)):
            exports = view.cached(_local_exports, relpath)
            named = (s for s in view.within(relpath) if s.definition.qualified == exports.names.get("default"))
            holders = [Found(library, [symbol]) for symbol in named]
            if exports.default_type and (its_type := self._type_named(library, relpath, "", exports.default_type)):
                holders.append(its_type)
            if member := _first(self.member(holder, parts[0]) for holder in holders):
                return member, parts[1:]
        return None

    def _files(self, library: Library, module: Module) -> list[str]:
        """Returns a module's files, with the wanted kind first. In JavaScript the other kind is left out."""
        files = self._views.of(library).cached(_files_by_module).get(module, [])
        wanted = [relpath for relpath in files if is_declaration(relpath) == self._types]
        return wanted if library.family == "javascript" else wanted + [each for each in files if each not in wanted]

    def _through_imports(self, library: Library, relpath: str, parts: Sequence[str]) -> Reached | None:
        return _first(self._in_import(library, relpath, *way) for way in self._ways(library, relpath, parts))

    def _ways(self, library: Library, relpath: str, parts: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
        """Yields each module that a file may have a name from, with the parts to look for in it."""
        view, (name, *rest) = self._views.of(library), parts
        bound, starred = view.cached(_imports_of, relpath)
        for module, original in bound.get(name, ()):
            yield module, rest if is_whole_module(library.family, original) else [original, *rest]
            # A default import looks like a named one.
            if library.family == "javascript" and original == name:
                yield module, ["default", *rest]
        if library.family == "javascript" and (inner := view.cached(_local_exports, relpath).names.get(name)):
            yield f"./{posixpath.basename(relpath)}", [inner, *rest]
        yield from ((module, parts) for module in starred)

    def _in_import(self, library: Library, relpath: str, module: str, parts: Sequence[str]) -> Reached | None:
        for inner in _own_modules(library, relpath, module):
            if reached := self._in_module(library, inner, parts):
                return reached
        others, submodules = self._views.installed.imported(library.family, module, library.path)
        for other in others if library.module not in (each.module for each in others) else [library]:
            if self._types or not other.only_types:
                with contextlib.suppress(DeniedError):
                    if reached := self._from_top(other, submodules, parts):
                        return reached
        return None


def _module_of(relpath: str) -> Module:
    return module_parts(f"{posixpath.dirname(relpath)}/index.go" if relpath.endswith(".go") else relpath)


def _files_by_module(view: SymbolView) -> dict[Module, list[str]]:
    found: dict[Module, list[str]] = {}
    # The shorter name comes first, which is `.d.ts` before `.d.cts`.
    for relpath in sorted((relpath for _, _, relpath in symbol_table.modules(view.db)), key=len):
        if not relpath.endswith("_test.go"):
            found.setdefault(_module_of(relpath), []).append(relpath)
    return found


def _imports_of(view: SymbolView, relpath: str) -> tuple[dict[str, list[tuple[str, str]]], list[str]]:
    """Returns the modules and original names of what a file imports, and the modules from which it imports all."""
    bound: dict[str, list[tuple[str, str]]] = {}
    for statement in view.parsed(relpath).imports:
        for name, origin in bindings(relpath, statement):
            bound.setdefault(name, []).append(origin)
    return bound, [module for module, _ in bound.get("*", ())]


def _local_exports(view: SymbolView, relpath: str) -> _LocalExports:
    """Reads `export { inner as name }` and `export default inner`, which import nothing and so are not in the index.

    The result can be cached with the index, since that changes whenever the file does.
    """
    text = file.text if (file := view.read(relpath)) else ""
    renamed = {name: inner for each in _EXPORT_LIST.findall(text) for inner, name in _RENAMED.findall(each)}
    if not (default := _DEFAULT_EXPORT.search(text)):
        return _LocalExports(renamed)
    annotation = re.search(rf"\b(?:const|let|var) {re.escape(default[1])} *: *([\w$.]+)", text)
    return _LocalExports(renamed | {"default": default[1]}, annotation[1] if annotation else None)


def _first(results: Iterable[T | None]) -> T | None:
    return next(filter(None, results), None)


def _tops(library: Library) -> list[Module]:
    """Returns the modules at which an import of the library may begin."""
    whole = module_parts(library.relpath) if library.only else tuple(library.prefix[len(SCHEME) : -1].split("/"))
    return list(dict.fromkeys([*(module_parts(library.prefix + entry) for entry in library.entries), whole]))


def _own_modules(library: Library, relpath: str, module: str) -> list[Module]:
    """Returns the modules of the same library that an import may name without the library's name."""
    if library.family != "rust":
        parts, is_relative = target(relpath, module)
        return [parts] if is_relative else []
    here, top, (first, *rest) = module_parts(relpath), _tops(library)[0], module.split("::")
    starts = {"crate": [top], "self": [here], "super": [here[:-1]]}.get(first) or [(*here, first), (*top, first)]
    return [(*start, *rest) for start in starts]
