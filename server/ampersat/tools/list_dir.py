"""The `list_dir` tool lists a folder."""

import os
from pathlib import Path

from ampersat.errors import DeniedError
from ampersat.libraries.library import SCHEME
from ampersat.tools.output import Line, ToolOutput, message
from ampersat.tools.tool import CallError, Tool, spec
from ampersat.tools.tool_context import ToolContext

MAX_ENTRIES = 5000


def run(context: ToolContext, path: str = ".") -> ToolOutput:
    if path.strip() in (SCHEME, f"{SCHEME}/"):
        return _libraries(context)
    context = context.for_path(path)
    roots = context.scope.workspace.roots
    if path.strip() in ("", ".", "./", "/"):
        if len(roots.all) > 1:
            return ToolOutput(tuple(Line(root.prefix) for root in roots.all))
        path = "."
    folder = context.locate(path)
    unsaved = [file.relative_to(folder).parts for file in context.unsaved_under(folder) if file != folder]
    if os.path.isfile(folder):
        raise CallError(f"{path} is a file; call read_file")
    if not os.path.isdir(folder) and not unsaved:
        raise context.missing(path)
    is_folder = {folder / parts[0]: len(parts) > 1 for parts in unsaved}
    if os.path.isdir(folder):
        is_folder |= {entry: os.path.isdir(entry) for entry in folder.iterdir()}
    entries = sorted(is_folder, key=lambda entry: (not is_folder[entry], entry.name))
    # A folder that the user mentioned is listed in full, even if git ignores it and so all that it holds.
    hidden = set() if folder in context.typed else context.scope.off_limits(entries) - context.typed
    entries = [entry for entry in entries if entry not in hidden]
    lines = [
        Line(entry.name + "/" * is_folder[entry], (roots.relpath(entry),))
        for entry in entries[:MAX_ENTRIES]
        if _is_allowed(context, entry, is_folder[entry])
    ]
    if len(entries) > MAX_ENTRIES:
        lines.append(Line(f"[{len(entries) - MAX_ENTRIES} more are not listed]"))
    return ToolOutput(tuple(lines)) if lines else message(f"{path} holds nothing that can be read")


def _libraries(context: ToolContext) -> ToolOutput:
    """Lists the installed libraries that the gate allows, with their versions."""
    allowed = filter(context.scope.allows_library, context.scope.workspace.roots.installed().all)
    lines = [Line(f"{each.relpath}  {each.title}", (each.prefix + (each.only or "_"),)) for each in allowed]
    return ToolOutput(tuple(lines)) if lines else message("No installed library was found.")


def _is_allowed(context: ToolContext, entry: Path, is_folder: bool) -> bool:
    """Returns whether the privacy settings allow an entry.

    A folder is tested by a made-up file inside it, because a pattern such as `private/` does not match its bare name.
    """
    try:
        context.scope.workspace.admit(entry / "_" if is_folder else entry)
    except DeniedError:
        return False
    return True


TOOL = Tool(
    spec("list_dir", 'List a folder; "." is the project, and "lib:" its libraries.', {"path": str}), "Listing", run
)
