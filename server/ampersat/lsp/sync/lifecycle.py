"""Handles initialization, changes to the editor's folders, settings and API keys, and cancelled progress bars."""

from pathlib import Path
from typing import Any

from lsprotocol import types

from ampersat.lsp.client import path_of
from ampersat.lsp.server import Server


def register(server: Server) -> None:
    def folders() -> list[Path]:
        listed = [folder.uri for folder in server.workspace.folders.values()]
        return list(filter(None, map(path_of, listed or [server.workspace.root_uri])))

    def set_keys(given: dict[str, Any]) -> None:
        if isinstance(keys := given.get("keys"), dict):
            server.app.models.keys.set_from_editor(keys)

    def refresh_all() -> None:
        for chat in server.chats.values():
            chat.refresh_soon(0)

    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        options = params.initialization_options if isinstance(params.initialization_options, dict) else {}
        server.client.name = params.client_info.name if params.client_info else ""
        server.app.set_folders(folders())
        server.app.set_editor_settings(options.get("settings"))
        server.app.editor.reports = server.client.is_extended
        set_keys(options)

    @server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def change_folders(_params: types.DidChangeWorkspaceFoldersParams) -> None:
        server.app.set_folders(folders())
        for chat in server.chats.values():
            chat.project = server.app.project_of(None if chat.is_external_prompt else chat.path)
            chat.snapshot = None
        refresh_all()

    @server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def change_settings(params: types.DidChangeConfigurationParams) -> None:
        ours = params.settings.get("ampersat") if isinstance(params.settings, dict) else None
        if isinstance(ours, dict):
            server.app.set_editor_settings(ours.get("settings"))
            refresh_all()

    @server.feature("ampersat/keys")
    def change_keys(params: dict[str, Any]) -> None:
        set_keys(params)
        refresh_all()

    @server.feature(types.WINDOW_WORK_DONE_PROGRESS_CANCEL)
    def cancel(params: types.WorkDoneProgressCancelParams) -> None:
        server.client.cancel_progress(params.token)
