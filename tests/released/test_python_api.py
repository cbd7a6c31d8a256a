"""The public names of the modules that other programs import, against python_api.txt."""

import dataclasses
import functools
import inspect
import pkgutil
import re
from pathlib import Path

import pytest

RELEASED = [line for line in Path(__file__).with_name("python_api.txt").read_text("utf-8").splitlines() if line]


def signature(function):
    plain = [each.replace(annotation=each.empty) for each in inspect.signature(function).parameters.values()]
    return str(inspect.Signature(plain))


def described(name):
    """What a dotted name stands for, wherever it is now defined."""
    owner, _, last = name.rpartition(".")
    owner = pkgutil.resolve_name(owner)
    if dataclasses.is_dataclass(owner) and last in (field.name for field in dataclasses.fields(owner)):
        return f"field {name}"
    found = inspect.getattr_static(owner, last)
    if isinstance(found, property | functools.cached_property):
        return f"property {name}"
    found = getattr(owner, last)
    if inspect.isclass(found):
        made = signature(found) if inspect.isfunction(found.__init__) else ""
        bases = ", ".join(base.__name__ for base in found.__bases__ if issubclass(base, Exception))
        return f"class {name}{made}" + (bases and f" < {bases}")
    return f"def {name}{signature(found)}" if callable(found) else f"constant {name}: {type(found).__name__}"


@pytest.mark.parametrize(
    "module",
    ["chat.body", "chat.cursor", "chat.edits", "chat.file", "chat.mentions", "tokens", "errors", "cli"],
)
def test_a_public_module_keeps_its_names_and_signatures(module):
    released = [line for line in RELEASED if line.split()[1].startswith(f"ampersat.{module}.")]
    assert released and [described(re.match(r"\w+ ([\w.]+)", line)[1]) for line in released] == released


def test_errors_keep_their_attributes():
    from ampersat.errors import ModelError, OutsideError, WindowError

    failed, overflowed = ModelError("", passing=True, retry_after=2), WindowError("", tokens=9, window=8)
    assert (failed.passing, failed.retry_after, overflowed.tokens, overflowed.window) == (True, 2, 9, 8)
    assert OutsideError(Path("a")).path == Path("a")
