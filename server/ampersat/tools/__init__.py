"""Provides the read-only tools that a model can call. Whatever goes wrong in a call becomes an error result for it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ampersat.backends.interface import Json, ToolCall, ToolSpec
from ampersat.crashes import record_crash
from ampersat.decoding import well_formed
from ampersat.errors import AmpersatError, DeniedError, HookError, SettingsError
from ampersat.notice import Notice
from ampersat.tools import explore, find_symbol, grep, list_dir, read_file, remember, search
from ampersat.tools.output import ToolOutput, failure, gated, with_unsaved_named
from ampersat.tools.pages import first_page
from ampersat.tools.tool import CallError, arguments_of
from ampersat.tools.tool_context import ToolContext
from ampersat.workspace.roots import real

_READING = (read_file.TOOL, grep.TOOL, list_dir.TOOL, find_symbol.TOOL, search.TOOL)
_TOOLS = {tool.spec.name: tool for tool in (*_READING, remember.TOOL)}
REFUSAL = "that path is private or outside the project; paths are relative to the project's root"
"""What a model is told in place of the gate's message, which names the user's folders and settings."""
_LINE = 100
_DONE = {
    "read_file": "Read",
    "grep": "Searched",
    "search": "Searched",
    "list_dir": "Listed",
    "find_symbol": "Found",
    "explore": "Explored",
    "remember": "Proposed",
}


def specs() -> tuple[ToolSpec, ...]:
    """Returns the descriptions of all the tools, as they are offered to a model."""
    return (*(tool.spec for tool in _TOOLS.values()), explore.SPEC)


def reading_specs() -> tuple[ToolSpec, ...]:
    """Returns the tools that an `explore` helper gets, which leave out `remember` and `explore` itself."""
    return tuple(tool.spec for tool in _READING)


def progress_line(call: ToolCall) -> str:
    """Describes a call in one line for the progress display, such as "Reading a.py"."""
    verbs = {name: tool.verb for name, tool in _TOOLS.items()} | {explore.SPEC.name: explore.VERB}
    given = (str(value) for value in call.arguments.values() if value is not None)
    line = " ".join(" ".join((verbs.get(call.name, f"Calling {call.name}"), *given)).split())
    return "".join(filter(str.isprintable, line[:_LINE])) + "…" * (len(line) > _LINE)


def done(name: str, arguments: Mapping[str, Json]) -> tuple[str, str]:
    """Describes a finished call by a verb and its subject, such as "Read" and "a.py"."""
    spec = next((each for each in specs() if each.name == name), None)
    subject = str(arguments.get(spec.schema["required"][0], "")) if spec else name
    return _DONE.get(name, "Called"), subject.rpartition("/")[2] if name == read_file.TOOL.spec.name else subject


def run(call: ToolCall, context: ToolContext, offered: Sequence[ToolSpec]) -> ToolOutput:
    """Runs a call and returns its result, which has passed the privacy gate and fits `context.room`.

    It blocks. It raises only if the gate itself is broken.
    """
    names = [tool.name for tool in offered]
    try:
        if call.name not in names or call.name not in _TOOLS:
            raise CallError(f"there is no tool {call.name}; the tools are {', '.join(names)}")
        tool = _TOOLS[call.name]
        result = tool.run(context, **arguments_of(call, tool.spec))
    except (HookError, SettingsError):
        raise
    except DeniedError as error:
        result = failure(REFUSAL, Notice("denied", f"{call.name} was refused: {error}"))
    except CallError as error:
        result = replace(failure(str(error)), names=error.files)
    except AmpersatError as error:
        result = failure(str(error))
    except OSError as error:
        result = failure(f"that cannot be read: {error.strerror}")
    except Exception as error:
        crash = Notice("tool-failed", record_crash(error, f"running the tool {call.name}"))
        result = failure(f"{call.name} failed; try another tool", crash)
    result = replace(result, names=(*_asked_for(call, context), *result.names))
    if result.paged:
        return result
    workspace = context.scope.workspace
    return first_page(context, gated(with_unsaved_named(result, workspace), workspace.gate))


def _asked_for(call: ToolCall, context: ToolContext) -> tuple[str, ...]:
    """Returns the relpath in the call's `path` argument and, if that is a link, its target's. Errors name either."""
    path = call.arguments.get("path")
    if not isinstance(path, str) or not path or path in context.stored:
        return ()
    try:
        context = context.for_path(well_formed(path))
        absolute, roots = context.absolute(well_formed(path)), context.scope.workspace.roots
    except (CallError, DeniedError):
        return (path,)
    return roots.relpath(absolute), roots.relpath(real(absolute))
