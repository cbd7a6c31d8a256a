"""Finds the definitions that a typed name refers to, and writes a mention that refers to just one of them."""

import contextlib
import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from urllib.parse import unquote

from ampersat.chat.mentions import write_mention
from ampersat.code.outline import OutlineEntry
from ampersat.code.readiness import readiness
from ampersat.code.symbol_view import SymbolView, symbol_view
from ampersat.decoding import well_formed
from ampersat.errors import StoreError
from ampersat.index.build.staleness import digest_of
from ampersat.index.build.wanted import Wanted
from ampersat.index.roles import Role
from ampersat.index.symbols import symbol_table
from ampersat.index.symbols.modules import module_parts
from ampersat.index.symbols.parsed import SECONDARY, Definition
from ampersat.index.symbols.sections import anchor
from ampersat.index.symbols.symbol_table import Symbol
from ampersat.project.scope import Scope
from ampersat.workspace.files import File

MAX_OF_ONE_NAME = 300
TYPABLE = re.compile(r"[\w$~][\w$.~-]*(?<![.~-])[?!=]?")
"""Matches a name that can be typed in a mention."""

Overloads = list[Symbol]
"""The definitions of one qualified name in one file: a single definition, or its overloads."""


def dotted(name: str) -> str:
    """Rewrites a qualified name with dots: `A::b`, `A#b`, `A->b` and `A:b` all become `A.b`."""
    return re.sub(r"\.?(?:::|->|[#:\\])", ".", name).lstrip(".")


def outline_entry(definition: Definition) -> OutlineEntry:
    return OutlineEntry(definition.qualified, definition.first, definition.last, definition.signature)


def outline_of(file: File, scope: Scope) -> tuple[OutlineEntry, ...]:
    """Returns a file's outline. It leaves out fields, which would outnumber the rest."""
    return tuple(outline_entry(d) for d in _definitions_in(file, scope) if d.kind != "field")


def _definitions_in(file: File, scope: Scope) -> tuple[Definition, ...]:
    """Takes a file's definitions from the index if that has this very text, since parsing needs a worker process."""
    catalog, stored = scope.project.catalog, None
    with contextlib.suppress(StoreError), catalog.reading() as db:
        query = "SELECT 1 FROM files WHERE relpath = ? AND digest = ?"
        if db.execute(query, (well_formed(file.relpath), digest_of(file.text))).fetchone():
            stored = symbol_table.parsed(db, file.relpath)
    # The index has nothing for a document, whose definitions are its sections.
    return (stored[1] if stored else catalog.parser.parsed(file)).definitions


def named(file: File, name: str, scope: Scope) -> list[OutlineEntry]:
    """Returns the definitions or sections that `@file#name` refers to. Case is ignored if nothing matches exactly."""
    definitions = _definitions_in(file, scope)
    wanted, slug = dotted(name), anchor(unquote(name)).strip("-")
    tests: tuple[Callable[[Definition], bool], ...] = (
        lambda d: d.qualified == wanted,
        lambda d: d.has_name(wanted),
        lambda d: d.kind == "section" and d.name == slug,
        lambda d: d.kind == "section" and _without_separators(d.name) == _without_separators(slug) != "",
        lambda d: f".{d.qualified}".lower().endswith(f".{wanted}".lower()),
    )
    found = next(filter(None, (list(filter(test, definitions)) for test in tests)), [])
    found = [d for d in found if d.kind != "declaration"] or found
    outermost: list[Definition] = []
    for definition in found:
        if not outermost or definition.last > outermost[-1].last:
            outermost.append(definition)
    return list(map(outline_entry, outermost))


def look_up(name: str, scope: Scope) -> list[Symbol]:
    """Returns what `@#name` could refer to in the project, including unsaved buffers, the likeliest first."""
    readiness(scope, lambda: Wanted.for_names([dotted(name)]))
    with symbol_view(scope) as view:
        return [symbol for overloads in find_definitions(view, name) for symbol in overloads]


