"""The `graph` source adds the signatures of what the code in the draft uses, inherits from and is used by."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ampersat import tokens
from ampersat.code.definitions import find_definitions
from ampersat.code.neighbours import Edge, around, used_in
from ampersat.code.readiness import Readiness
from ampersat.code.resolving import DISTINCTIVE
from ampersat.code.symbol_view import SymbolView, symbol_view
from ampersat.context.attachment import Attachment
from ampersat.context.retrieval.preparing import prepare_index
from ampersat.context.rules.effects import RuleEffects, effects
from ampersat.context.source import Piece, Question, Source, SourceResult
from ampersat.index.roles import Role
from ampersat.index.symbols.parsed import FUNCTIONS, TYPES, Definition
from ampersat.index.symbols.symbol_table import Symbol

MAX_TOKENS = 600
MAX_SEEDS = 6
_MAX_WORDS = 30
# A long message, such as a bug report, names much in passing. Only its opening says what it is about.
_OPENING_CHARACTERS = 400
_ENVELOPE_TOKENS = 20
_NAMED = 5.0
_MENTION = re.compile(r"(?<![A-Za-z0-9\\])@\S+|\w+://\S+")
_WORD = re.compile(r"(?P<before>`|(?<=[a-z,] ))?(?<![\w$/.])(?P<name>[^\W\d][\w$]*+(?:(?:\.|::|#)\w++)*+)(?P<call>\()?")


@dataclass
class _Neighbour:
    """A _Neighbour is a definition related to the draft's code. `relations` say how, the strongest first."""

    symbol: Symbol
    score: float = 0
    relations: dict[str, None] = field(default_factory=dict)


def find(question: Question) -> SourceResult:
    """Returns a piece of signatures for each related file, or a pending result while the index is being built."""
    rules = effects(question)
    excerpts = [each for each in question.mentioned if each.path and each.lines and each.tag != "usage"]
    words = _code_words(question.words)
    if not (excerpts or words or rules.entities):
        return SourceResult()
    if prepare_index(question) is Readiness.PENDING:
        return SourceResult(pending=True)
    with symbol_view(question.scope) as view:
        edges = [edge for each in excerpts[:MAX_SEEDS] for edge in _of_excerpt(view, each)]
        for seed, weight, why in _seeds(view, words, rules):
            edges.append(Edge(seed, why, _NAMED * weight))
            edges += [replace(edge, weight=edge.weight * weight) for edge in view.cached(around, seed, True)]
    unseen = [edge for edge in edges if not any(_holds(each, edge.symbol) for each in question.mentioned)]
    return SourceResult(tuple(_pieces(_ranked(unseen, rules))))


def _code_words(words: str) -> dict[str, bool]:
    """Returns the draft's words that may be names, each with whether it is surely code.

    A plain capitalised word, such as Session, is not surely code, and counts only if it names a type.
    """
    found: dict[str, bool] = {}
    for word in _WORD.finditer(_MENTION.sub("", words[:_OPENING_CHARACTERS])):
        name = word["name"]
        is_code = bool(word["before"] or word["call"] or DISTINCTIVE.search(name) or re.search(r"\w\w[.:#]+\w", name))
        if is_code or (word["before"] is not None and name.istitle() and len(name) > 2):
            found[name] = is_code or found.get(name, False)
    return dict(list(found.items())[:_MAX_WORDS])


def _seeds(view: SymbolView, words: dict[str, bool], rules: RuleEffects) -> list[tuple[Symbol, float, str]]:
    """Returns the definitions to start from, which the draft names or a rule boosts, with weights and reasons."""
    seeds = {
        meaning[0]: (1.0, "boosted by a rule")
        for name, weight in rules.entities.items()
        for meaning in (find_definitions(view, name)[:2] if weight > 1 else ())
    }
    for word, is_code in words.items():
        found = [meaning[0] for meaning in view.cached(find_definitions, word)]
        if not found and DISTINCTIVE.search(last := word.rpartition(".")[2]) and last != word:
            found = [meaning[0] for meaning in find_definitions(view, last)]
        found = [symbol for symbol in found if symbol.role == Role.SOURCE] or found
        if len(found) <= 2:
            wanted = (s for s in found if not s.definition.local and (is_code or s.definition.kind in TYPES))
            seeds |= dict.fromkeys(wanted, ((1.0 if is_code else 0.6) / max(len(found), 1), "named in the question"))
    ranked = sorted(seeds.items(), key=lambda seed: (seed[0].role, -seed[1][0]))
    return [(symbol, weight, why) for symbol, (weight, why) in ranked[:MAX_SEEDS] if not rules.excludes(symbol.relpath)]


