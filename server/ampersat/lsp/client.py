"""The editor at the other end of the connection: its capabilities, and the messages that the server sends it."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls import uris
from pygls.protocol import LanguageServerProtocol

from ampersat.errors import RefusedError
from ampersat.lsp.document import Document
from ampersat.lsp.progress_bar import ProgressBar
from ampersat.notice import Severity
from ampersat.processes.threads import in_thread
from ampersat.progress import Progress, ProgressCallback

_MESSAGE_TYPES = {"error": types.MessageType.Error, "warning": types.MessageType.Warning}
_REFRESHES = {
    "workspace.inlay_hint.refresh_support": types.WORKSPACE_INLAY_HINT_REFRESH,
    "workspace.code_lens.refresh_support": types.WORKSPACE_CODE_LENS_REFRESH,
    "workspace.semantic_tokens.refresh_support": types.WORKSPACE_SEMANTIC_TOKENS_REFRESH,
}


def path_of(uri: object) -> Path | None:
    """Returns the path of a `file:` URI without resolving links, or None for any other value."""
    name = uris.to_fs_path(uri) if isinstance(uri, str) and uri.startswith("file:") else None
    return Path(name) if name and "\0" not in name else None


class Client:
    """Sends requests and notifications to the editor, and adapts them to what it supports.

    An extended client supports the `ampersat/` methods of docs/protocol.md, as our Neovim plugin and VS Code extension
    do. A standard client knows only LSP. `name` is the one that the editor gives itself.
    """

    def __init__(self, protocol: LanguageServerProtocol) -> None:
        self._protocol = protocol
        self.name = ""
        self._bars: set[ProgressBar] = set()

    def capability(self, dotted_path: str) -> Any:
        """Returns the client capability at a dotted path in snake case, such as `window.show_message`, or None."""
        found: object = self._protocol.client_capabilities
        for name in dotted_path.split("."):
            found = getattr(found, name, None)
        return found

    @property
    def is_extended(self) -> bool:
        """Whether this is an extended client."""
        experimental = self.capability("experimental")
        return isinstance(experimental, dict) and bool(experimental.get("ampersat"))

    @property
    def has_review(self) -> bool:
        """Whether this is an extended client that shows changes in a review of its own."""
        return self._extends("review")

    @property
    def has_dialogs(self) -> bool:
        """Whether this is an extended client that can show a list to pick from, ask for a line, and keep a key."""
        return self._extends("dialogs")

    @property
    def has_agents(self) -> bool:
        """Whether this is an extended client that shows an agent's request, and saves and reloads files for it."""
        return self._extends("agents")

    def _extends(self, feature: str) -> bool:
        ours = self.capability("experimental")["ampersat"] if self.is_extended else None
        return isinstance(ours, dict) and ours.get(feature) is True

    @property
    def has_versioned_edits(self) -> bool:
        """Whether a workspace edit may have `documentChanges`. Neovim takes them without saying so."""
        return bool(self.capability("workspace.workspace_edit.document_changes")) or self.is_neovim

    @property
    def has_action_literals(self) -> bool:
        """Whether a code action may have a kind and an edit. Otherwise it must be a bare command."""
        return self.is_extended or bool(self.capability("text_document.code_action.code_action_literal_support"))

    @property
    def has_markdown_hovers(self) -> bool:
        formats = self.capability("text_document.hover.content_format")
        return self.is_extended or types.MarkupKind.Markdown in (formats or ())

    @property
    def can_show_files(self) -> bool:
        """Whether it opens a file on request. Helix does without saying so."""
        return bool(self.capability("window.show_document.support")) or self.name == "helix"

    @property
    def is_neovim(self) -> bool:
        return self.name == "Neovim"

    @property
    def is_our_vscode(self) -> bool:
        return self.is_extended and not self.is_neovim

    @property
    def has_total_in_lens(self) -> bool:
        """Whether the draft's total is a code lens. A client written for the first release gets it as an inlay hint."""
        return self.is_our_vscode and self.has_dialogs

    @property
    def encoding(self) -> str:
        """The negotiated encoding in which positions count their columns, such as `utf-16`."""
        encoding = self._protocol.workspace.position_encoding or types.PositionEncodingKind.Utf16
        return encoding.value if isinstance(encoding, types.PositionEncodingKind) else encoding

    def notify(self, method: str, params: object) -> None:
        self._protocol.notify(method, params)

    async def request(self, method: str, params: object = None) -> Any:
        """Sends a request and returns its result as plain JSON, or None if the client answers with an error."""
        return await self._protocol.send_request_async(method, params)

    def show_message(self, message: str, severity: Severity = "info") -> None:
        kind = _MESSAGE_TYPES.get(severity, types.MessageType.Info)
        self.notify(types.WINDOW_SHOW_MESSAGE, types.ShowMessageParams(type=kind, message=f"Ampersat: {message}"))

    async def ask(self, question: str, *choices: str, severity: Severity = "info") -> str | None:
        """Shows a message with buttons, and returns the title of the one that the user chose, if any."""
        actions = list(map(types.MessageActionItem, choices))
        params = types.ShowMessageRequestParams(_MESSAGE_TYPES.get(severity, types.MessageType.Info), question, actions)
        answer = await self.request(types.WINDOW_SHOW_MESSAGE_REQUEST, params)
        return answer.get("title") if isinstance(answer, dict) else None

    async def show_file(self, path: Path, *, focus: bool = True, selection: types.Range | None = None) -> None:
        """Opens a file in the editor. If the editor cannot do that, shows the file's path in a message."""
        params = types.ShowDocumentParams(uri=path.as_uri(), take_focus=focus, selection=selection)
        shown = self.can_show_files and await self.request(types.WINDOW_SHOW_DOCUMENT, params)
        if not (isinstance(shown, dict) and shown.get("success")):
            self.show_message(f"open {path}")

    async def show_chat(self, path: Path) -> None:
        """Opens a new chat with the cursor at the end of its draft."""
        document = Document(path.as_uri(), await in_thread(path.read_text, "utf-8"), encoding=self.encoding)
        # Neovim shows no empty line after the last line end.
        end = len(document.text.removesuffix("\n") if self.is_neovim else document.text)
        await self.show_file(path, selection=document.range((end, end)))

    async def apply_edit(self, uri: str, version: int | None, edits: list[types.TextEdit], label: str) -> bool:
        """Asks the editor to edit a document, and returns whether it says that it did.

        Neovim says so even when it drops an edit for an outdated version.
        """
        return await self.apply_workspace_edit(self.workspace_edit(uri, version, edits), label)

    async def apply_workspace_edit(self, edit: types.WorkspaceEdit, label: str) -> bool:
        """Like `apply_edit`, for any number of files. Raises RefusedError if the editor takes no edits."""
        if not (self.is_extended or self.capability("workspace.apply_edit")):
            remedy = "save the chat, and use `ampersat send` or `ampersat apply` in a terminal"
            raise RefusedError(f"this editor does not announce that it takes edits (workspace.applyEdit); {remedy}")
        answer = await self.request(types.WORKSPACE_APPLY_EDIT, types.ApplyWorkspaceEditParams(edit, label))
        return isinstance(answer, dict) and bool(answer.get("applied"))

    def workspace_edit(self, uri: str, version: int | None, edits: list[types.TextEdit]) -> types.WorkspaceEdit:
        """Returns a WorkspaceEdit for one document, tied to `version` if the client supports that."""
        if not self.has_versioned_edits:
            return types.WorkspaceEdit(changes={uri: edits})
        # Neovim opens a file at version 0, and skips the check for that version.
        version = max(version, 1) if version is not None and self.is_neovim else version
        document = types.OptionalVersionedTextDocumentIdentifier(uri=uri, version=version)
        return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(text_document=document, edits=edits)])

    def refresh_annotations(self) -> None:
        """Asks the editor to request inlay hints, code lenses and semantic tokens again."""
        for capability, method in _REFRESHES.items():
            if self.capability(capability):
                self._protocol.send_request(method)

    @contextlib.contextmanager
    def progress(
        self, title: str, cancel: Callable[[], object] | None = None, first: Progress | None = None
    ) -> Iterator[ProgressCallback]:
        """Shows a progress bar while the `with` block runs, and yields the function that updates it.

        If `cancel` is given, the user can cancel the bar, which calls it. `first` is what the bar begins with.
        """
        if not self.capability("window.work_done_progress"):
            yield lambda _progress: None
            return
        self._bars.add(bar := ProgressBar(self._protocol, title, cancel))
        bar.show(first)
        try:
            yield lambda progress: bar.show(progress) if bar in self._bars else None
        finally:
            self._bars.remove(bar)
            bar.end()

    def cancel_progress(self, token: int | str) -> None:
        """Acts on the Cancel button of a progress bar."""
        for bar in list(self._bars):
            if bar.token == token and bar.cancel:
                bar.cancel()
