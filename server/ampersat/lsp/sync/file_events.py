"""Receives the editor's reports of changed files.

The server asks for them only if the system's file notifications are not enough and the project is being polled.
"""

from lsprotocol import types

from ampersat.lsp.client import path_of
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.prompt.plan import Plan

_METHOD = types.WORKSPACE_DID_CHANGE_WATCHED_FILES


def register(server: Server) -> None:
    requested = False

    @server.feature(_METHOD)
    def changed(params: types.DidChangeWatchedFilesParams) -> None:
        server.app.files_changed(list(filter(None, (path_of(change.uri) for change in params.changes))))

    async def request_events(chat: OpenChat, _plan: Plan) -> None:
        nonlocal requested
        supported = server.client.capability("workspace.did_change_watched_files.dynamic_registration")
        if supported and not requested and chat.project.paths.is_polling:
            requested = True
            everything = types.Registration("ampersat.files", _METHOD, {"watchers": [{"globPattern": "**/*"}]})
            await server.client.request(types.CLIENT_REGISTER_CAPABILITY, types.RegistrationParams([everything]))

    server.on_plan.append(request_events)
