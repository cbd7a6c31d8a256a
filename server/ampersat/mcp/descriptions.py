"""Describes the server and its tools to the model that calls them.

All but `context` are the chat's own tools. They are described anew, because an agent has search tools of its own and
must be told when these are the better choice.
"""

from collections.abc import Mapping

from ampersat.backends.interface import ToolSpec
from ampersat.tools import find_symbol, read_file, search
from ampersat.tools.tool import spec

DEFAULT_TOKENS, MIN_TOKENS, MAX_TOKENS = 8000, 300, 50_000

INSTRUCTIONS = (
    "Ampersat indexes this project and the libraries installed for it. Start a task with one call of `context`, which "
    "returns the relevant code at once. Use `find_symbol` before you rely on a library's API, since it shows the "
    "installed version. Results are read from disk at each call. [masked: KIND] stands for a secret: never copy it "
    "into an edit."
)


def _described(tool: ToolSpec, description: str, arguments: Mapping[str, str]) -> ToolSpec:
    known = tool.schema["properties"]
    properties = {name: {**known[name], "description": text} for name, text in arguments.items()}
    return ToolSpec(tool.name, description, {**tool.schema, "properties": properties})


CONTEXT = _described(
    spec("context", "", {"question": str}, {"tokens": int}),
    "Get the code that a question or task about this project needs, in one call and within a token budget: the best "
    "matching passages and the code linked to them, with paths and line ranges. Call it first, in place of a series of "
    "greps and reads. To be sure of getting something, mention it in the question, outside backticks: @src/a.py (a "
    "file), @src/a.py:10-40 (lines), @src/a.py#parse (a definition in it), @#Cart.total (a definition and its usages), "
    "@:src/ (a listing), @#httpx.Client.send or @lib:httpx/_client.py (from an installed library). Notes at the end "
    "say what was cut or left out.",
    {
        "question": "The question or task in plain words, with any names, error messages and @mentions.",
        "tokens": f"The most tokens to return, from {MIN_TOKENS} to {MAX_TOKENS}. The default is {DEFAULT_TOKENS}.",
    },
)
SPECS = (
    CONTEXT,
    _described(
        search.TOOL.spec,
        "Find the few passages of the project, or of an installed library, that best match some plain words, with "
        "paths and line numbers. Use it when you do not know the exact name. For an exact string, use your own grep.",
        {
            "query": "What to look for, such as: where failed uploads are retried.",
            "library": "The name of an installed library, such as httpx, to search in place of the project.",
        },
    ),
    _described(
        find_symbol.TOOL.spec,
        "Show the source of a function, class, method, type or constant, and the lines that use it. It also finds "
        "names in installed libraries, in the version that this project has.",
        {"name": "A name, qualified as far as needed: parse, Session.refresh or httpx.Client.send."},
    ),
    _described(
        read_file.TOOL.spec,
        "Read on where a result of this server was cut short, or read a file of an installed library. It gives "
        "numbered lines, a page at a time, with secrets masked.",
        {
            "path": "The path as a result gave it: relative to the project's root, lib:NAME/PATH or result:ID.",
            "start_line": "The first line to read, counted from 1.",
            "end_line": "The last line to read. The default is the file's end.",
        },
    ),
)
