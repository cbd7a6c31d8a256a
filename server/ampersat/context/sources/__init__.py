"""The automatic sources. Each is the `find` of the module with its name."""

import importlib

from ampersat.context.source import Question, SourceResult
from ampersat.settings.schema import SourceName

# In the order in which they are served, and so dropped last to first. The share is the part of the cap that a
# source may take before those after it have had their turn.
SHARES: dict[SourceName, float] = {
    "rules": 1.0,
    "codemap": 1.0,
    "environment": 1.0,
    "recent_edits": 0.1,
    "open_files": 0.35,
    "memory": 0.15,
    "graph": 0.1,
    "search": 1.0,
    "vectors": 1.0,
}


def find(name: SourceName, question: Question) -> SourceResult:
    found: SourceResult = importlib.import_module(f"{__name__}.{name}").find(question)
    return found
