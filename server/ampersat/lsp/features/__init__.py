"""One module for each LSP feature. Each has `register(server)`."""

import importlib
import pkgutil
from importlib.metadata import version

from ampersat.lsp.server import Server

# Code actions and lenses are offered in the order of registration, and these come first.
_FIRST = ("sending", "explain", "turns")


def create_server() -> Server:
    server = Server(version("ampersat"))
    for name in dict.fromkeys([*_FIRST, *(module.name for module in pkgutil.iter_modules(__path__))]):
        importlib.import_module(f"{__name__}.{name}").register(server)
    return server
