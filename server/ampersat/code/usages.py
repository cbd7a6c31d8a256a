"""Finds the places where a definition is used, by matching its name."""

import itertools
import posixpath
from collections.abc import Callable
from dataclasses import dataclass

from ampersat.code.resolving import Resolver
from ampersat.code.symbol_view import SymbolView, chains_with
from ampersat.index.roles import Role
from ampersat.index.symbols.languages import language_for
from ampersat.index.symbols.modules import family_of
from ampersat.index.symbols.parsed import Definition
from ampersat.index.symbols.references import lines_using
from ampersat.index.symbols.symbol_table import Symbol
from ampersat.workspace.files import File

MAX_FILES_READ = 20
_MAX_FILES_CHECKED = 80
_MAX_SAME_NAME = 60
_LONGEST_LINE = 400


@dataclass(frozen=True)
class SymbolUse:
    """One line that uses a definition.

    `within` is the innermost definition around the line. If the use is not `sure`, only the name is known to match.
    """

    file: File
    line: int
    within: Definition | None
    sure: bool


@dataclass(frozen=True)
class SymbolUses:
    """The uses of a definition.

    `found` has the likeliest first, and alternates between files. `unread` counts the other files that have the name
    but were not checked.
    """

    found: tuple[SymbolUse, ...]
    unread: int


def usages(view: SymbolView, symbols: list[Symbol]) -> SymbolUses:
    """Returns the uses of one definition and its overloads, except those in their own bodies."""
    symbol = symbols[0]
    relpaths = view.cached(likely_users, symbol)
    sure: list[list[SymbolUse]] = []
    unsure: list[list[SymbolUse]] = []
    checked = 0
    for relpath in relpaths[:_MAX_FILES_CHECKED]:
        if len(sure) + len(unsure) >= MAX_FILES_READ:
            break
        checked += 1
        verdicts = view.cached(_verdicts, relpath, symbol)
        file = view.read(relpath) if any(verdict is not False for verdict in verdicts.values()) else None
        if file and (found := _in_file(view, file, symbols, verdicts)):
            (sure if found[0].sure else unsure).append(found)
    interleaved = (usage for files in (sure, unsure) for row in itertools.zip_longest(*files) for usage in row if usage)
    return SymbolUses(tuple(interleaved), len(relpaths) - checked)


def outside_usages(view: SymbolView, symbol: Symbol, is_user: Callable[[str], bool]) -> SymbolUses:
    """Returns the project's uses of a library's definition, in the files for whose relpaths `is_user` holds."""
    name, owner = symbol.definition.name, symbol.definition.parent.rpartition(".")[2]
    users = (relpath for role, relpath in sorted(view.users(name)) if role != Role.GENERATED and view.allows(relpath))
    relpaths = list(filter(is_user, itertools.islice(users, _MAX_FILES_CHECKED)))
    found: list[list[SymbolUse]] = []
    for file in filter(None, map(view.read, relpaths[:MAX_FILES_READ])):
        parsed = view.parsed(file.relpath)
        places: list[tuple[Definition | None, str]] = [(None, parsed.uses), *((d, d.uses) for d in parsed.definitions)]
        verdicts: dict[Definition | None, bool | None] = {
            within: not owner or bool(chains_with(used, owner)) or None
            for within, used in places
            if chains_with(used, name)
        }
        found.append(_in_file(view, file, [symbol], verdicts))
    interleaved = (usage for row in itertools.zip_longest(*found) for usage in row if usage)
    return SymbolUses(tuple(sorted(interleaved, key=lambda usage: not usage.sure)), len(relpaths[MAX_FILES_READ:]))


def likely_users(view: SymbolView, symbol: Symbol) -> list[str]:
    """Returns the relpaths of the files that have the symbol's name, the likeliest users first.

    Source comes before tests. Then come the symbol's own file, the files that name its owner too, and the nearest.
    """
    definition, family = symbol.definition, family_of(symbol.relpath)
    owner = definition.parent.rpartition(".")[2]
    with_owner = {relpath for _, relpath in view.users(definition.name, owner)} if owner else set()
    folders = posixpath.dirname(symbol.relpath).split("/")

    def rank(user: tuple[int, str]) -> tuple[object, ...]:
        role, relpath = user
        shared = sum(1 for _ in itertools.takewhile(bool, map(str.__eq__, folders, relpath.split("/"))))
        return role, relpath != symbol.relpath, relpath not in with_owner, -shared, relpath

    users = [
        (role, relpath)
        for role, relpath in view.users(definition.name)
        if relpath == symbol.relpath
        or (not definition.is_private and role != Role.GENERATED and family_of(relpath) == family)
    ]
    return [relpath for _, relpath in sorted(users, key=rank) if view.allows(relpath)]


