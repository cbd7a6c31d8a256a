"""Finds the code that a reply cited, by a `path:line`, a name or a quotation."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence

from ampersat.chat.body import Body
from ampersat.code.definitions import find_definitions
from ampersat.code.symbol_view import SymbolView
from ampersat.context.attachment import Attachment
from ampersat.context.retrieval.hits import Hit, read_hit
from ampersat.index.roles import Role
from ampersat.index.search.arrays import layout_of
from ampersat.index.search.places import relpaths_meant
from ampersat.index.search.query import MAX_CHARACTERS, places_in
from ampersat.index.symbols.symbol_table import Symbol
from ampersat.workspace.files import File

_MAX_OF_A_KIND = 20
_SHORTEST_QUOTED_LINE = 20
_LONGEST_OPENING = 1600
_CODE_NAME = re.compile(
    r"`([^\W\d]\w{2,}(?:(?:\.|::|#)\w+)*)(?=[`(])"
    r"|(?<![\w./])([^\W\d]\w++(?:(?:\.|::)[^\W\d]\w++)++|\w+_\w+|\w*[a-z][A-Z]\w*|[^\W\d]\w{2,}(?=\())"
)
_INLINE_CODE = re.compile(r"`([^`\n]{4,200})`")

_Place = tuple[str, int, int]
"""A relpath, with the first and the last line that are meant."""


def code_names(text: str) -> list[str]:
    """Returns the names that a text writes as code, such as `Cart.total` or `parse()`, in order."""
    return list(dict.fromkeys(quoted or bare for quoted, bare in _CODE_NAME.findall(text[:MAX_CHARACTERS])))


def cited(reply: Body, seen: Sequence[Attachment], view: SymbolView, why: str) -> Iterator[Hit]:
    """Yields what a reply cited, the surest first. `seen` is what the model had been sent, which settles doubts."""
    prose = reply.raw[:MAX_CHARACTERS]
    for fence in reversed(reply.fences):
        prose = prose[: fence.span[0]] + prose[fence.span[1] :]
    layout, seen = layout_of(view.db), [each for each in seen if each.path and each.lines]
    seen_files = {each.path for each in seen}
    lines, named_files = [], set()
    for place in places_in(prose):
        meant = relpaths_meant(layout, place)
        meant = [relpath for relpath in meant if relpath in seen_files] or meant
        named_files.update(meant)
        lines += [(meant[0], place.line, place.line)] if place.line and len(meant) == 1 else []
    defined = {name: _defined(name, seen, named_files, view) for name in code_names(prose)[:_MAX_OF_A_KIND]}
    quotes = [text.strip() for fence in reply.fences for text in reply.raw[slice(*fence.content)].split("\n")]
    quotes = [text.lstrip("-+").strip() for text in quotes if len(text) >= _SHORTEST_QUOTED_LINE]
    quotes += [text for text in _INLINE_CODE.findall(prose) if not defined.get(text.removesuffix("()"))]
    read = functools.cache(lambda relpath: read_hit(relpath, view.scope))
    places = [*lines[:_MAX_OF_A_KIND], *filter(None, defined.values()), *_quoted(quotes, seen, read)]
    for relpath, first, last in dict.fromkeys(places):
        if (file := read(relpath)) and first <= len(file.lines):
            # Of a long definition, such as a class, only the opening is taken.
            opening = file.between(first, last)[:_LONGEST_OPENING]
            yield Hit(file, (first, first + max(opening.count("\n") - 1, 0)), 0, "search", why)


def _defined(name: str, seen: Sequence[Attachment], named_files: set[str], view: SymbolView) -> _Place | None:
    """Returns the definition of a name. Of several, it must be the only one that the model saw or placed."""
    found = [overloads[-1] for overloads in view.cached(find_definitions, name)]
    if not found and "." in name:
        # In `cart.total`, the first part is a variable.
        found = [overloads[-1] for overloads in view.cached(find_definitions, name.rpartition(".")[2])]
    found = [symbol for symbol in found if symbol.role == Role.SOURCE] or found

    def was_seen(symbol: Symbol) -> bool:
        spans = (each.lines for each in seen if each.path == symbol.relpath and each.lines)
        return any(first <= symbol.definition.line <= last for first, last in spans)

    found = [symbol for symbol in found if symbol.relpath in named_files] or found
    found = list(filter(was_seen, found)) or found
    return (found[0].relpath, found[0].definition.line, found[0].definition.last) if len(found) == 1 else None


def _quoted(quotes: Sequence[str], seen: Sequence[Attachment], read: Callable[[str], File | None]) -> list[_Place]:
    """Returns where each quotation stands today, if it was in just one of the attachments."""
    places: list[_Place] = []
    for quote in dict.fromkeys(quotes):
        holders = [each for each in seen if quote in each.text]
        if len(holders) == 1 and (file := read(holders[0].path or "")):
            start, text = (holders[0].lines or (1, 1))[0], holders[0].text
            was_at = start + text.count("\n", 0, text.index(quote))
            numbers = (number for number, line in enumerate(file.lines, 1) if quote in line)
            # If the reply's edit was applied, the quoted line is gone, and the new one is where it was.
            line = min(((abs(number - was_at), number) for number in numbers), default=(0, was_at))[1]
            places.append((file.relpath, line, line))
        if len(places) == _MAX_OF_A_KIND:
            break
    return places
