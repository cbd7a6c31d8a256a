"""Checks what a user wrote in a settings or tasks file against its type, and says what is wrong in the user's terms."""

import datetime
import difflib
from collections.abc import Iterable, Iterator, Mapping
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec
from msgspec import inspect

from ampersat.errors import SettingsError
from ampersat.wording import spelled_out

T = TypeVar("T")
_Path = tuple[str | int, ...]

_KINDS = (
    (bool, "true or false"),
    (int | float, "a number"),
    (str, "text"),
    (datetime.date | datetime.time, "a date or time"),
    (list | tuple, "a list"),
    (Mapping, "a table"),
    (type(None), "empty"),
)


class WrongValue(SettingsError):
    """A value does not fit its type. The message names its place, but not its file."""


def converted(value: object, wanted: type[T]) -> T:
    """Returns the value as the type `wanted`. Raises WrongValue for the first part of it that does not fit."""
    try:
        return msgspec.convert(value, wanted)
    except msgspec.ValidationError:
        raise WrongValue(next(_faults(value, wanted, ()))) from None


def nearest(word: object, known: Iterable[str]) -> str | None:
    """Returns the known word that the user probably meant, if any."""
    return next(iter(difflib.get_close_matches(str(word).lower(), list(known), n=1)), None)


def _faults(value: Any, wanted: Any, path: _Path) -> Iterator[str]:
    """Yields what is wrong, innermost first. msgspec's own message has no key of a table, such as a provider's name."""
    try:
        msgspec.convert(value, wanted)
        return
    except msgspec.ValidationError:
        pass
    for member in _members(wanted):
        yield from _inner_faults(value, member, path)
        if get_origin(member) is Literal:
            problem = f'there is no "{spelled_out(value)}"' if isinstance(value, str) else f"it is {_kind(value)}"
            yield f"{_place(path)} is wrong: {problem}; the choices are {', '.join(get_args(member))}"
    yield f"{_place(path)} is wrong: {_mismatch(value, _alternatives(inspect.type_info(wanted)))}"


def _members(wanted: Any) -> list[Any]:
    """Returns a type, or each member of a union, without its annotations."""
    if get_origin(wanted) is Annotated:
        return _members(get_args(wanted)[0])
    if get_origin(wanted) in (Union, UnionType):
        return [each for member in get_args(wanted) for each in _members(member)]
    return [wanted]


def _inner_faults(value: Any, bare: Any, path: _Path) -> Iterator[str]:
    if get_origin(bare) is tuple and isinstance(value, list | tuple):
        for number, item in enumerate(value, 1):
            yield from _faults(item, get_args(bare)[0], (*path, number))
    elif get_origin(bare) is dict and isinstance(value, Mapping):
        for key, item in value.items():
            if not isinstance(key, str):
                yield f"the name {key} in {_place(path)} is not text; put it in quotes"
            yield from _faults(item, get_args(bare)[1], (*path, key))
    elif isinstance(inspect.type_info(bare), inspect.StructType) and isinstance(value, Mapping):
        yield from _field_faults(value, bare, path)


def _field_faults(table: Mapping[Any, Any], struct: type[msgspec.Struct], path: _Path) -> Iterator[str]:
    fields = {field.name: field for field in msgspec.structs.fields(struct)}
    for key, item in table.items():
        if key in fields:
            yield from _faults(item, fields[key].type, (*path, key))
        elif struct.__struct_config__.forbid_unknown_fields:
            advice = f"did you mean {near}?" if (near := nearest(key, fields)) else f"the keys are {', '.join(fields)}"
            yield f"{_place((*path, str(key)))} is not a known key; {advice}"
    yield from (
        f"{_place(path)} lacks {name}" for name, field in fields.items() if field.required and name not in table
    )


def _place(path: _Path) -> str:
    """Writes a path as `providers.work.api`, or as `expect in item 2 of tasks`."""
    if not path:
        return "the file"
    *outer, last = path
    if isinstance(last, int):
        return f"item {last} of {_place(tuple(outer))}"
    if outer and isinstance(outer[-1], int):
        return f"{spelled_out(last)} in {_place(tuple(outer))}"
    return f"{_place(tuple(outer))}.{spelled_out(last)}" if outer else spelled_out(last)


def _alternatives(info: inspect.Type) -> list[inspect.Type]:
    """Returns the types that a value may have. None is left out, since a user just leaves the key out."""
    if isinstance(info, inspect.Metadata):
        return _alternatives(info.type)
    if isinstance(info, inspect.UnionType):
        return [each for member in info.types for each in _alternatives(member)]
    return [] if isinstance(info, inspect.NoneType) else [info]


def _mismatch(value: object, allowed: list[inspect.Type]) -> str:
    """Says how a value differs from what is allowed. It quotes no text, since it may be a key."""
    first = allowed[0]
    expected = f"expected {' or '.join(map(_described, allowed))}"
    is_numeric = isinstance(first, inspect.IntType | inspect.FloatType)
    if is_numeric and type(value) in (int, float):
        return f"{expected}, but it is {value}"
    if value == [] or (isinstance(value, str) and not value.strip()):
        return f"{expected}, but it is empty"
    advice = ""
    if isinstance(first, inspect.StrType) and isinstance(value, int | float | datetime.date):
        advice = "; put it in quotes"
    elif isinstance(first, inspect.VarTupleType) and isinstance(value, str):
        advice = '; write it as ["one", "two"]'
    elif (is_numeric or isinstance(first, inspect.BoolType)) and isinstance(value, str):
        advice = "; write it without quotes"
    return f"{expected}, but it is {_kind(value)}{advice}"


def _kind(value: object) -> str:
    return next((name for types, name in _KINDS if isinstance(value, types)), "something else")


def _described(info: inspect.Type) -> str:
    match info:
        case inspect.IntType() | inspect.FloatType():
            bound = f" above {info.gt}" if info.gt is not None else "" if info.ge is None else f" of {info.ge} or more"
            return ("a whole number" if isinstance(info, inspect.IntType) else "a number") + bound
        case inspect.BoolType():
            return "true or false"
        case inspect.StrType():
            return "text"
        case inspect.VarTupleType():
            return "a list"
    return "a table"
