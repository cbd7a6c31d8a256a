"""The kinds of mention. Each is the `KIND` of its own module."""

import importlib

from ampersat.context.kind import Kind

MODULES = {
    "": "file",
    "#": "symbol",
    ":": "directory",
    ">": "terminal",
    "$": "status",
    "?": "turn",
    "!": "url",
    "~": "memory",
}


def kind_of(sigil: str) -> Kind:
    kind: Kind = importlib.import_module(f"{__name__}.{MODULES[sigil]}").KIND
    return kind
