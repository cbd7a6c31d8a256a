"""Formats ages, amounts and lists for messages to the user."""

import time


def age(moment: float) -> str:
    """Returns how long ago a Unix time was, as in "3 hours ago"."""
    seconds = time.time() - moment
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"


def counted(amount: int, noun: str) -> str:
    """Returns an amount with its noun, as in "1 file" or "1,200 files"."""
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def shortened(text: str, length: int = 80) -> str:
    """Returns `text` as one line of at most `length` characters, which ends in an ellipsis if it was cut."""
    line = " ".join(text[: length * 10].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def list_some(names: list[str], most: int = 5) -> str:
    """Lists the first `most` names and counts the others, as in "a, b and 3 more"."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
