"""Makes JSON values safe to use: numbers that a server may have left out, deep nesting, and text that is not UTF-8."""

from ampersat.backends.interface import Json

MAX_DEPTH = 32


def number(table: Json, *path: str) -> int:
    """Returns the positive number under a path of keys, or else 0. Servers omit what they do not know, or send null."""
    for key in path:
        table = table.get(key) if isinstance(table, dict) else None
    return int(table) if isinstance(table, int | float) and 0 < table < 2**40 else 0


def is_shallow(value: Json) -> bool:
    """Whether a value is nested little enough for recursive code, such as the gate, to walk through it."""
    level = [value]
    for _ in range(MAX_DEPTH):
        lists = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        if not (level := [item for items in lists for item in items]):
            return True
    return False


def fix_surrogates(text: str) -> str:
    """Joins each pair of UTF-16 surrogates into one character, and replaces any lone one with U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
