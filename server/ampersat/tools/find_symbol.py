"""The tool that shows where a name is defined and used."""

import re

from ampersat.tools import grep
from ampersat.tools.pages import PREVIEW_TOKENS, passage
from ampersat.tools.tool import CallError, Tool, ToolOutput, spec
from ampersat.tools.tool_context import ToolContext

MAX_DEFINITIONS = 4
MAX_USES = 20


def run(context: ToolContext, name: str) -> ToolOutput:
    from ampersat.code.definitions import look_up

    name = re.sub(r"^(?:def|class|function|func|fn) +|^@?#|\(\)$", "", name.strip())
    found = look_up(name, context.scope) if name else []
    if not found:
        raise CallError(f"no definition of {name} was found; try grep")
    places = [(symbol.relpath, symbol.definition.first, symbol.definition.last) for symbol in found]
    shown = places[:MAX_DEFINITIONS]
    room = min(context.room, PREVIEW_TOKENS) * 2 // 3 // len(shown)
    parts = [passage(context, *place, room) for place in shown]
    if more := places[MAX_DEFINITIONS:]:
        parts.append("Also defined at:\n" + "\n".join(f"{relpath}:{first}-{last}" for relpath, first, last in more))
    word = found[0].definition.name
    own = tuple(f"{symbol.relpath}:{symbol.definition.line}: " for symbol in found)
    lines = grep.run(context, rf"(?<!\w){re.escape(word)}(?!\w)").text.split("\n")
    if uses := [line for line in lines if ": " in line and not line.startswith(own)]:
        rest = ["[grep finds more]"] * (len(uses) > MAX_USES)
        parts.append("\n".join([f"Lines with the word {word}:", *uses[:MAX_USES], *rest]))
    return ToolOutput("\n\n".join(filter(None, parts)))


TOOL = Tool(
    spec("find_symbol", "Show the definition and uses of a name, such as parse or Session.refresh.", {"name": str}),
    "Finding",
    run,
)
