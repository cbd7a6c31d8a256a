"""Rewrites every string in a structure of dataclasses, so that a new field passes the gate without being listed.

A field is spared only if its type says so. For example, `id: Verbatim[str]` is never changed.
"""

import dataclasses
import enum
import functools
import operator
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import Annotated, Any, Literal, TypeVar, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")


class Role(enum.Enum):
    """What a string is, which decides how the gate treats it."""

    TEXT = enum.auto()
    LOCAL = enum.auto()
    FILE = enum.auto()
    VERBATIM = enum.auto()


Local = Annotated[T, Role.LOCAL]
"""Text that is masked but not given to the hook, because it does not leave the machine in this form."""
FileNames = Annotated[T, Role.FILE]
"""The relpaths of the files that a text quotes, to check against later denials. They are never sent, only stored."""
Verbatim = Annotated[T, Role.VERBATIM]
"""A value that holds nothing of the user's, such as an id, or that has passed the gate already."""


class Quoting:
    """The base class of a part of a request that may quote files, and that the gate withholds if one is denied."""

    files: tuple[str, ...]

    def withheld(self) -> "Quoting":
        """Returns what is sent in this part's place."""
        raise NotImplementedError


def rewritten(value: T, change: Callable[[str, Role], str], screen: Callable[[Quoting], Quoting] | None = None) -> T:
    """Returns `value` with `change` applied to its strings, after `screen` has chosen what stands for each Quoting.

    Whatever stays the same is shared with `value`. A type that could hide a string from `change` raises TypeError.
    """

    def visit(item: Any, role: Role) -> Any:
        if item is None or isinstance(item, int | float | bytes | PurePath | enum.Enum):
            return item
        if isinstance(item, str):
            new = change(item, role)
            return item if new == item else new
        if type(item) in (tuple, list):
            items = [visit(each, role) for each in item]
            return item if all(map(operator.is_, items, item)) else type(item)(items)
        if isinstance(item, Mapping):
            return {visit(key, Role.LOCAL): visit(each, role) for key, each in item.items()}
        if screen and isinstance(item, Quoting):
            item = screen(item)
        changes = {}
        for name, own in _fields(item.__class__):
            if (new := visit(old := getattr(item, name), own or role)) is not old:
                changes[name] = new
        return dataclasses.replace(item, **changes) if changes else item

    return cast(T, visit(value, Role.TEXT))


@functools.cache
def _fields(kind: type) -> list[tuple[str, Role | None]]:
    """Returns a dataclass's fields with the roles that they declare. Verbatim and Literal ones are left out."""
    hints = get_type_hints(kind, include_extras=True)
    found: list[tuple[str, Role | None]] = []
    for field in dataclasses.fields(kind):
        hint = hints[field.name]
        role = next((extra for extra in get_args(hint) if isinstance(extra, Role)), None)
        if role is not Role.VERBATIM and get_origin(hint) is not Literal:
            found.append((field.name, role))
    return found
