"""Makes JSON values safe to use: numbers that a server may have left out, and text that UTF-8 cannot encode."""

from ampersat.backends.interface import Json


def number(table: Json, *path: str) -> int:
    """Returns the positive number under a path of keys, or else 0. Servers omit what they do not know, or send null."""
    for key in path:
        table = table.get(key) if isinstance(table, dict) else None
    return int(table) if isinstance(table, int | float) and 0 < table < 2**40 else 0


def fix_surrogates(text: str) -> str:
    """Joins each pair of UTF-16 surrogates into one character, and replaces any lone one with U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
