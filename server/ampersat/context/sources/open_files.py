"""The `open_files` source, which sends the files that are open in the editor, most recently used first."""

from ampersat.context.attachment import excerpt
from ampersat.context.source import Piece, Question, Source, SourceResult
from ampersat.decoding import with_line_feeds
from ampersat.errors import DeniedError, UnreadableError
from ampersat.project.scope import Scope
from ampersat.workspace.buffers import Buffer, EditorState
from ampersat.workspace.files import File

MAX_FILES = 12
_LINES_AROUND = 400


def find(question: Question) -> SourceResult:
    scope = question.scope
    buffers = scope.workspace.editor.shown()[:MAX_FILES]
    off_limits = scope.off_limits([buffer.path for buffer in buffers if buffer.path])
    pieces, refused, notes = [], [], []
    for buffer in buffers:
        if buffer.path and not scope.workspace.roots.holding(buffer.path):
            continue
        try:
            file = _read(buffer, scope)
        except DeniedError as error:
            refused.append((buffer.name, str(error)))
            continue
        except UnreadableError as error:
            notes.append(f"open_files: {error}")
            continue
        if buffer.path in off_limits:
            notes.append(f"open_files: {file.relpath} is left out because git ignores it; mention it to send it")
        elif file.text.strip():
            focus = min(_focus(buffer, scope.workspace.editor), len(file.lines))
            attachment = excerpt(file, max(1, focus - _LINES_AROUND), focus + _LINES_AROUND)
            pieces.append(Piece("open_files", attachment, "open in the editor", cut=True, focus=focus))
    return SourceResult(tuple(pieces), notes=tuple(notes), denied=tuple(refused))


def _focus(buffer: Buffer, editor: EditorState) -> int:
    """Returns the line that the user is working on: that of the cursor, the selection or the last edit."""
    if editor.cursor and editor.cursor[0] == buffer.uri:
        return editor.cursor[1]
    if editor.selection and editor.selection.uri == buffer.uri:
        return editor.selection.first
    return buffer.edited_line or 1


def _read(buffer: Buffer, scope: Scope) -> File:
    workspace = scope.workspace
    if buffer.path:
        # Check the buffer's own name too, because `.env` may be a link to a file with a harmless name.
        workspace.gate.check(buffer.path.with_name(buffer.name))
        return workspace.read(buffer.path)
    workspace.gate.check(scope.project.root / buffer.name)
    return File(scope.project.root / buffer.name, buffer.name, workspace.gate.mask(with_line_feeds(buffer.text)))


SOURCE = Source(find)
