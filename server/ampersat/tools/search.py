"""The `search` tool finds the code that is most relevant to a question in plain words."""

from dataclasses import replace

from msgspec import structs

from ampersat.libraries.library import SCHEME
from ampersat.tools.output import ToolOutput, message, paragraphs
from ampersat.tools.pages import PREVIEW_TOKENS, passage
from ampersat.tools.tool import Tool, spec
from ampersat.tools.tool_context import ToolContext

HITS = 6


def run(context: ToolContext, query: str, library: str | None = None) -> ToolOutput:
    from ampersat.context.retrieval.search import search

    scope = context.scope
    if library:
        scope = context.for_path(SCHEME + library.strip().removeprefix(SCHEME)).scope
        # A library has no vectors, and the project's rules and exclusions are not about it.
        scope = replace(scope, settings=structs.replace(scope.settings, sources=("search",), exclude=()))
    found = [hit.attachment for hit in search(query, scope, HITS)[0]]
    room = min(context.room, PREVIEW_TOKENS) // max(len(found), 1)
    lines = paragraphs(passage(context, hit.path, *hit.lines, room) for hit in found if hit.path and hit.lines)
    return ToolOutput(lines) if lines else message("Nothing was found; try other words, or grep.")


TOOL = Tool(
    spec(
        "search",
        "Find the code most relevant to some plain words, in the project or in an installed library.",
        {"query": str},
        {"library": str},
    ),
    "Searching",
    run,
)
