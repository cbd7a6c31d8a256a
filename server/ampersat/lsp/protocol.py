"""Where this server departs from pygls: it keeps its own documents, and every request gets an answer."""

import json
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.protocol import LanguageServerProtocol
from pygls.protocol.json_rpc import JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage

_OWN = (types.TEXT_DOCUMENT_DID_OPEN, types.TEXT_DOCUMENT_DID_CHANGE, types.TEXT_DOCUMENT_DID_CLOSE)


class Protocol(LanguageServerProtocol):
    """The params of `ampersat/` methods, and the results of requests to the client, stay plain JSON."""

    def _register_builtin_features(self) -> None:
        super()._register_builtin_features()  # type: ignore[no-untyped-call]
        for method in _OWN:
            del self.fm.builtin_features[method]

    def receive(self, body: bytes) -> None:
        try:
            data = json.loads(body.decode("utf-8", "replace"))
        except (ValueError, RecursionError) as error:
            self._refuse(None, types.ErrorCodes.ParseError, f"the message is not JSON: {error}")
            return
        key = data.get("id") if isinstance(data, dict) else None
        key = key if isinstance(key, int | str) else None
        method = data.get("method") if isinstance(data, dict) else None
        if key is not None and method is None and ("result" in data or "error" in data):
            self._answered(key, data)
        elif not isinstance(method, str):
            self._refuse(key, types.ErrorCodes.InvalidRequest, "a request needs a method")
        elif key is not None and self._shutdown:
            self._refuse(key, types.ErrorCodes.InvalidRequest, "the server is shutting down")
        elif self._workspace is None and method not in (types.INITIALIZE, types.EXIT):
            if key is not None:
                self._refuse(key, types.ErrorCodes.ServerNotInitialized, "send initialize first")
        else:
            self._dispatch(key, method, data)

    def _dispatch(self, key: int | str | None, method: str, data: dict[str, Any]) -> None:
        params = data.get("params")
        if not self.get_message_type(method):
            plain = params if isinstance(params, dict) else {}
            if key is None:
                self.handle_message(JsonRPCNotification(method, self.VERSION, plain))
            else:
                self.handle_message(JsonRPCRequestMessage(key, method, self.VERSION, plain))
            return
        # Clients differ on whether a method without params has null, {} or [].
        if method in (types.SHUTDOWN, types.EXIT):
            data = {name: value for name, value in data.items() if name != "params"}
        try:
            self.handle_message(self.structure_message({**data, "jsonrpc": self.VERSION}))
        except (JsonRpcException, AttributeError):
            if key is not None:
                self._refuse(key, types.ErrorCodes.InvalidParams, f"these are not the params of {method}")

    def _answered(self, key: int | str, data: dict[str, Any]) -> None:
        """A client's error counts as an answer of null: nothing here depends on its being obeyed."""
        self.handle_message(JsonRPCResponseMessage(key, self.VERSION, data.get("result")))

    def _refuse(self, key: int | str | None, code: int, message: str) -> None:
        self._send_data({"jsonrpc": self.VERSION, "id": key, "error": {"code": int(code), "message": message}})
