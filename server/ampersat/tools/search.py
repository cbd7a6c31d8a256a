"""The `search` tool finds the code that is most relevant to a question in plain words."""

from ampersat.tools.output import ToolOutput, message, paragraphs
from ampersat.tools.pages import PREVIEW_TOKENS, passage
from ampersat.tools.tool import Tool, spec
from ampersat.tools.tool_context import ToolContext

HITS = 6


def run(context: ToolContext, query: str) -> ToolOutput:
    from ampersat.context.retrieval.search import search

    found = [hit.attachment for hit in search(query, context.scope, HITS)[0]]
    room = min(context.room, PREVIEW_TOKENS) // max(len(found), 1)
    lines = paragraphs(passage(context, hit.path, *hit.lines, room) for hit in found if hit.path and hit.lines)
    return ToolOutput(lines) if lines else message("Nothing was found; try other words, or grep.")


TOOL = Tool(spec("search", "Find the code most relevant to some plain words.", {"query": str}), "Searching", run)
