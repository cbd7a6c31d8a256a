"""The tool that shows where a name is defined and used."""

import re

from ampersat.tools import grep
from ampersat.tools.pages import PREVIEW_TOKENS, passage
from ampersat.tools.tool import CallError, Definition, Result, spec
from ampersat.tools.tool_context import Reach

MOST_DEFINITIONS = 4
MOST_USES = 20


def run(reach: Reach, name: str) -> Result:
    from ampersat.code.definitions import look_up

    name = re.sub(r"^(?:def|class|function|func|fn) +|^@?#|\(\)$", "", name.strip())
    found = look_up(name, reach.scope) if name else []
    if not found:
        raise CallError(f"no definition of {name} was found; try grep")
    places = [(symbol.label, symbol.definition.first, symbol.definition.last) for symbol in found]
    shown = places[:MOST_DEFINITIONS]
    room = min(reach.room, PREVIEW_TOKENS) * 2 // 3 // len(shown)
    parts = [passage(reach, *place, room) for place in shown]
    if more := places[MOST_DEFINITIONS:]:
        parts.append("Also defined at:\n" + "\n".join(f"{label}:{first}-{last}" for label, first, last in more))
    word = found[0].definition.name
    own = tuple(f"{symbol.label}:{symbol.definition.line}: " for symbol in found)
    lines = grep.run(reach, rf"(?<!\w){re.escape(word)}(?!\w)").text.split("\n")
    if uses := [line for line in lines if ": " in line and not line.startswith(own)]:
        rest = ["[grep finds more]"] * (len(uses) > MOST_USES)
        parts.append("\n".join([f"Lines with the word {word}:", *uses[:MOST_USES], *rest]))
    return Result("\n\n".join(filter(None, parts)))


TOOL = Definition(
    spec("find_symbol", "Show the definition and uses of a name, such as parse or Session.refresh.", {"name": str}),
    "Finding",
    run,
)
