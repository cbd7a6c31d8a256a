"""The tool that ranks the project's code by a question in plain words."""

from ampersat.tools.pages import PREVIEW_TOKENS, passage
from ampersat.tools.tool import Definition, Result, spec
from ampersat.tools.tool_context import Reach

HITS = 6


def run(reach: Reach, query: str) -> Result:
    from ampersat.context.sources.search import ranked

    found = [hit.attachment for hit in ranked(query, reach.scope, HITS)]
    room = min(reach.room, PREVIEW_TOKENS) // max(len(found), 1)
    passages = (passage(reach, hit.path, *hit.lines, room) for hit in found if hit.path and hit.lines)
    return Result("\n\n".join(filter(None, passages)) or "Nothing was found; try other words, or grep.")


TOOL = Definition(spec("search", "Find the code most relevant to some plain words.", {"query": str}), "Searching", run)
