"""Builds the language server by calling `register(server)` in every module of `commands`, `features` and `sync`."""

import importlib
import pkgutil

from ampersat import __version__
from ampersat.lsp import commands, features, sync
from ampersat.lsp.server import Server

# These modules of `commands` register first, and then all others in the order of their names. That is also the order of
# their code actions, hovers and diagnostics, so renaming a module can change what the user sees first.
_FIRST = ("sending", "explain", "turns")


def create_server() -> Server:
    server = Server(__version__)
    modules = [(m.name, p.__name__) for p in (commands, features, sync) for m in pkgutil.iter_modules(p.__path__)]
    for name, package in dict.fromkeys([*((name, commands.__name__) for name in _FIRST), *sorted(modules)]):
        importlib.import_module(f"{package}.{name}").register(server)
    return server
