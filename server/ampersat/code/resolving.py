"""Resolves a name in code to the definition that it refers to.

It follows scopes, imports and base classes, but infers no types. If two definitions fit equally well, it returns
neither.
"""

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ampersat.code.symbol_view import SymbolView
from ampersat.index.roles import Role
from ampersat.index.symbols.languages import language_for
from ampersat.index.symbols.modules import bindings, closeness, family_of, target
from ampersat.index.symbols.parsed import FUNCTIONS, SECONDARY, TYPES, Definition
from ampersat.index.symbols.symbol_table import Symbol

DISTINCTIVE = re.compile(r"[^\W_]_+[^\W_]|[a-z\d][A-Z]|[A-Z]{2}[a-z]")
"""Matches a name of several words, such as `load_cart`, which is unlikely to be a library's name or a plain word."""

_SELF = frozenset({"self", "this", "cls", "Self", "static"})
_SUPER = {"php": "parent", "csharp": "base"}
_BUILT_IN_METHODS = re.compile(
    "add|append|clear|clone|close|copy|count|extend|filter|find|format|get|index|insert|items|join|keys|len|lower|map"
    "|match|new|next|open|pop|push|read|remove|replace|search|set|size|sort|split|start|strip|update|values|write"
)
_MAX_CANDIDATES = 60
_MAX_ANCESTORS = 12


@dataclass(frozen=True)
class _Names:
    """The names that one file can see.

    `own` is what it defines. `imported` gives the module and the original name of each imported name. `modules` are all
    the modules that it imports, and `starred` those from which it imports everything.
    """

    own: dict[str, list[Symbol]]
    imported: dict[str, tuple[str, str]]
    modules: tuple[str, ...]
    starred: tuple[str, ...]


