"""The process from which `tests.support.forked` forks. It loads what takes most of a command's time to start."""

import gc
import importlib

from ampersat import tokens

for name in ("bs4", "click", "httpx", "yaml", "ampersat.cli.commands.send", "ampersat.prompt.gather.automatic"):
    importlib.import_module(name)
tokens.count("This loads the vocabulary.")
gc.freeze()