def find_definitions(view: SymbolView, name: str) -> list[Overloads]:
    """Returns the best definitions whose full name ends in `name`, the likeliest first.

    A full name starts with the file's path, so `total`, `Cart.total` and `shop.cart.Cart.total` can all find one
    method.
    """
    name = dotted(name)
    return best_matches(name, same_named(view, name))


def same_named(view: SymbolView, name: str) -> list[Symbol]:
    """Returns the definitions that a dotted name could end in, whichever file they are in."""
    owner, _, last = name.rpartition(".")
    owners = (owner.rpartition(".")[2], "") if owner else (None,)
    return [symbol for each in owners for symbol in view.defined(last, each, MAX_OF_ONE_NAME)]


def unique_mention(view: SymbolView, symbol: Symbol) -> str:
    """Returns the shortest mention that refers only to this definition and has at least its qualified name."""
    inner = symbol.definition.qualified.count(".") + 1
    parts = _full_name(symbol).split(".")
    for size in range(inner, len(parts) + 1):
        name = ".".join(parts[-size:])
        if not TYPABLE.fullmatch(name):
            break
        found = find_definitions(view, name)
        if len(found) == 1 and symbol in found[0]:
            return f"@#{name}"
    return place_mention(view, symbol)


def place_mention(view: SymbolView, symbol: Symbol) -> str:
    """Returns a mention of a definition by its file, with its name if that is enough and otherwise its lines."""
    definition = symbol.definition
    same_name = [d for d in view.parsed(symbol.relpath).definitions if d.qualified == definition.qualified]
    if len(same_name) == 1 and TYPABLE.fullmatch(definition.qualified):
        return write_mention(symbol.relpath, name=definition.qualified)
    return write_mention(symbol.relpath, lines=(definition.first, definition.last))


def grouped(symbols: Iterable[Symbol]) -> list[Overloads]:
    """Groups symbols into overloads. Source files come before tests, and top-level definitions before nested ones."""
    groups: dict[tuple[str, str], Overloads] = {}
    for symbol in sorted(symbols, key=lambda s: (s.role, bool(s.definition.parent), s.relpath, s.definition.line)):
        groups.setdefault((symbol.relpath, symbol.definition.qualified), []).append(symbol)
    return list(groups.values())


def best_matches(name: str, symbols: Sequence[Symbol]) -> list[Overloads]:
    """Returns those of the symbols whose full name ends in a dotted name, and which a user is likeliest to mean."""
    found = [s for s in symbols if s.definition.has_name(name) or f".{_full_name(s)}".endswith(f".{name}")]
    best = min(map(_unlikeliness, found), default=None)
    return grouped(symbol for symbol in found if _unlikeliness(symbol) == best)


def _unlikeliness(symbol: Symbol) -> tuple[bool, ...]:
    """Returns a sort key that is lower for the definitions that a user is more likely to mean.

    Nobody means a prototype, a vendored copy or a field by a bare name that also has a real definition.
    """
    definition = symbol.definition
    is_constructor = definition.parent.rpartition(".")[2] == definition.name
    return (
        symbol.role == Role.GENERATED,
        definition.local or (definition.is_private and definition.kind == "variable"),
        definition.kind == "field",
        definition.kind in SECONDARY or symbol.relpath.endswith((".pyi", ".d.ts")),
        is_constructor or definition.kind == "namespace",
    )


def _full_name(symbol: Symbol) -> str:
    """Returns the module's path and the qualified name, joined with dots. A file named after its class counts once."""
    qualified, module = symbol.definition.qualified, module_parts(symbol.relpath)
    is_its_file = posixpath.splitext(posixpath.basename(symbol.relpath))[0] == qualified.partition(".")[0]
    return ".".join([*(module[:-1] if is_its_file else module), qualified])


def _without_separators(slug: str) -> str:
    return re.sub(r"[-_]", "", slug)
