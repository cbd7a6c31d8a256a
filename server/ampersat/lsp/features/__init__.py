"""One module for each LSP feature. Each has `register(server)`."""

import importlib
import pkgutil

from ampersat import __version__
from ampersat.lsp.server import Server

# Code actions and lenses are offered in the order of registration, and these come first.
_FIRST = ("sending", "explain", "turns")


def create_server() -> Server:
    server = Server(__version__)
    for name in dict.fromkeys([*_FIRST, *(module.name for module in pkgutil.iter_modules(__path__))]):
        importlib.import_module(f"{__name__}.{name}").register(server)
    return server