def _of_excerpt(view: SymbolView, excerpt: Attachment) -> list[Edge]:
    """Returns the neighbours of mentioned code.

    A definition, or some lines of a function, gets all its neighbours. A larger excerpt gets only what it uses.
    """
    relpath, (first, last) = excerpt.path or "", excerpt.lines or (0, 0)
    whole, name = (first, last) == (1, excerpt.total_lines), dict(excerpt.attributes).get("name")

    def is_meant(d: Definition) -> bool:
        if name:
            return d.qualified == name and first <= d.line <= last
        is_function = d.kind in FUNCTIONS
        return not whole and (
            d.first <= first and last <= d.last if is_function else (d.first, d.last) == (first, last)
        )

    meant = [Symbol(relpath, view.role(relpath), d) for d in view.parsed(relpath).definitions if is_meant(d)]
    # A symbol mention already sends its callers.
    edges = [edge for seed in meant[-2:] for edge in view.cached(around, seed, not name)]
    return edges if meant else view.cached(used_in, relpath, first, last, whole)


def _holds(excerpt: Attachment, symbol: Symbol) -> bool:
    first, last = excerpt.lines or (0, 0)
    return excerpt.path == symbol.relpath and first <= symbol.definition.line <= last


def _ranked(edges: list[Edge], rules: RuleEffects) -> list[_Neighbour]:
    found: dict[tuple[str, str], _Neighbour] = {}
    for edge in sorted(edges, key=lambda edge: -edge.weight):
        neighbour = found.setdefault((edge.symbol.relpath, edge.symbol.definition.qualified), _Neighbour(edge.symbol))
        neighbour.score += edge.weight / (1 + len(neighbour.relations))
        neighbour.relations[edge.relation] = None
    for neighbour in found.values():
        relpath, definition = neighbour.symbol.relpath, neighbour.symbol.definition
        neighbour.score *= 0 if rules.excludes(relpath) else rules.weight(relpath)
        for name, weight in rules.entities.items():
            neighbour.score *= weight if f".{name}." in f".{definition.qualified}." else 1
    return sorted((each for each in found.values() if each.score > 0), key=lambda each: -each.score)


def _pieces(ranked: list[_Neighbour]) -> Iterator[Piece]:
    """Yields one piece for each file, in the order of its best neighbour."""
    files: dict[str, list[_Neighbour]] = {}
    room = MAX_TOKENS
    for neighbour in ranked:
        room -= tokens.count(_line(neighbour)) + _ENVELOPE_TOKENS * (neighbour.symbol.relpath not in files)
        if room < 0:
            break
        files.setdefault(neighbour.symbol.relpath, []).append(neighbour)
    for relpath, neighbours in files.items():
        text = "".join(map(_line, sorted(neighbours, key=lambda each: each.symbol.definition.line)))
        best, more = neighbours[0], f", and {len(neighbours) - 1} more" if neighbours[1:] else ""
        why = f"{best.symbol.definition.qualified}: {next(iter(best.relations))}{more}"
        outlined = tuple((line, line) for line in sorted(each.symbol.definition.line for each in neighbours))
        attachment = Attachment("signatures", f"signatures in {relpath}", text, path=relpath, outlined=outlined)
        yield Piece("graph", attachment, why)


def _line(neighbour: _Neighbour) -> str:
    definition = neighbour.symbol.definition
    owner = f"in {definition.parent}; " if definition.parent else ""
    return f"{definition.line}: {definition.signature}  [{owner}{next(iter(neighbour.relations))}]\n"


SOURCE = Source(find)
