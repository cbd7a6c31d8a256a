"""Searches the qualified names of a catalog's definitions with a fuzzy query."""

import logging
import threading
import weakref
from dataclasses import dataclass

from ampersat.errors import StoreError
from ampersat.index.fuzzy.matcher import Matcher
from ampersat.index.roles import Role
from ampersat.index.symbols import symbol_table
from ampersat.index.symbols.symbol_table import SymbolIndex

# A small project's names are read within this time. In a large one, the old names are searched meanwhile.
_WAIT_SECONDS = 0.05
_MAX_ADDED = 5000


@dataclass(frozen=True)
class _Built:
    """Matchers for the names in files up to the id `last_file`.

    Fields and names outside source files are `minor`, because they outnumber what people look for.
    """

    identity: str
    last_file: int
    major: Matcher
    minor: Matcher


class _Names:
    """Keeps one catalog's matchers up to date. A changed file gets a higher id, so only later files need reading."""

    def __init__(self) -> None:
        self.built: _Built | None = None
        self._generation = -1
        self._starting = threading.Lock()
        self._builder: threading.Thread | None = None

    def catch_up(self, catalog: SymbolIndex, wait_seconds: float | None) -> None:
        with self._starting:
            if self._generation != catalog.generation and not (self._builder and self._builder.is_alive()):
                self._generation = catalog.generation
                self._builder = threading.Thread(target=self._build, args=(catalog,), daemon=True)
                self._builder.start()
            elif wait_seconds is not None:
                return
        if self._builder:
            self._builder.join(wait_seconds)

    def _build(self, catalog: SymbolIndex) -> None:
        try:
            self.built = _caught_up(catalog, self.built)
        except StoreError:
            logging.getLogger(__name__).exception("the names of definitions could not be read")


_names: "weakref.WeakKeyDictionary[SymbolIndex, _Names]" = weakref.WeakKeyDictionary()


def search(catalog: SymbolIndex, query: str, limit: int, *, wait: bool = False) -> tuple[list[str], list[str]]:
    """Returns the matching names from source files, and then the minor ones, each best first. Some may have gone.

    Until the names have been read, or while the index is being built, only those that start with `query` are found.
    """
    names = _names.setdefault(catalog, _Names())
    if catalog.ready:
        names.catch_up(catalog, None if wait else _WAIT_SECONDS)
    if built := names.built:
        return built.major.search(query, limit), built.minor.search(query, limit)
    with catalog.reading() as db:
        return symbol_table.starting_with(db, query.rpartition(".")[2], limit), []


def _caught_up(catalog: SymbolIndex, old: _Built | None) -> _Built:
    with catalog.reading() as db:
        identity, last_file = symbol_table.revision(db)[0], symbol_table.last_file(db)
        if old and (old.identity != identity or symbol_table.count_after(db, old.last_file) > _MAX_ADDED):
            old = None
        major: dict[str, None] = {}
        minor: dict[str, None] = {}
        for name, role, kind in symbol_table.names_after(db, old.last_file if old else 0):
            (major if role == Role.SOURCE and kind != "field" else minor)[name] = None
    if old is None:
        return _Built(identity, last_file, Matcher(major, "."), Matcher(minor, "."))
    return _Built(identity, last_file, _with(old.major, major), _with(old.minor, minor))


def _with(matcher: Matcher, names: dict[str, None]) -> Matcher:
    known = {name for last in {name.rpartition(".")[2] for name in names} for name in matcher.named(last)}
    return matcher.changed([name for name in names if name not in known], ()).tidied()
