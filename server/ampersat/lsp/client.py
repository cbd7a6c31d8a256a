"""The editor at the other end: what it can do, and asking it to."""

import contextlib
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls import uris
from pygls.protocol import LanguageServerProtocol

from ampersat.notice import Severity
from ampersat.progress import Progress, ProgressCallback

_TYPES = {"error": types.MessageType.Error, "warning": types.MessageType.Warning}
_REFRESHES = {
    "workspace.inlay_hint.refresh_support": types.WORKSPACE_INLAY_HINT_REFRESH,
    "workspace.code_lens.refresh_support": types.WORKSPACE_CODE_LENS_REFRESH,
    "workspace.semantic_tokens.refresh_support": types.WORKSPACE_SEMANTIC_TOKENS_REFRESH,
}


def path_of(uri: object) -> Path | None:
    """The path of a `file:` URI, unresolved."""
    name = uris.to_fs_path(uri) if isinstance(uri, str) and uri.startswith("file:") else None
    return Path(name) if name and "\0" not in name else None


class Client:
    def __init__(self, protocol: LanguageServerProtocol) -> None:
        self._protocol = protocol
        self.is_neovim = False
        self.on_cancel: dict[int | str, Callable[[], object]] = {}

    def can(self, capability: str) -> Any:
        """A capability by its dotted path in snake case, or None."""
        found: object = self._protocol.client_capabilities
        for name in capability.split("."):
            found = getattr(found, name, None)
        return found

    @property
    def is_ours(self) -> bool:
        """Whether it speaks the extensions in docs/protocol.md."""
        experimental = self.can("experimental")
        return isinstance(experimental, dict) and bool(experimental.get("ampersat"))

    @property
    def is_our_vscode(self) -> bool:
        return self.is_ours and not self.is_neovim

    @property
    def encoding(self) -> str:
        encoding = self._protocol.workspace.position_encoding or types.PositionEncodingKind.Utf16
        return encoding.value if isinstance(encoding, types.PositionEncodingKind) else encoding

    def notify(self, method: str, params: object) -> None:
        self._protocol.notify(method, params)

    async def request(self, method: str, params: object = None) -> Any:
        """The result as plain JSON, or None if the client failed."""
        return await self._protocol.send_request_async(method, params)

    def say(self, message: str, severity: Severity = "info") -> None:
        kind = _TYPES.get(severity, types.MessageType.Info)
        self.notify(types.WINDOW_SHOW_MESSAGE, types.ShowMessageParams(type=kind, message=f"Ampersat: {message}"))

    async def show(self, path: Path) -> None:
        """Opens a file, or says where it is."""
        params = types.ShowDocumentParams(uri=path.as_uri(), take_focus=True)
        shown = self.can("window.show_document.support") and await self.request(types.WINDOW_SHOW_DOCUMENT, params)
        if not (isinstance(shown, dict) and shown.get("success")):
            self.say(f"open {path}")

    async def edit(self, uri: str, version: int | None, edits: list[types.TextEdit], label: str) -> bool:
        """What the client claims; Neovim says true even when it drops a stale edit."""
        params = types.ApplyWorkspaceEditParams(edit=self.workspace_edit(uri, version, edits), label=label)
        answer = await self.request(types.WORKSPACE_APPLY_EDIT, params)
        return isinstance(answer, dict) and bool(answer.get("applied"))

    def workspace_edit(self, uri: str, version: int | None, edits: list[types.TextEdit]) -> types.WorkspaceEdit:
        """Versioned wherever the client allows."""
        if not self.can("workspace.workspace_edit.document_changes") and not self.is_neovim:
            return types.WorkspaceEdit(changes={uri: edits})
        # Neovim opens a file at version 0, and skips the check for that version.
        version = max(version, 1) if version is not None and self.is_neovim else version
        document = types.OptionalVersionedTextDocumentIdentifier(uri=uri, version=version)
        return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(text_document=document, edits=edits)])

    def refresh(self) -> None:
        """Asks for hints, lenses and colours to be fetched again."""
        for capability, method in _REFRESHES.items():
            if self.can(capability):
                self._protocol.send_request(method)

    @contextlib.contextmanager
    def progress(self, title: str, cancel: Callable[[], object] | None = None) -> Iterator[ProgressCallback]:
        """Shows a progress bar for the length of the block. It never waits for the client."""
        if not self.can("window.work_done_progress"):
            yield lambda _progress: None
            return
        token = str(uuid.uuid4())
        begin = types.WorkDoneProgressBegin(title=title, cancellable=cancel is not None)
        created = self._protocol.send_request(
            types.WINDOW_WORK_DONE_PROGRESS_CREATE, types.WorkDoneProgressCreateParams(token)
        )

        def tell(value: object) -> None:
            created.add_done_callback(lambda _: self.notify(types.PROGRESS, types.ProgressParams(token, value)))

        def report(progress: Progress | None) -> None:
            if progress:
                percentage = None if progress.fraction is None else int(progress.fraction * 100)
                tell(types.WorkDoneProgressReport(message=progress.message, percentage=percentage))

        if cancel:
            self.on_cancel[token] = cancel
        tell(begin)
        try:
            yield report
        finally:
            self.on_cancel.pop(token, None)
            tell(types.WorkDoneProgressEnd())
