"""Adapts pygls's JSON-RPC handling, so that the server keeps its own documents and every request gets an answer."""

import json
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.protocol import LanguageServerProtocol
from pygls.protocol.json_rpc import JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage

# `sync.documents` handles these, so pygls's built-in handlers are removed.
_DOCUMENT_SYNC_METHODS = (types.TEXT_DOCUMENT_DID_OPEN, types.TEXT_DOCUMENT_DID_CHANGE, types.TEXT_DOCUMENT_DID_CLOSE)


class ServerProtocol(LanguageServerProtocol):
    """Parses and dispatches incoming messages, and answers malformed ones with an error.

    The params of `ampersat/` methods, and the results of requests to the client, stay plain JSON.
    """

    def _register_builtin_features(self) -> None:
        super()._register_builtin_features()  # type: ignore[no-untyped-call]
        for method in _DOCUMENT_SYNC_METHODS:
            del self.fm.builtin_features[method]

    def receive(self, body: bytes) -> None:
        """Handles one message from the client, given without its headers."""
        try:
            data = json.loads(body.decode("utf-8", "replace"))
        except (ValueError, RecursionError) as error:
            self._send_error(None, types.ErrorCodes.ParseError, f"the message is not JSON: {error}")
            return
        message_id = data.get("id") if isinstance(data, dict) else None
        message_id = message_id if isinstance(message_id, int | str) else None
        method = data.get("method") if isinstance(data, dict) else None
        if message_id is not None and method is None and ("result" in data or "error" in data):
            self._handle_client_response(message_id, data)
        elif not isinstance(method, str):
            self._send_error(message_id, types.ErrorCodes.InvalidRequest, "a request needs a method")
        elif message_id is not None and self._shutdown:
            self._send_error(message_id, types.ErrorCodes.InvalidRequest, "the server is shutting down")
        elif self._workspace is None and method not in (types.INITIALIZE, types.EXIT):
            if message_id is not None:
                self._send_error(message_id, types.ErrorCodes.ServerNotInitialized, "send initialize first")
        else:
            self._dispatch(message_id, method, data)

    def _dispatch(self, message_id: int | str | None, method: str, data: dict[str, Any]) -> None:
        params = data.get("params")
        if not self.get_message_type(method):
            plain = params if isinstance(params, dict) else {}
            if message_id is None:
                self.handle_message(JsonRPCNotification(method, self.VERSION, plain))
            else:
                self.handle_message(JsonRPCRequestMessage(message_id, method, self.VERSION, plain))
            return
        # Clients differ on whether a method without params has null, {} or [].
        if method in (types.SHUTDOWN, types.EXIT):
            data = {name: value for name, value in data.items() if name != "params"}
        try:
            self.handle_message(self.structure_message({**data, "jsonrpc": self.VERSION}))
        except (JsonRpcException, AttributeError):
            if message_id is not None:
                self._send_error(message_id, types.ErrorCodes.InvalidParams, f"these are not the params of {method}")

    def _handle_client_response(self, message_id: int | str, data: dict[str, Any]) -> None:
        """Handles the client's response.

        An error counts as a null result, since no caller needs its request to succeed.
        """
        self.handle_message(JsonRPCResponseMessage(message_id, self.VERSION, data.get("result")))

    def _send_error(self, message_id: int | str | None, code: int, message: str) -> None:
        self._send_data({"jsonrpc": self.VERSION, "id": message_id, "error": {"code": int(code), "message": message}})
