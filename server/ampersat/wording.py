"""Formats ages, amounts and lists for messages to the user."""

import time
import unicodedata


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


def invisible_in(text: str) -> str | None:
    """Returns the first character that cannot be seen or told from a space. Pastes from web pages bring them."""
    return next((character for character in text if not character.isprintable() and character not in "\t\r\n"), None)


def named_character(character: str) -> str:
    """Shows a character in a message: in quotes if it can be seen, and otherwise by its number and name."""
    if character.isprintable():
        return f"'{character}'" if character == '"' else f'"{character}"'
    name = unicodedata.name(character, "a control code").lower()
    return f"the invisible character U+{ord(character):04X} ({name})"


def spelled_out(text: str) -> str:
    """Returns the text with each invisible character written like `<U+200B>`."""
    return "".join(character if character.isprintable() else f"<U+{ord(character):04X}>" for character in text)
