"""Provides a line of help for each front matter key (`KEYS`), and for each value of a key with choices (`VALUES`)."""

from collections.abc import Iterator
from typing import get_args, get_type_hints

from msgspec import Meta

from ampersat.settings.layers import FRONT_MATTER_KEYS
from ampersat.settings.schema import Settings
from ampersat.settings.sources import SOURCES


def _descriptions(hint: object) -> Iterator[str]:
    for part in get_args(hint):
        yield from [part.description or ""] if isinstance(part, Meta) else _descriptions(part)


_HINTS = get_type_hints(Settings, include_extras=True)
KEYS = {key: next(_descriptions(_HINTS[key])) for key in FRONT_MATTER_KEYS}
VALUES = {
    "effort": {
        "none": "No thinking, if the model allows that.",
        "minimal": "The least thinking.",
        "low": "Quick and cheap.",
        "medium": "A balance of speed and care.",
        "high": "For hard questions.",
        "xhigh": "More than high.",
        "max": "The most thinking, and the highest cost.",
    },
    "mention_style": {
        "inline": "The content, with its path and lines.",
        "numbered": "The content, with a number on each line.",
        "path": "The path alone; the model reads the file with tools.",
        "read": "The content, as if the model had called the read tool.",
        "reference": "A pointer for lines that the request already holds.",
    },
    "sources": {source.name: source.help for source in SOURCES},
}
