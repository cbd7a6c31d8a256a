"""Holds one module for each automatic source, which adds context that the user did not mention.

Each module defines a `SOURCE`, and is listed in `ampersat.settings.sources`.
"""

import importlib

from ampersat.context.source import Source


def source_named(name: str) -> Source:
    """Imports the source on first use."""
    source: Source = importlib.import_module(f"{__name__}.{name}").SOURCE
    return source