def refers_to(resolver: Resolver, relpath: str, within: Definition | None, used: str, symbol: Symbol) -> bool | None:
    """Whether any of the dotted names in `used` refers to `symbol`. None means that one may, as in `anything.name`."""
    definition = symbol.definition
    name = definition.name.rstrip("?!=")
    verdict: bool | None = False
    for chain in chains_with(used, name):
        parts = chain.split(".")
        before = parts[: parts.index(name)]
        found = resolver.resolve(relpath, within, ".".join([*before, definition.name]))
        resolved = found[-1] if found and found[-1].definition.name == definition.name else None
        if resolved and (resolved.relpath, resolved.definition.qualified) == (symbol.relpath, definition.qualified):
            return True
        if not resolved and _could_be(resolver, relpath, before, definition):
            verdict = None
    return verdict


def _could_be(resolver: Resolver, relpath: str, before: list[str], definition: Definition) -> bool:
    """Whether a name that did not resolve may still be `definition`. `before` is the dotted parts to its left."""
    language = language_for(relpath)
    names_receiver = language is not None and (language.explicit or language.name in ("go", "rust", "php", "lua"))
    if definition.kind in ("method", "field"):
        return bool(before) or not names_receiver
    if before:
        return bool(definition.parent) or (
            bool(resolver.import_of(relpath, before[0])) and family_of(relpath) != "python"
        )
    # A bare name that Python did not import is a local variable, but scripts on a web page share their globals.
    return family_of(relpath) not in ("python", "go") and not resolver.import_of(relpath, definition.name)


def _verdicts(view: SymbolView, relpath: str, symbol: Symbol) -> dict[Definition | None, bool | None]:
    """Returns `refers_to` for each definition in a file that has the name. The key None is the top-level code.

    Where several types have a member of one name, code that names one of those types is taken to mean that one.
    """
    resolver, parsed, name = Resolver(view), view.parsed(relpath), symbol.definition.name
    owner = symbol.definition.parent.rpartition(".")[2]
    owners = {s.definition.parent.rpartition(".")[2] for s in view.defined(name, None, _MAX_SAME_NAME)} - {""}

    def verdict(within: Definition | None, used: str) -> bool | None:
        found = refers_to(resolver, relpath, within, used, symbol)
        if found is not None or not owner:
            return found
        named = owners.intersection(used.replace(".", " ").split())
        return owner in named if named else None

    places: list[tuple[Definition | None, str]] = [(None, parsed.uses), *((d, d.uses) for d in parsed.definitions)]
    return {within: verdict(within, used) for within, used in places if chains_with(used, name)}


def _lines(file: File, name: str, places: list[Definition | None]) -> list[int]:
    """Returns the numbers of the lines in `places` that use the name. A place of None means the whole file."""
    language = language_for(file.relpath)
    spans = [(1, len(file.lines))] if None in places else [(d.first, d.last) for d in places if d]
    return sorted(
        {
            first - 1 + n
            for first, last in spans
            if language
            for n in lines_using(language, file.between(first, last), name)
        }
    )


def _in_file(
    view: SymbolView, file: File, symbols: list[Symbol], verdicts: dict[Definition | None, bool | None]
) -> list[SymbolUse]:
    parsed, name = view.parsed(file.relpath), symbols[0].definition.name
    skipped = [(each.first, each.last) for each in parsed.imports]
    skipped += [(s.definition.first, s.definition.last) for s in symbols if s.relpath == file.relpath]
    skipped += [(d.line, d.line) for d in parsed.definitions if d.name == name and not chains_with(d.uses, name)]
    found = []
    for line in _lines(file, name, [within for within, verdict in verdicts.items() if verdict is not False]):
        if any(first <= line <= last for first, last in skipped) or len(file.lines[line - 1]) > _LONGEST_LINE:
            continue
        around = [d for d in parsed.definitions if d.first <= line <= d.last]
        # A decorator counts as code of the definition around the one that it decorates.
        enclosing = next((d for d in (*reversed(around), None) if d in verdicts), None)
        is_its_name = bool(around) and around[-1].name == name and around[-1].line == line < around[-1].last
        if verdicts.get(enclosing, False) is not False and not is_its_name:
            found.append(SymbolUse(file, line, enclosing, bool(verdicts[enclosing])))
    return sorted(found, key=lambda usage: not usage.sure)
