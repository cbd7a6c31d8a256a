"""The `find_symbol` tool shows where a name is defined and used."""

import re
from typing import TYPE_CHECKING

from ampersat.tools.grep import run as grep
from ampersat.tools.output import Line, ToolOutput, paragraphs
from ampersat.tools.pages import PREVIEW_TOKENS, passage
from ampersat.tools.tool import CallError, Tool, spec
from ampersat.tools.tool_context import ToolContext

if TYPE_CHECKING:
    from ampersat.index.symbols.symbol_table import Symbol

MAX_DEFINITIONS = 4
MAX_USES = 20


def run(context: ToolContext, name: str) -> ToolOutput:
    from ampersat.code.definitions import look_up

    name = re.sub(r"^(?:def|class|function|func|fn) +|^@?#|\(\)$", "", name.strip())
    found = (look_up(name, context.scope) or _in_libraries(context, name)) if name else []
    if not found:
        raise CallError(f"no definition of {name} was found; try grep")
    places = [(symbol.relpath, symbol.definition.first, symbol.definition.last) for symbol in found]
    shown = places[:MAX_DEFINITIONS]
    room = min(context.room, PREVIEW_TOKENS) * 2 // 3 // len(shown)
    parts = [passage(context, *place, room) for place in shown]
    if more := places[MAX_DEFINITIONS:]:
        listed = (Line(f"{relpath}:{first}-{last}", (relpath,)) for relpath, first, last in more)
        parts.append((Line("Also defined at:"), *listed))
    word = found[0].definition.name
    own = {(symbol.relpath, symbol.definition.line) for symbol in found}
    matches = grep(context, rf"(?<!\w){re.escape(word)}(?!\w)").lines
    if uses := [line for line in matches if line.number and (line.files[0], line.number) not in own]:
        rest = [Line("[grep finds more]")] * (len(uses) > MAX_USES)
        parts.append((Line(f"Lines with the word {word}:"), *uses[:MAX_USES], *rest))
    return ToolOutput(paragraphs(parts))


def _in_libraries(context: ToolContext, name: str) -> "list[Symbol]":
    from ampersat.code.libraries.lookup import meanings
    from ampersat.code.libraries.views import Views
    from ampersat.code.symbol_view import symbol_view

    with Views(context.scope) as views, symbol_view(context.scope) as project:
        return [symbol for meaning in meanings(views, project, name) for found in meaning for symbol in found.overloads]


TOOL = Tool(
    spec(
        "find_symbol",
        "Show the definition and uses of a name, such as parse, Session.refresh or a library's httpx.Client.",
        {"name": str},
    ),
    "Finding",
    run,
)
