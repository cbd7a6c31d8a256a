"""A line of help for each key of the front matter, and for each value that is one of a few."""

from collections.abc import Iterator
from typing import get_args, get_type_hints

from msgspec import Meta

from ampersat.settings.layers import FRONT_MATTER_KEYS
from ampersat.settings.schema import Settings


def _descriptions(hint: object) -> Iterator[str]:
    for part in get_args(hint):
        yield from [part.description or ""] if isinstance(part, Meta) else _descriptions(part)


_HINTS = get_type_hints(Settings, include_extras=True)
KEYS = {key: next(_descriptions(_HINTS[key])) for key in FRONT_MATTER_KEYS}
VALUES = {
    "mention_style": {
        "inline": "The content, with its path and lines.",
        "numbered": "The content, with a number on each line.",
        "path": "The path alone; the model reads the file with tools.",
        "read": "The content, as if the model had called the read tool.",
        "reference": "A pointer for lines that the request already holds.",
    },
    "sources": {
        "rules": "Instruction files, and the rules that apply to this turn.",
        "memory": "Memory notes that bear on the draft.",
        "search": "Passages found by the draft's words.",
        "vectors": "Passages found by the draft's meaning.",
        "graph": "Code that is linked to what is mentioned.",
        "codemap": "A short map of the project.",
        "environment": "The folder, the branch and the time.",
        "open_files": "The files that are open in the editor.",
        "recent_edits": "What you changed lately.",
    },
}
