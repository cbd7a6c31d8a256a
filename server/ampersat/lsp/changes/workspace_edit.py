"""Turns file changes into one LSP workspace edit."""

from collections.abc import Sequence
from pathlib import Path

from lsprotocol import types

from ampersat.changes.change_set import FileChange
from ampersat.changes.splices import ApplyError
from ampersat.chat.edits import Edit
from ampersat.lsp.client import Client
from ampersat.lsp.document import Document
from ampersat.lsp.server import Server


def source_of(file: FileChange) -> Path:
    """Returns the path of the file before the change."""
    return file.origin.path if file.origin else file.path


def open_document(server: Server, path: Path) -> Document | None:
    buffer = server.app.editor.at(path)
    return server.documents.get(buffer.uri) if buffer else None


def is_supported(client: Client, file: FileChange) -> bool:
    """Returns whether the client has the resource operation that the change needs, if it needs one."""
    needed = "rename" if file.origin else "create" if file.before is None else "delete" if file.after is None else None
    operations = client.capability("workspace.workspace_edit.resource_operations") if client.has_versioned_edits else ()
    return needed is None or needed in (operations or ())


def workspace_edit(server: Server, files: Sequence[FileChange]) -> types.WorkspaceEdit:
    """Returns one edit for all the files, so that the editor applies all of it or none.

    A renamed file is edited under its old name, where its version guards the edit.
    """
    client = server.client
    steps: list[types.TextDocumentEdit | types.CreateFile | types.RenameFile | types.DeleteFile] = []
    unversioned: dict[str, Sequence[types.TextEdit]] = {}
    for file in files:
        opened = open_document(server, source_of(file))
        if opened and opened.text != file.before:
            raise ApplyError(f"{file.relpath} is being edited; try again")
        document = opened or Document(source_of(file).as_uri(), file.before or "", encoding=client.encoding)
        if file.after is None:
            steps.append(types.DeleteFile(uri=document.uri))
            continue
        if file.before is None:
            steps.append(types.CreateFile(uri=document.uri))
        if edits := [_text_edit(document, edit, for_neovim=client.is_neovim) for edit in file.edits]:
            part = client.workspace_edit(document.uri, opened.version if opened else None, edits)
            steps += part.document_changes or ()
            unversioned |= part.changes or {}
        if file.origin:
            steps.append(types.RenameFile(old_uri=document.uri, new_uri=file.path.as_uri()))
    return types.WorkspaceEdit(changes=unversioned) if unversioned else types.WorkspaceEdit(document_changes=steps)


def _text_edit(document: Document, edit: Edit, *, for_neovim: bool) -> types.TextEdit:
    """Converts an Edit to an LSP TextEdit.

    Neovim adds a file's final line end itself. Text that is appended there loses its own, or a blank line would appear.
    """
    start, end = document.position(edit.start), document.position(edit.end)
    adds_last_lines = edit.start == len(document.text) and start.character == 0
    text = edit.text.removesuffix("\n").removesuffix("\r") if for_neovim and adds_last_lines else edit.text
    return types.TextEdit(types.Range(start, end), text)