class Resolver:
    """Resolves names against one SymbolView. It caches its results, so it must not outlive the view."""

    def __init__(self, view: SymbolView) -> None:
        self.view = view
        self._bases: dict[tuple[str, str], list[Symbol | None]] = {}

    def resolve(self, relpath: str, within: Definition | None, chain: str) -> list[Symbol]:
        """Returns the definitions along a dotted name: for `Cart.total`, the class and then the method.

        The name is used in the file at `relpath`, inside the definition `within` if there is one.
        """
        head, *rest = chain.split(".")
        found: list[Symbol] = []
        if rest and head in ("crate", "super") and family_of(relpath) == "rust":
            head, *rest = rest
        is_super = head == _SUPER.get(family_of(relpath), "super")
        if rest and (head in _SELF or is_super or head == _receiver(within)):
            owner = self.owner(relpath, within) if within else None
            if owner and (member := self.member(owner, rest[0], inherited=is_super)):
                found, rest = [member], rest[1:]
        elif head:
            start, rest = self._start(relpath, within, head, rest)
            found = [start] if start else []
        while found and rest and (member := self.member(found[-1], rest[0])):
            found.append(member)
            rest = rest[1:]
        is_library = not found and head in self._names_of(relpath).imported
        return found + ([guess] if rest and not is_library and (guess := self._guess_method(relpath, rest[-1])) else [])

    def owner(self, relpath: str, member: Definition) -> Symbol | None:
        """Returns the type that a definition is, or belongs to."""
        own = self._names_of(relpath).own
        parts = member.qualified.split(".")
        for size in range(len(parts), 0, -1):
            for symbol in own.get(parts[size - 1], ()):
                if symbol.definition.kind in TYPES and symbol.definition.qualified == ".".join(parts[:size]):
                    return symbol
        outer = self._start(relpath, None, parts[-2], [])[0] if member.parent else None
        return outer if outer and outer.definition.kind not in FUNCTIONS else None

    def member(self, owner: Symbol, name: str, *, inherited: bool = False) -> Symbol | None:
        """Returns a member of `owner` or of its ancestors. With `inherited`, only the ancestors are searched."""
        for holder in [owner, *self.ancestors(owner)][inherited:]:
            found = self.view.defined(name, holder.definition.name, _MAX_CANDIDATES)
            # In most languages a type's members may be spread over several files.
            spread = not _is_explicit(holder.relpath)
            near = [
                s for s in found if s.relpath == holder.relpath or (spread and _may_use(holder.relpath, holder.role, s))
            ]
            if near:
                return min(
                    near,
                    key=lambda s: (s.definition.kind in SECONDARY, -_shared_prefix_length(holder.relpath, s.relpath)),
                )
        return None

    def bases(self, subtype: Symbol) -> list[Symbol | None]:
        """Returns a type's direct bases, with None for each one that is outside the project."""
        key = subtype.relpath, subtype.definition.qualified
        if key not in self._bases:
            self._bases[key] = []
            own = self._names_of(subtype.relpath).own.get(subtype.definition.name, [subtype])
            names = [
                base for s in own if s.definition.parent == subtype.definition.parent for base in s.definition.bases
            ]
            self._bases[key] = [self._base(subtype, name) for name in dict.fromkeys(names)]
        return self._bases[key]

    def ancestors(self, subtype: Symbol) -> list[Symbol]:
        """Returns a type's bases within the project, and theirs in turn, nearest first."""
        lineage = [subtype]
        for symbol in lineage:
            lineage += [
                base for base in self.bases(symbol) if base and base not in lineage and len(lineage) <= _MAX_ANCESTORS
            ]
        return lineage[1:]

    def import_of(self, relpath: str, name: str) -> str | None:
        """Returns the module from which a file imports a name."""
        return self._names_of(relpath).imported.get(name, (None,))[0]

    def _base(self, subtype: Symbol, name: str) -> Symbol | None:
        head, *rest = name.split(".")
        found, rest = self._start(subtype.relpath, subtype.definition, head, rest, but=subtype)
        for part in rest:
            found = self.member(found, part) if found else None
        return found

    def _start(
        self, relpath: str, within: Definition | None, head: str, rest: list[str], but: Symbol | None = None
    ) -> tuple[Symbol | None, list[str]]:
        """Returns the first definition in a dotted name, and the parts after it. `but` is a symbol to skip."""
        names, explicit = self._names_of(relpath), _is_explicit(relpath)
        is_elixir = family_of(relpath) == "elixir"
        if is_elixir and head[0].isupper() and (named := self._elixir_module(relpath, [head, *rest]))[0]:
            return named
        if own := [s for s in names.own.get(head, ()) if s != but and _in_scope(s.definition, within, explicit)]:
            return max(own, key=lambda s: len(s.definition.parent)), rest
        if is_elixir:
            modules = (self._elixir_module(relpath, module.split("."))[0] for module in names.starred)
            return next(filter(None, (self.member(module, head) for module in modules if module)), None), rest
        if head in names.imported:
            return self._imported(relpath, *names.imported[head], rest)
        if names.starred or not explicit:
            owner = self.owner(relpath, within) if within and not explicit and not but else None
            if owner and family_of(relpath) not in ("go", "rust", "php") and (member := self.member(owner, head)):
                return member, rest
            if found := self._global(relpath, head, within, but):
                return found, rest
        if rest and family_of(relpath) in ("rust", "c"):
            return self._imported(relpath, head, "", rest)
        return None, rest

    def _elixir_module(self, relpath: str, parts: list[str]) -> tuple[Symbol | None, list[str]]:
        """Like `_start`, for Elixir, where a module is known by its whole name and not by its file."""
        outer, name = self._names_of(relpath).imported.get(parts[0], ("", parts[0]))
        path = [part for part in (*outer.split("."), name) if part not in ("", "_")] + parts[1:]
        size = next((at for at, part in enumerate(path) if not part[:1].isupper()), len(path))
        found = self._non_members(relpath, path[size - 1], everywhere=True) if size else []
        return _best(found, lambda s: s.definition.qualified == ".".join(path[:size])), path[size:]

    def _imported(self, relpath: str, module: str, name: str, rest: list[str]) -> tuple[Symbol | None, list[str]]:
        """Like `_start`, for an imported name.

        That is a definition, or a module with the definition later in `rest`.
        """
        path = [name, *rest] if name not in ("", "*", "_") else rest
        wanted = target(relpath, module)[0]
        for size, part in enumerate(path[:4]):
            found = self._non_members(relpath, part, everywhere=family_of(relpath) in ("lua", "c"))
            # The module's own last name is repeated in `import a.b`, and in most languages but Python.
            for inner in (tuple(path[:size]), tuple(path[1:size]))[: 1 + (family_of(relpath) != "python")]:
                if best := _best(found, lambda s: closeness(relpath, module, s.relpath, inner)):  # noqa: B023
                    return best, path[size + 1 :]
            re_exported = [s for s in found if wanted and wanted[0] in s.relpath.split("/") and not size]
            if best := _best(re_exported, lambda s: 1):
                return best, rest
        return None, rest

    def _global(self, relpath: str, name: str, within: Definition | None, but: Symbol | None) -> Symbol | None:
        """Resolves a name that the file neither defines nor imports by name."""
        names, family = self._names_of(relpath), family_of(relpath)
        needs_import = family == "rust" or _is_explicit(relpath)

        def fit(symbol: Symbol) -> int:
            definition = symbol.definition
            if definition.parent and definition.kind not in TYPES and not _in_scope(definition, within, False):
                return 0
            same_folder = posixpath.dirname(relpath) == posixpath.dirname(symbol.relpath)
            if family == "go":
                return same_folder
            if any(
                closeness(relpath, module, symbol.relpath)
                for module in (names.starred if needs_import else names.modules)
            ):
                return 3
            plain = not name[0].isupper() and not DISTINCTIVE.search(name)
            return 0 if needs_import or plain else 1 + same_folder

        return _best([s for s in self._non_members(relpath, name, everywhere=not needs_import) if s != but], fit)

    def _non_members(self, relpath: str, name: str, *, everywhere: bool) -> list[Symbol]:
        """Returns the definitions of a name that the file may use, except methods and fields.

        Nested definitions count only with `everywhere`.
        """
        found = self.view.defined(name, None if everywhere else "", _MAX_CANDIDATES)
        role = self.view.role(relpath)
        return [s for s in found if s.definition.kind not in ("method", "field") and _may_use(relpath, role, s)]

    def _guess_method(self, relpath: str, name: str) -> Symbol | None:
        """Guesses a method of a value of unknown type: the only one of its name, or that of a type the file names."""
        names, role = self._names_of(relpath), self.view.role(relpath)
        found = self.view.defined(name, None, _MAX_CANDIDATES)
        methods = [s for s in found if s.definition.kind in ("method", "function") and s.definition.parent]

        def fit(symbol: Symbol) -> int:
            owner = symbol.definition.parent.rpartition(".")[2]
            return 2 * (owner in names.imported or owner in names.own) + distinctive if distinctive or rare else 0

        distinctive, rare = bool(DISTINCTIVE.search(name)), len(methods) <= 3 and not _BUILT_IN_METHODS.fullmatch(name)
        return _best([s for s in methods if _may_use(relpath, role, s)], fit) if len(found) < _MAX_CANDIDATES else None

    def _names_of(self, relpath: str) -> _Names:
        return self.view.cached(_names, relpath)


