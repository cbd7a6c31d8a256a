"""Which definitions a typed name means, and how to type a name that means just one."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from urllib.parse import unquote

from ampersat.chat.mentions import write_mention
from ampersat.code.outline import OutlineEntry
from ampersat.code.symbol_view import SymbolView, is_ready, symbol_view
from ampersat.index.roles import Role
from ampersat.index.symbols.modules import module_parts
from ampersat.index.symbols.parsed import SECONDARY, Definition
from ampersat.index.symbols.sections import anchor
from ampersat.index.symbols.symbol_table import Symbol
from ampersat.project.scope import Scope
from ampersat.workspace.files import File

MAX_OF_ONE_NAME = 300
TYPABLE = re.compile(r"[\w$~][\w$.~-]*(?<![.~-])[?!=]?")

Overloads = list[Symbol]
"""One name in one file: a definition, or its overloads."""


def dotted(name: str) -> str:
    """`A::b`, `A#b`, `A->b` and `A:b` all mean `A.b`."""
    return re.sub(r"\.?(?:::|->|[#:\\])", ".", name).lstrip(".")


def outline_entry(definition: Definition) -> OutlineEntry:
    return OutlineEntry(definition.qualified, definition.first, definition.last, definition.signature)


def outline_of(file: File, scope: Scope) -> tuple[OutlineEntry, ...]:
    """A file's outline. It leaves out fields, which would outnumber the rest."""
    return tuple(outline_entry(d) for d in scope.project.catalog.parsed(file).definitions if d.kind != "field")


def named(file: File, name: str, scope: Scope) -> list[OutlineEntry]:
    """The definitions or sections that `@file#name` means. Case counts only if that finds something."""
    definitions = scope.project.catalog.parsed(file).definitions
    wanted, slug = dotted(name), anchor(unquote(name)).strip("-")
    tests: tuple[Callable[[Definition], bool], ...] = (
        lambda d: d.qualified == wanted,
        lambda d: d.answers_to(wanted),
        lambda d: d.kind == "section" and d.name == slug,
        lambda d: d.kind == "section" and _letters(d.name) == _letters(slug) != "",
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
    """What `@#name` could mean in the project, unsaved buffers included, the likeliest first."""
    is_ready(scope)
    with symbol_view(scope) as view:
        return [symbol for meaning in find_definitions(view, name) for symbol in meaning]


def find_definitions(view: SymbolView, name: str) -> list[Overloads]:
    """`name` is the end of a definition's qualified name, which may go on to the left into its file's path."""
    name = dotted(name)
    owner, _, last = name.rpartition(".")
    owners = (owner.rpartition(".")[2], "") if owner else (None,)
    return _choose(name, [symbol for each in owners for symbol in view.defined(last, each, MAX_OF_ONE_NAME)])


def spelling(view: SymbolView, symbol: Symbol) -> str:
    """The shortest mention, from its qualified name on, that means only this definition."""
    definition = symbol.definition
    inner = definition.qualified.count(".") + 1
    parts = _full_name(symbol).split(".")
    for size in range(inner, len(parts) + 1):
        name = ".".join(parts[-size:])
        if not TYPABLE.fullmatch(name):
            break
        found = find_definitions(view, name)
        if len(found) == 1 and symbol in found[0]:
            return f"@#{name}"
    twins = [d for d in view.parsed(symbol.relpath).definitions if d.qualified == definition.qualified]
    if len(twins) == 1 and TYPABLE.fullmatch(definition.qualified):
        return write_mention(symbol.relpath, name=definition.qualified)
    return write_mention(symbol.relpath, lines=(definition.first, definition.last))


def grouped(symbols: Iterable[Symbol]) -> list[Overloads]:
    """Source files come before tests, and the top of a file before what is nested."""
    groups: dict[tuple[str, str], Overloads] = {}
    for symbol in sorted(symbols, key=lambda s: (s.role, bool(s.definition.parent), s.relpath, s.definition.line)):
        groups.setdefault((symbol.relpath, symbol.definition.qualified), []).append(symbol)
    return list(groups.values())


def _choose(name: str, symbols: Sequence[Symbol]) -> list[Overloads]:
    found = [s for s in symbols if s.definition.answers_to(name) or f".{_full_name(s)}".endswith(f".{name}")]
    best = min(map(_lowliness, found), default=None)
    return grouped(symbol for symbol in found if _lowliness(symbol) == best)


def _lowliness(symbol: Symbol) -> tuple[bool, ...]:
    """Nobody means a prototype, a vendored copy or a field by a bare name that also has a real definition."""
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
    qualified, module = symbol.definition.qualified, module_parts(symbol.relpath)
    is_its_file = posixpath.splitext(posixpath.basename(symbol.relpath))[0] == qualified.partition(".")[0]
    return ".".join([*(module[:-1] if is_its_file else module), qualified])


def _letters(slug: str) -> str:
    return re.sub(r"[-_]", "", slug)
