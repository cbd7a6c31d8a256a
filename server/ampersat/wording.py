"""Ages, amounts and lists as they are written for the user."""

import time


def age(moment: float) -> str:
    seconds = time.time() - moment
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"


def counted(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def shortened(text: str, length: int = 80) -> str:
    """One line of at most that length."""
    line = " ".join(text[: length * 10].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def list_some(names: list[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
