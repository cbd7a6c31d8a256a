"""Answers the requests of extended clients to create, find, rename and delete chats."""

from pathlib import Path

import msgspec

from ampersat.chat.file import Chat, parse
from ampersat.errors import RefusedError
from ampersat.lsp.client import path_of
from ampersat.lsp.features.client_requests import DocumentParams, mention_of, register_request
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.processes.threads import in_thread
from ampersat.store import chats
from ampersat.store.chat_search import saved_chats
from ampersat.workspace.roots import real


class _NewParams(msgspec.Struct):
    """`near` is the URI of a file in the project, and `mention` goes in the new chat."""

    near: str | None = None
    mention: DocumentParams | None = None


class _ListParams(msgspec.Struct):
    near: str | None = None
    query: str | None = None


class _ChatParams(msgspec.Struct):
    uri: str
    title: str | None = None


def register(server: Server) -> None:
    def open_chats() -> dict[Path, OpenChat]:
        """Returns the open chats by real path, since one file has several URIs."""
        return {real(chat.path): chat for chat in server.chats.values() if chat.path and not chat.is_external_prompt}

    def idle_chat(uri: str) -> tuple[Path, Chat | None]:
        """Returns a chat's path, and its text if it is open."""
        path = chats.check_is_chat(path_of(uri))
        opened = open_chats().get(real(path))
        if opened and opened.sending:
            raise RefusedError("a reply is being written to this chat; wait for it, or stop it")
        return path, opened.chat if opened else None

    async def create(params: _NewParams) -> object:
        project = server.app.project_of(path_of(params.near))
        text = chats.new_chat_text(await in_thread(mention_of, project, params.mention) if params.mention else "")
        # Every editor but Neovim shows an empty line after the final line end, so it needs one line end fewer.
        text = text if server.client.is_neovim else text.removesuffix("\n")
        return {"uri": (await in_thread(chats.new_chat, project.store, text)).as_uri()}

    async def find(params: _ListParams) -> object:
        store = server.app.project_of(path_of(params.near)).store
        texts = {path: c.document.text for path, c in open_chats().items() if c.project.store.root == store.root}
        found = await in_thread(saved_chats, store, params.query or "", texts)
        return [{"uri": chat.path.as_uri(), **chat.fields} for chat in found]

    async def rename(params: _ChatParams) -> object:
        path, chat = idle_chat(params.uri)
        store = server.app.project_of(path).store
        chat = chat or parse(await in_thread(chats.read_text, path))
        new = await in_thread(chats.prepare_rename, store, path, chat, params.title)
        if new != path and (opened := open_chats().get(real(path))):
            server.renamed_notices[real(new)] = opened.send_notices
        return {"uri": params.uri if new == path else new.as_uri()}

    async def delete(params: _ChatParams) -> object:
        path, _ = idle_chat(params.uri)
        return {"uri": (await in_thread(chats.delete_chat, server.app.project_of(path).store, path)).as_uri()}

    register_request(server, "ampersat/newChat", _NewParams, create)
    register_request(server, "ampersat/chats", _ListParams, find)
    register_request(server, "ampersat/renameChat", _ChatParams, rename)
    register_request(server, "ampersat/deleteChat", _ChatParams, delete)
