"""The entries of a file's outline."""

from dataclasses import dataclass


@dataclass(frozen=True)
class OutlineEntry:
    """A definition or section of a file. `name` is qualified with dots; lines are one-based and inclusive."""

    name: str
    first: int
    last: int
    signature: str
