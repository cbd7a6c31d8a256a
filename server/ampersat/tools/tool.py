"""Defines what a tool consists of, and checks the arguments of a call."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ampersat.backends.interface import Json, ToolCall, ToolSpec
from ampersat.decoding import well_formed
from ampersat.errors import AmpersatError
from ampersat.tools.output import ToolOutput

MAX_ARGUMENT_CHARACTERS = 20_000
_TYPES = {str: "string", int: "integer"}


class CallError(AmpersatError):
    """A CallError is a mistake in a call that the model can correct. `files` are the relpaths in its message."""

    def __init__(self, message: str, files: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.files = files


@dataclass(frozen=True)
class Tool:
    """A Tool is a function that a model can call.

    `run` is called in a thread, with a ToolContext and the arguments by name. `verb` is the verb that starts the
    call's progress line.
    """

    spec: ToolSpec
    verb: str
    run: Callable[..., ToolOutput]


def spec(
    name: str, description: str, required: Mapping[str, type], optional: Mapping[str, type] | None = None
) -> ToolSpec:
    """Builds a tool's description for the model from the names and types of its arguments."""
    properties = {key: {"type": _TYPES[kind]} for key, kind in {**required, **(optional or {})}.items()}
    return ToolSpec(name, description, {"type": "object", "properties": properties, "required": list(required)})


def arguments_of(call: ToolCall, tool: ToolSpec) -> dict[str, Json]:
    """Returns the call's arguments, checked and converted. Raises CallError.

    Models put numbers in quotes, and send null or "" for what they leave out, so those are accepted.
    """
    properties, required = tool.schema["properties"], tool.schema["required"]
    usage = f"call {tool.name}({', '.join(key if key in required else f'{key}?' for key in properties)})"
    if call.error:
        raise CallError(f"the arguments are broken ({call.error}); {usage}")
    given = {key: value for key, value in call.arguments.items() if value is not None}
    given = {key: value for key, value in given.items() if value != "" or key in required}
    if unknown := [key for key in given if key not in properties]:
        raise CallError(f"there is no argument {unknown[0]}; {usage}")
    if missing := [key for key in required if key not in given]:
        raise CallError(f"{missing[0]} is missing; {usage}")
    return {key: _as(properties[key]["type"], key, value) for key, value in given.items()}


def _as(kind: str, key: str, value: Json) -> str | int:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise CallError(f"{key} must be a single {kind}")
    if len(text := str(value)) > MAX_ARGUMENT_CHARACTERS:
        raise CallError(f"{key} is over {MAX_ARGUMENT_CHARACTERS} characters; shorten it")
    if kind == "string":
        return well_formed(text)
    try:
        return int(text.removesuffix(".0"))
    except ValueError:
        raise CallError(f"{key} must be an integer") from None
