"""An editor for tests: pytest-lsp's client on a real server's stdio, with a text that edits apply to."""

import asyncio
import contextlib
import os
import re
import time

from lsprotocol import types
from pytest_lsp import ClientServerConfig, make_test_lsp_client

from ampersat.lsp.client import path_of
from tests.support.sandbox import AMPERSAT

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_QUESTIONS = ("ampersat/review", "ampersat/commitMessage", "ampersat/pick", "ampersat/input")


async def soon(probe, seconds=60):
    """The first true result of `probe`, which may be async."""
    give_up = time.monotonic() + seconds
    while True:
        result = probe()
        result = await result if asyncio.iscoroutine(result) else result
        if result:
            return result
        assert time.monotonic() < give_up, f"still {result!r} after {seconds} s"
        await asyncio.sleep(0.03)


class Buffer:
    """A document that is open in the editor. Methods take a needle: the offset just inside its first occurrence."""

    def __init__(self, editor, uri, text):
        self.editor, self.client, self.uri, self.text, self.version = editor, editor.client, uri, text, 1
        self.id = types.TextDocumentIdentifier(uri)

    def position(self, offset):
        codec, width = _CODECS[self.editor.encoding]
        *above, line = re.split(r"\r\n|\r|\n", self.text[:offset])
        return types.Position(len(above), len(line.encode(codec, "surrogatepass")) // width)

    def offset(self, position):
        codec, width = _CODECS[self.editor.encoding]
        pieces = re.split(r"(\r\n|\r|\n)", self.text)
        line = pieces[2 * position.line].encode(codec, "surrogatepass")[: position.character * width]
        return len("".join(pieces[: 2 * position.line])) + len(line.decode(codec, "surrogatepass"))

    def under(self, range_):
        return self.text[self.offset(range_.start) : self.offset(range_.end)]

    def at(self, needle):
        return self.position(len(self.text) if needle is None else self.text.index(needle) + 1)

    def replace(self, start, end, new):
        change = types.TextDocumentContentChangePartial(types.Range(self.position(start), self.position(end)), new)
        self.text, self.version = self.text[:start] + new + self.text[end:], self.version + 1
        document = types.VersionedTextDocumentIdentifier(version=self.version, uri=self.uri)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    def type(self, new):
        self.replace(len(self.text), len(self.text), new)

    def swap(self, old, new):
        self.replace(self.text.index(old), self.text.index(old) + len(old), new)

    def save(self):
        path_of(self.uri).write_bytes(self.text.encode())
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(self.id))

    def close(self):
        del self.editor.buffers[self.uri]
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self.id))

    async def command(self, name, *arguments):
        params = types.ExecuteCommandParams(f"ampersat.{name}", [self.uri, *arguments])
        await self.client.workspace_execute_command_async(params)

    async def send(self):
        """Sends the draft, and waits until that is over."""
        await self.command("send")
        await self.idle()

    async def idle(self):
        async def can_send():
            return "Send" in await self.lenses()

        await soon(can_send)

    async def hover(self, needle):
        found = await self.client.text_document_hover_async(types.HoverParams(self.id, self.at(needle)))
        return found.contents.value if found else ""

    async def complete(self):
        """The popup at the end of the text, in order."""
        found = await self.client.text_document_completion_async(types.CompletionParams(self.id, self.at(None)))
        return sorted(found.items if found else [], key=lambda item: item.sort_text)

    async def hints(self):
        """Each hint's offset and label."""
        everything = types.Range(self.position(0), self.at(None))
        found = await self.client.text_document_inlay_hint_async(types.InlayHintParams(self.id, everything))
        return [(self.offset(hint.position), hint.label) for hint in found]

    async def lenses(self):
        found = await self.client.text_document_code_lens_async(types.CodeLensParams(self.id))
        return [lens.command.title for lens in found]

    async def click(self, title):
        """Runs the first lens whose title starts so, once there is one, and returns its command."""

        async def shown():
            found = await self.client.text_document_code_lens_async(types.CodeLensParams(self.id))
            return [lens.command for lens in found if lens.command.title.startswith(title)]

        command = (await soon(shown))[0]
        await self.command(command.command.removeprefix("ampersat."), *command.arguments[1:])
        return command

    async def actions(self, needle=None):
        """The code actions there, by title."""
        where = types.Range(self.at(needle), self.at(needle))
        params = types.CodeActionParams(self.id, where, types.CodeActionContext([]))
        return {action.title: action for action in await self.client.text_document_code_action_async(params)}

    async def act(self, title, needle=None):
        """Takes the code action whose title starts so, once it is offered."""

        async def offered():
            return [action for name, action in (await self.actions(needle)).items() if name.startswith(title)]

        action = (await soon(offered))[0]
        if action.edit:
            assert self.editor.apply(action.edit)
        if action.command:
            params = types.ExecuteCommandParams(action.command.command, action.command.arguments)
            await self.client.workspace_execute_command_async(params)

    def diagnostics(self, code=None):
        return [found for found in self.client.diagnostics.get(self.uri, []) if code in (None, found.code)]

    async def diagnostic(self, code):
        return (await soon(lambda: self.diagnostics(code)))[0]


