"""Keeps control characters out of the text that is printed to a terminal."""

# A reply or a file name must not be able to send escape sequences to the terminal.
_CONTROLS = dict.fromkeys({*range(32), *range(127, 160)} - {9, 10}, "\ufffd") | {13: ""}


def printable(text: str) -> str:
    """Makes text safe for a terminal by replacing its control characters, other than tabs and line feeds."""
    return text.translate(_CONTROLS)
