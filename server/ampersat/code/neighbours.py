"""Finds the definitions that are directly linked to some code, by a reference, an import or inheritance."""

import math
from collections import Counter
from dataclasses import dataclass

from ampersat.code.resolving import Resolver
from ampersat.code.symbol_view import SymbolView
from ampersat.code.usages import likely_users, refers_to
from ampersat.index.roles import Role
from ampersat.index.symbols.parsed import TYPES, Definition
from ampersat.index.symbols.symbol_table import Symbol

_MAX_NAMES = 150
_MAX_USERS = 5
_MAX_CALLERS = 4
_MAX_MEMBERS = 6
# A function's signature tells the model more than a type's name does, and a variable tells it least.
_KIND_WEIGHTS = {"function": 1.0, "method": 1.0, "macro": 0.9, "declaration": 0.9, "variable": 0.5, "field": 0.4}


@dataclass(frozen=True)
class Edge:
    """A link from some code to `symbol`.

    `relation` describes the symbol for the user, as in "used by parse". A higher `weight` means a more useful link.
    """

    symbol: Symbol
    relation: str
    weight: float


def around(view: SymbolView, seed: Symbol, callers: bool) -> list[Edge]:
    """Returns the links of one definition: what it inherits, overrides and uses, and with `callers` what uses it.

    A type always gets its subtypes, its users and its public methods.
    """
    definition, resolver = seed.definition, Resolver(view)
    inner = [s for s in resolver.view.within(seed.relpath) if _is_inside(s.definition, definition)]
    is_type = definition.kind in TYPES
    edges = _bases(resolver, seed) + _overridden(resolver, seed)
    edges += _used(resolver, seed.relpath, [seed, *inner], (), definition.name, 0.6 if is_type else 1.5)
    edges += _users(resolver, seed) if callers or is_type else []
    if is_type:
        methods = [s for s in inner if s.definition.kind == "method" and s.definition.parent == definition.qualified]
        public = [s for s in methods if not s.definition.name.startswith("_") or s.definition.name == "__init__"]
        edges += [Edge(member, "its method", 1.1) for member in public[:_MAX_MEMBERS]]
    return [edge for edge in edges if edge.symbol != seed]


def used_in(view: SymbolView, relpath: str, first: int, last: int, whole: bool) -> list[Edge]:
    """Returns the links of some lines of a file: what they use and inherit, and what uses their largest definitions.

    With `whole`, names that the file uses outside any definition count too.
    """
    resolver = Resolver(view)
    symbols = [s for s in view.within(relpath) if s.definition.first <= last and first <= s.definition.last]
    name = relpath.rpartition("/")[2]
    outer = resolver.view.parsed(relpath).uses.split() if whole else []
    edges = _used(resolver, relpath, symbols, tuple(outer), name, 1.2)
    edges += [edge for symbol in symbols[:_MAX_NAMES] if symbol.definition.bases for edge in _bases(resolver, symbol)]
    top_level = [s for s in symbols if not s.definition.parent and s.definition.kind != "variable"]
    for largest in sorted(top_level, key=lambda s: s.definition.first - s.definition.last)[:2]:
        edges += [Edge(edge.symbol, edge.relation, edge.weight / 2) for edge in _users(resolver, largest, 2)]
    return edges


def _is_inside(inner: Definition, outer: Definition) -> bool:
    return outer.first <= inner.line <= outer.last and f"{inner.parent}.".startswith(f"{outer.qualified}.")


def _bases(resolver: Resolver, subtype: Symbol) -> list[Edge]:
    return [Edge(base, f"base of {subtype.definition.name}", 2.5) for base in resolver.bases(subtype) if base]


def _overridden(resolver: Resolver, method: Symbol) -> list[Edge]:
    """Returns links from a method to its type, and to the method that it overrides."""
    definition = method.definition
    owner = resolver.owner(method.relpath, definition) if definition.kind == "method" else None
    if not owner:
        return []
    overridden = resolver.member(owner, definition.name, inherited=True)
    edges = [Edge(owner, f"holds {definition.name}", 1.6)]
    return edges + ([Edge(overridden, f"overridden by {definition.qualified}", 2.5)] if overridden else [])


def _used(
    resolver: Resolver, relpath: str, symbols: list[Symbol], outer: tuple[str, ...], user: str, weight: float
) -> list[Edge]:
    """Returns links to what `symbols` use and to the names in `outer`.

    In a long file only some names are resolved: the imported ones first, and then the most repeated.
    """
    places: dict[str, Definition | None] = dict.fromkeys(outer)
    counts = Counter(outer)
    for symbol in symbols:
        chains = symbol.definition.uses.split()
        counts.update(chains)
        places.update(dict.fromkeys(chains, symbol.definition))
    heads = {chain: chain.partition(".")[0] for chain in counts}
    likeliest = sorted(counts, key=lambda chain: (not resolver.import_of(relpath, heads[chain]), -counts[chain]))
    scores: Counter[Symbol] = Counter()
    for chain in likeliest[:_MAX_NAMES]:
        for found in resolver.resolve(relpath, places[chain], chain):
            scores[found] += counts[chain]
    return [
        Edge(
            found, f"used by {user}", weight * _KIND_WEIGHTS.get(found.definition.kind, 0.8) * (1 + math.log(count) / 4)
        )
        for found, count in scores.items()
        if found.role != Role.GENERATED and found.definition.kind != "namespace"
    ]


def _users(resolver: Resolver, seed: Symbol, most_files: int = _MAX_USERS) -> list[Edge]:
    """Returns links to the definitions that certainly refer to `seed`."""
    name = seed.definition.name
    edges: list[Edge] = []
    for relpath in likely_users(resolver.view, seed)[:most_files]:
        for symbol in resolver.view.within(relpath):
            user = symbol.definition
            if name not in user.uses or (relpath == seed.relpath and _is_inside(user, seed.definition)):
                continue
            if len(edges) < 2 * _MAX_CALLERS and refers_to(resolver, relpath, user, user.uses, seed):
                inherits = any(base.rpartition(".")[2] == name for base in user.bases)
                weight = (1.3 if inherits else 1.2) * (1 if symbol.role == seed.role else 0.5)
                edges.append(Edge(symbol, f"{'inherits from' if inherits else 'uses'} {name}", weight))
    return sorted(edges, key=lambda edge: -edge.weight)[:_MAX_CALLERS]
