"""What our own clients ask for: a new chat, the earlier ones, a mention, the models, and whether output is missing."""

import os
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, TypeVar

import msgspec
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams

from ampersat.chat.mentions import write_mention
from ampersat.decoding import well_formed
from ampersat.errors import AmpersatError, UnreadableError
from ampersat.lsp.client import path_of
from ampersat.lsp.server import Server
from ampersat.processes.threads import in_thread
from ampersat.project.project import Project
from ampersat.store.chats import new_chat, opening, saved_chats
from ampersat.workspace.roots import real

Params = TypeVar("Params")
_Line = Annotated[int, msgspec.Meta(ge=1)]
_REQUEST_FAILED = -32803


class _Place(msgspec.Struct):
    uri: str
    lines: tuple[_Line, _Line] | None = None


class _Near(msgspec.Struct):
    near: str | None = None
    mention: _Place | None = None


def register(server: Server) -> None:
    def answer(method: str, shape: type[Params], handler: Callable[[Params], Awaitable[object]]) -> None:
        async def handle(params: dict[str, Any]) -> object:
            try:
                return await handler(msgspec.convert(params, shape))
            except (msgspec.ValidationError, UnicodeError) as error:
                raise JsonRpcInvalidParams(f"these are not the params of {method}: {error}") from None
            except AmpersatError as error:
                raise JsonRpcException(well_formed(str(error)), _REQUEST_FAILED) from None

        server.feature(method)(handle)

    def near(params: _Near) -> Project:
        return server.app.project_of(path_of(params.near))

    async def create(params: _Near) -> object:
        project = near(params)
        mention = await in_thread(_mention, project, params.mention) if params.mention else ""
        # Every editor but Neovim shows a line after the last line end, and so needs one fewer.
        text = opening(mention) if server.client.is_neovim else opening(mention).removesuffix("\n")
        return {"uri": (await in_thread(new_chat, project.store, text)).as_uri()}

    async def chats(params: _Near) -> object:
        found = await in_thread(saved_chats, near(params).store)
        return [{"uri": c.path.as_uri(), "title": c.title, "branch": c.branch, "age": c.age} for c in found]

    async def mention(place: _Place) -> object:
        return {"text": await in_thread(_mention, server.app.current_project(), place)}

    async def models(_params: _Near) -> object:
        return [{"id": model, "detail": detail} for model, detail in await in_thread(server.app.models.choices)]

    async def uncaptured(place: _Place) -> object:
        from ampersat.context.mentions.terminal import lacks_output

        chat = server.chats.get(place.uri)
        return chat is not None and await in_thread(lacks_output, chat.project, chat.chat)

    answer("ampersat/newChat", _Near, create)
    answer("ampersat/chats", _Near, chats)
    answer("ampersat/mention", _Place, mention)
    answer("ampersat/models", _Near, models)
    answer("ampersat/uncaptured", _Place, uncaptured)


def _mention(project: Project, place: _Place) -> str:
    """A file outside the project gets its whole path, which the user is then asked to approve."""
    path = path_of(place.uri)
    if path is None:
        if place.lines:
            return "@$selection"
        raise UnreadableError("this document is no file; select the part to ask about, or save it")
    relpath = project.workspace.roots.relpath(real(path))
    if os.path.isdir(path):
        return write_mention(f"{relpath.rstrip('/')}/".replace("/./", "/"), sigil=":")
    return write_mention(relpath, lines=(min(place.lines), max(place.lines)) if place.lines else None)
