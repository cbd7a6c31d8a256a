"""Reads values out of JSON that a server may have left incomplete."""

from ampersat.backends.interface import Json


def number(table: Json, *path: str) -> int:
    """The count at `path`, or 0: servers leave out what they do not know, or send null."""
    for key in path:
        table = table.get(key) if isinstance(table, dict) else None
    return int(table) if isinstance(table, int | float) and 0 < table < 2**40 else 0
