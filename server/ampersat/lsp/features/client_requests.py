"""Answers the `ampersat/` requests of extended clients that are not about chat files.

They write a mention of a file, list the models, and ask whether the draft mentions terminal output that the editor
could not capture.
"""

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
from ampersat.workspace.roots import real

Params = TypeVar("Params")
_Line = Annotated[int, msgspec.Meta(ge=1)]
_REQUEST_FAILED = -32803


class DocumentParams(msgspec.Struct):
    """A document and, optionally, a range of its lines."""

    uri: str
    lines: tuple[_Line, _Line] | None = None


class _NoParams(msgspec.Struct):
    pass


def register_request(
    server: Server, method: str, params_type: type[Params], handler: Callable[[Params], Awaitable[object]]
) -> None:
    """Registers a handler whose params are validated as `params_type`, and whose errors become LSP errors."""

    async def handle(params: dict[str, Any]) -> object:
        try:
            return await handler(msgspec.convert(params, params_type))
        except (msgspec.ValidationError, UnicodeError) as error:
            raise JsonRpcInvalidParams(f"these are not the params of {method}: {error}") from None
        except AmpersatError as error:
            raise JsonRpcException(well_formed(str(error)), _REQUEST_FAILED) from None

    server.feature(method)(handle)


def register(server: Server) -> None:
    async def mention(document: DocumentParams) -> object:
        return {"text": await in_thread(mention_of, server.app.current_project(), document)}

    async def models(_params: _NoParams) -> object:
        return [{"id": model, "detail": detail} for model, detail in await in_thread(server.app.models.choices)]

    async def uncaptured(document: DocumentParams) -> object:
        from ampersat.context.mentions.terminal import lacks_output

        chat = server.chats.get(document.uri)
        return chat is not None and await in_thread(lacks_output, chat.project, chat.chat)

    register_request(server, "ampersat/mention", DocumentParams, mention)
    register_request(server, "ampersat/models", _NoParams, models)
    register_request(server, "ampersat/uncaptured", DocumentParams, uncaptured)


def mention_of(project: Project, document: DocumentParams) -> str:
    """Returns the text of a mention of a file, a folder or an unsaved document's selection.

    A file outside the project gets its full path, which the user is then asked to approve.
    """
    path = path_of(document.uri)
    if path is None:
        if document.lines:
            return "@$selection"
        raise UnreadableError("this document is not a file; select the part to ask about, or save it")
    relpath = project.workspace.roots.relpath(real(path))
    if os.path.isdir(path):
        return write_mention(f"{relpath.rstrip('/')}/".replace("/./", "/"), sigil=":")
    return write_mention(relpath, lines=(min(document.lines), max(document.lines)) if document.lines else None)
