"""The editor's own news of the disk. It is asked for only where the system's notifications fall short."""

from lsprotocol import types

from ampersat.lsp.client import path_of
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.prompt.plan import Plan

_METHOD = types.WORKSPACE_DID_CHANGE_WATCHED_FILES


def register(server: Server) -> None:
    asked = False

    @server.feature(_METHOD)
    def changed(params: types.DidChangeWatchedFilesParams) -> None:
        server.app.files_changed(list(filter(None, (path_of(change.uri) for change in params.changes))))

    async def ask(chat: OpenChat, _plan: Plan) -> None:
        nonlocal asked
        able = server.client.can("workspace.did_change_watched_files.dynamic_registration")
        if able and not asked and chat.project.paths.is_polling:
            asked = True
            everything = types.Registration("ampersat.files", _METHOD, {"watchers": [{"globPattern": "**/*"}]})
            await server.client.request(types.CLIENT_REGISTER_CAPABILITY, types.RegistrationParams([everything]))

    server.on_plan.append(ask)
