"""Builds the language server from the modules of three packages. Each module has `register(server)`."""

import importlib
import pkgutil

from ampersat import __version__
from ampersat.lsp import commands, features, sync
from ampersat.lsp.server import Server

# Code actions are offered in the order of registration: these first, and then the rest by name.
_FIRST = ("sending", "explain", "turns")


def create_server() -> Server:
    server = Server(__version__)
    modules = [(m.name, p.__name__) for p in (commands, features, sync) for m in pkgutil.iter_modules(p.__path__)]
    for name, package in dict.fromkeys([*((name, commands.__name__) for name in _FIRST), *sorted(modules)]):
        importlib.import_module(f"{package}.{name}").register(server)
    return server