class Editor:
    """A plain client, or `ours`. `before_edit` is called when an edit of the server's arrives, to race it.

    `questions` holds the reviews and the messages with buttons, which stay open until a test answers them.
    """

    def __init__(self, root, encoding, ours):
        self.root, self.encoding, self.ours = root, encoding, ours
        self.buffers, self.heard, self.commands = {}, [], []
        self.questions, self.file_edits = asyncio.Queue(), []
        self.before_edit = lambda: None
        self.client = None

    def make_client(self):
        client = self.client = make_test_lsp_client()
        # lsprotocol takes any code action that has a command for a bare command.
        converter = client.protocol._converter
        converter.register_structure_hook(
            types.Command | types.CodeAction, lambda found, _: converter.structure(found, types.CodeAction)
        )
        for method in (types.WORKSPACE_APPLY_EDIT, "ampersat/place"):
            client.protocol.fm.features.pop(method, None)

        @client.feature(types.WORKSPACE_APPLY_EDIT)
        def apply_edit(params):
            self.before_edit()
            return types.ApplyWorkspaceEditResult(self.apply(params.edit))

        @client.feature("ampersat/place")
        def place(params):
            self.before_edit()
            buffer = self.buffers.get(params.uri)
            if fresh := buffer is not None and buffer.version == params.version:
                buffer.replace(buffer.offset(params.range.start), buffer.offset(params.range.end), params.text)
            return {"applied": fresh}

        def asker():
            async def ask(params):
                self.questions.put_nowait((params, answer := asyncio.get_running_loop().create_future()))
                return await answer

            return ask

        for method in (types.WINDOW_SHOW_MESSAGE_REQUEST, *_QUESTIONS):
            client.protocol.fm.features.pop(method, None)
            client.feature(method)(asker())

        @client.feature("ampersat/changed")
        def changed(params):
            self.heard.append(("ampersat/changed", params))
            for uri in params.clean:
                self.buffers[uri].save()

        for method in ("ampersat/status", "ampersat/pile", "ampersat/clipboard", "ampersat/storeKey"):
            client.feature(method)(lambda params, method=method: self.heard.append((method, params)))
        return client

    async def question(self):
        """The params of the next question, and the function that answers it."""
        params, answer = await asyncio.wait_for(self.questions.get(), 60)
        return params, answer.set_result

    async def pick(self, label):
        """Chooses from the next list, and returns all its labels."""
        params, answer = await self.question()
        labels = [item.label for item in params.items]
        answer({"index": labels.index(label)})
        return labels

    async def enter(self, text):
        """Types into the next input box, and returns its params."""
        params, answer = await self.question()
        answer({"text": text})
        return params

    def apply(self, edit):
        """Applies all of an edit or none. As in real editors, a file is opened to be edited, and is not saved."""
        for document in (step.text_document for step in edit.document_changes if hasattr(step, "edits")):
            buffer = self.buffers.get(document.uri)
            if document.version not in (None, buffer and buffer.version):
                return False
        if not all(
            getattr(step, "text_document", None) and step.text_document.uri.endswith(".chat.md")
            for step in edit.document_changes
        ):
            self.file_edits.append(edit)
        for step in edit.document_changes:
            if isinstance(step, types.TextDocumentEdit):
                buffer = self.buffers.get(step.text_document.uri) or self.load(step.text_document.uri)
                spans = [(buffer.offset(e.range.start), buffer.offset(e.range.end), e.new_text) for e in step.edits]
                for span in sorted(spans, reverse=True):
                    buffer.replace(*span)
            elif isinstance(step, types.CreateFile):
                path_of(step.uri).parent.mkdir(parents=True, exist_ok=True)
                path_of(step.uri).touch(exist_ok=False)
            elif isinstance(step, types.DeleteFile):
                path_of(step.uri).unlink()
            else:
                old = self.buffers.get(step.old_uri) or self.load(step.old_uri)
                os.renames(path_of(step.old_uri), path_of(step.new_uri))
                old.close()
                self.open(old.text, step.new_uri)
        return True

    def load(self, uri):
        """Opens a file as it is on disk."""
        return self.open(path_of(uri).read_bytes().decode(), uri)

    def open(self, text="", name="a.chat.md", language="markdown"):
        uri = name if ":" in name else (self.root / name).as_uri()
        self.buffers[uri] = Buffer(self, uri, text)
        item = types.TextDocumentItem(uri, language, 1, text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return self.buffers[uri]

    def notify(self, method, **params):
        self.client.protocol.notify(method, params)

    async def request(self, method, **params):
        return await self.client.protocol.send_request_async(method, params)

    def says(self, words):
        """Waits for a message that has these words, and returns it."""
        return soon(lambda: next((message for message in self.messages if words in message), None))

    @property
    def messages(self):
        return [shown.message for shown in self.client.messages]


@contextlib.asynccontextmanager
async def running_editor(
    root, *, folders=None, encoding="utf-16", ours=False, options=None, review=False, asks=False, dialogs=False
):
    """With `review`, it is one of our clients and has resource operations. With `asks`, it shows questions.

    With `dialogs`, it is one of our clients, and also shows lists and input boxes.
    """
    editor = Editor(root, encoding, ours)
    client = await ClientServerConfig([AMPERSAT, "serve"], client_factory=editor.make_client).start()
    capabilities = types.ClientCapabilities(
        general=types.GeneralClientCapabilities(position_encodings=[encoding]),
        window=types.WindowClientCapabilities(True, show_document=types.ShowDocumentClientCapabilities(True)),
        workspace=types.WorkspaceClientCapabilities(True, types.WorkspaceEditClientCapabilities(True)),
        text_document=types.TextDocumentClientCapabilities(
            hover=types.HoverClientCapabilities(content_format=[types.MarkupKind.Markdown]),
            code_action=types.CodeActionClientCapabilities(
                code_action_literal_support=types.ClientCodeActionLiteralOptions(types.ClientCodeActionKindOptions([]))
            ),
        ),
        experimental={"ampersat": {"version": 1}} if ours else None,
    )
    if review:
        capabilities.experimental = {"ampersat": {"version": 1, "review": True}}
        capabilities.workspace.workspace_edit.resource_operations = list(types.ResourceOperationKind)
    if dialogs:
        capabilities.experimental = {"ampersat": {"version": 1, "dialogs": True}}
    if asks or dialogs:
        capabilities.window.show_message = types.ShowMessageRequestClientCapabilities()
    listed = [types.WorkspaceFolder(folder.as_uri(), folder.name) for folder in folders or [root]]
    try:
        params = types.InitializeParams(capabilities, workspace_folders=listed, initialization_options=options)
        editor.commands = (await client.initialize_session(params)).capabilities.execute_command_provider.commands
        try:
            yield editor
        finally:
            await client.shutdown_session()
    finally:
        await client.stop()