def _names(view: SymbolView, relpath: str) -> _Names:
    own: dict[str, list[Symbol]] = {}
    for symbol in view.within(relpath):
        own.setdefault(symbol.definition.name, []).append(symbol)
    imports = view.parsed(relpath).imports
    imported = dict(pair for each in imports for pair in bindings(relpath, each))
    starred = tuple(each.module for each in imports if ("*", "*") in each.names)
    return _Names(own, imported, tuple(each.module for each in imports), starred)


def _best(symbols: Iterable[Symbol], fit: Callable[[Symbol], int]) -> Symbol | None:
    """Returns the symbol with the highest `fit` above zero, or None if one in another file or parent ties with it."""
    scored = [
        ((score, s.definition.kind not in SECONDARY, not s.relpath.endswith((".pyi", ".d.ts")), -s.role), s)
        for s in symbols
        if (score := fit(s))
    ]
    top = max((score for score, _ in scored), default=None)
    best = [symbol for score, symbol in scored if score == top]
    return best[-1] if len({(s.relpath, s.definition.parent) for s in best}) == 1 else None


def _in_scope(definition: Definition, within: Definition | None, explicit: bool) -> bool:
    if definition.kind == "extension" or (definition.kind == "declaration" and not definition.parent):
        return False
    if not definition.parent:
        return True
    if definition.kind in ("method", "field") and (explicit or definition.parent.endswith(definition.name)):
        return False
    return within is not None and f"{within.qualified}.".startswith(f"{definition.parent}.")


def _may_use(relpath: str, role: int, symbol: Symbol) -> bool:
    """Whether a file can refer to `symbol` in another file. Source code never uses a test or an example."""
    is_auxiliary = symbol.role in (Role.TEST, Role.EXAMPLE, Role.DOCS) and symbol.role != role
    return not is_auxiliary and not symbol.definition.is_private and family_of(relpath) == family_of(symbol.relpath)


def _is_explicit(relpath: str) -> bool:
    """Whether the file's language requires an import for every name from another file."""
    language = language_for(relpath)
    return language is not None and language.explicit


def _shared_prefix_length(relpath: str, other: str) -> int:
    return len(posixpath.commonprefix([relpath, other]))


def _receiver(method: Definition | None) -> str | None:
    """Returns the name of a Go method's receiver, such as `c` in `func (c *Cart) Total()`."""
    found = re.match(r"func \((\w+) ", method.signature) if method else None
    return found[1] if found else None
