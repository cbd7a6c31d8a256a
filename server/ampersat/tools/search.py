"""The tool that ranks the project's code by a question in plain words."""

from ampersat.tools.reach import Reach
from ampersat.tools.tool import Definition, Result, spec

HITS = 8


def run(reach: Reach, query: str) -> Result:
    from ampersat.context.sources.search import ranked

    return Result("\n".join(map(str, ranked(query, reach.scope, HITS))) or "Nothing was found.")


TOOL = Definition(spec("search", "Find the code most relevant to some plain words.", {"query": str}), "Searching", run)
