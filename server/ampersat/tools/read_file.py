"""The `read_file` tool reads a file, or a stored result, a page at a time."""

import os
from dataclasses import replace

from ampersat.notice import Notice
from ampersat.tools.output import UNSAVED, Line, ToolOutput
from ampersat.tools.pages import STORED_PREFIX, of_file, of_stored, page
from ampersat.tools.tool import CallError, Tool, spec
from ampersat.tools.tool_context import ToolContext
from ampersat.workspace.files import File


def run(context: ToolContext, path: str, start_line: int = 1, end_line: int | None = None) -> ToolOutput:
    notices: tuple[Notice, ...] = ()
    if path.startswith(STORED_PREFIX):
        source = of_stored(context, path)
    else:
        context = context.for_path(path)
        file, gate = _file(context, path), context.scope.workspace.gate
        # A hook gets the whole file, since what it looks for may straddle two pages.
        name, text = gate.clean((file.relpath, file.text))
        source = of_file(name, file.relpath, text, file.library)
        if context.scope.workspace.is_unsaved(file.path):
            source = replace(source, remark=f"{source.remark} [{UNSAVED}]")
        if file.guessed:
            notices = (Notice("encoding", f"{file.relpath} was read as {file.guessed}, which is a guess", "info"),)
    if not source.length:
        return ToolOutput((Line(f"{source.name} is empty{source.remark}", source.files),))
    first = max(start_line, 1)
    # Models write 0 or -1 for "to the end".
    last = min(end_line, source.length) if end_line and end_line > 0 else source.length
    if first > source.length:
        raise CallError(f"{source.name} has {source.length} lines; {first} is past its end")
    if first > last:
        raise CallError(f"end_line {last} comes before start_line {first}")
    return ToolOutput(page(context, source, first, last, context.room), notices=notices, paged=True)


def _file(context: ToolContext, relpath: str) -> File:
    from ampersat.readers.documents.convert import read_document

    path, workspace = context.locate(relpath), context.scope.workspace
    if os.path.isdir(path):
        raise CallError(f"{relpath} is a folder; call list_dir")
    if not os.path.lexists(path) and not workspace.editor.at(path):
        raise context.missing(relpath)
    return read_document(path, context.scope, typed=False) or workspace.read(path)


TOOL = Tool(
    spec(
        "read_file",
        "Read a project file, or lib:NAME/PATH of an installed library, with line numbers. A long one comes in pages.",
        {"path": str},
        {"start_line": int, "end_line": int},
    ),
    "Reading",
    run,
)
