"""Tracks the documents that the editor opens, changes, saves and closes.

A chat becomes an OpenChat. Any other file becomes a Buffer in the editor's state, where mentions and automatic context
find it.
"""

import contextlib
import time
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from lsprotocol import types

from ampersat.chat.file import Chat
from ampersat.errors import StoreError
from ampersat.lsp.client import path_of
from ampersat.lsp.document import Document
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.processes.threads import in_thread
from ampersat.store.chats import note_replies
from ampersat.store.folder import Store
from ampersat.workspace.buffers import Buffer
from ampersat.workspace.files import MAX_FILE_BYTES
from ampersat.workspace.prompt_files import is_agents_prompt
from ampersat.workspace.roots import is_chat, real
from ampersat.workspace.unsaved import is_unsaved


def register(server: Server) -> None:
    editor = server.app.editor

    def close(uri: str) -> None:
        server.documents.pop(uri, None)
        if chat := server.chats.pop(uri, None):
            chat.close()
            for listener in server.on_close:
                listener(chat)
        elif buffer := editor.buffers.get(uri):
            if buffer.path:
                server.saved_texts.forget(buffer.path)
            editor.close(uri)

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def did_open(params: types.DidOpenTextDocumentParams) -> None:
        item = params.text_document
        close(item.uri)
        document = server.documents[item.uri] = Document(item.uri, item.text, item.version, server.client.encoding)
        path = path_of(item.uri)
        is_external_prompt = item.language_id == "ampersat-prompt" or bool(path and is_agents_prompt(path))
        if is_external_prompt or item.language_id == "ampersat" or is_chat(_name(item.uri)):
            project = server.app.project_of(None if is_external_prompt else path)
            chat = server.chats[item.uri] = OpenChat(
                document, project, server.spawn, server.publish, is_external_prompt=is_external_prompt
            )
            server.spawn(server.publish(chat))
            if path and not is_external_prompt:
                chat.send_notices = server.renamed_notices.pop(real(path), [])
                server.spawn(in_thread(_keep_records, project.store, path, chat.chat))
        elif buffer := _buffer(document):
            editor.put(buffer)
            if buffer.path:
                server.spawn(note_saved_text(buffer.path, buffer.text))

    async def note_saved_text(path: Path, text: str) -> None:
        """A buffer may be opened with unsaved text, as when the server starts after the editor."""
        is_saved = not await in_thread(is_unsaved, path, text, MAX_FILE_BYTES)
        if is_saved and editor.at(path) and server.saved_texts.get(path) is None:
            server.saved_texts.put(path, text)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def did_change(params: types.DidChangeTextDocumentParams) -> None:
        uri = params.text_document.uri
        if not (document := server.documents.get(uri)) or not params.content_changes:
            return
        unchanged_until = min(document.apply(change) for change in params.content_changes)
        document.version = params.text_document.version
        if chat := server.chats.get(uri):
            chat.on_edit(unchanged_until)
        # The buffer of a file that a change deleted is forgotten, but counts again once it is edited.
        elif buffer := editor.buffers.get(uri) or _buffer(document):
            line = document.line_of(unchanged_until) + 1
            editor.put(replace(buffer, text=document.text, edited_at=time.time(), edited_line=line))
            if buffer.path:
                server.saved_texts.on_change(buffer.path, document.text)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def did_save(params: types.DidSaveTextDocumentParams) -> None:
        if (buffer := editor.buffers.get(params.text_document.uri)) and buffer.path:
            server.saved_texts.on_save(buffer.path, buffer.text)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def did_close(params: types.DidCloseTextDocumentParams) -> None:
        close(params.text_document.uri)


def _keep_records(store: Store, path: Path, chat: Chat) -> None:
    """Notes where a chat is, since it may have been moved. Reading its records reports any fault of the store."""
    with contextlib.suppress(StoreError):
        note_replies(store, path, chat)


def _name(uri: str) -> str:
    return unquote(uri).rpartition("/")[2].removeprefix("untitled:")


def _buffer(document: Document) -> Buffer | None:
    """Returns the buffer of a file or an untitled document.

    Other URI schemes are views, such as a file's old version in a diff, and the privacy gate cannot tell which file
    they show.
    """
    uri, path = document.uri, path_of(document.uri)
    if not path and not uri.startswith("untitled:"):
        return None
    return Buffer(uri, path and real(path), _name(uri), document.text, document.text)
