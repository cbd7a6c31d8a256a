"""The Server, which holds the open documents, registers handlers, and catches the errors that they raise."""

import asyncio
import inspect
import logging
import sys
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInternalError
from pygls.lsp.server import LanguageServer

from ampersat.app import App
from ampersat.conversation.reply import Reply
from ampersat.crashes import record_crash, report_crash
from ampersat.decoding import well_formed
from ampersat.errors import AmpersatError
from ampersat.lsp.client import Client
from ampersat.lsp.document import Document
from ampersat.lsp.index_progress import IndexProgressBar
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.protocol import ServerProtocol
from ampersat.lsp.saved_texts import SavedTexts
from ampersat.notice import Fix, Notice, Span
from ampersat.prompt.plan import Plan

T = TypeVar("T")
Handler = TypeVar("Handler", bound=Callable[..., Any])
log = logging.getLogger("ampersat")
_CLOSE_TIMEOUT_SECONDS = 3


def _check_arguments(command: str, handler: Callable[..., object], arguments: tuple[object, ...]) -> None:
    """Raises AmpersatError unless the arguments match the annotations of the handler's parameters after the chat."""
    signature = inspect.signature(handler)
    try:
        for name, value in list(signature.bind(None, *arguments).arguments.items())[1:]:
            msgspec.convert(value, signature.parameters[name].annotation)
    except (TypeError, ValueError) as error:
        raise AmpersatError(f"{command} was given the wrong arguments: {error}") from None


def _handle_unrequested_error(error: Exception, doing: str) -> None:
    """Handles an error in work that the user did not ask for, such as a request for inlay hints.

    An expected error is only logged, since the chat's diagnostics already explain it. A crash is reported.
    """
    if isinstance(error, AmpersatError):
        log.warning("%s", error)
    else:
        report_crash(error, doing)


class Server(LanguageServer):
    """The language server and the state that its handlers share.

    These are keyed by URI:

    - `documents` holds every open document, and `chats` holds those that are chats.
    - `interrupted_replies` holds each chat's last reply that could not be inserted, even after the chat is closed.

    `renamed_notices` holds the `send_notices` of each chat that is being renamed, by its new real path.

    `changing_files` is held while a change set is applied or undone. `unseen_edits` has the files that the editor has
    edited without reporting their text, each with its modification time then. `saved_texts` has what each open file's
    buffer last had in common with the disk.

    Modules add functions to these lists when they register. None of those functions may block.

    - `notice_providers` return diagnostics, and `action_providers` return code actions. They may be async.
    - `lens_providers` return code lenses, each with its offset.
    - `hover_providers` return the Markdown and the span of a hover at an offset, or None.
    - `on_plan` listeners get each published Plan of a chat. They may be async.
    - `on_reply` listeners get the id of each reply that is complete. They are async.
    - `on_close` listeners get each chat that is closed.
    """

    protocol: ServerProtocol

    def __init__(self, version: str) -> None:
        super().__init__("ampersat", version, protocol_cls=ServerProtocol)
        self.client = Client(self.protocol)
        self.app = App(lambda: IndexProgressBar(self.client))
        self.documents: dict[str, Document] = {}
        self.chats: dict[str, OpenChat] = {}
        self.interrupted_replies: dict[str, Reply] = {}
        self.renamed_notices: dict[Path, list[tuple[str | None, Notice]]] = {}
        self.changing_files = asyncio.Lock()
        self.unseen_edits: dict[Path, int] = {}
        self.saved_texts = SavedTexts(self.app.editor)
        self.notice_providers: list[Callable[[OpenChat, Plan], Iterable[Notice] | Awaitable[Iterable[Notice]]]] = []
        self.action_providers: list[Callable[[OpenChat, Plan, Span], Iterable[Fix] | Awaitable[Iterable[Fix]]]] = []
        self.lens_providers: list[Callable[[OpenChat, Plan], Iterable[tuple[int, Fix]]]] = []
        self.hover_providers: list[Callable[[OpenChat, Plan, int], tuple[str, Span] | None]] = []
        self.on_plan: list[Callable[[OpenChat, Plan], object]] = []
        self.on_reply: list[Callable[[OpenChat, str], Coroutine[Any, Any, None]]] = []
        self.on_close: list[Callable[[OpenChat], object]] = []
        self._commands: dict[str, Callable[..., None]] = {}
        self._tasks: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T], requested: str | None = None) -> "asyncio.Task[T]":
        """Starts a background task. The server holds on to it, reports it if it fails, and cancels it on closing.

        `requested` is given for work that the user asked for, and says what it is, as in "sending".
        """

        def done(task: "asyncio.Task[T]") -> None:
            self._tasks.discard(task)
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self.report_error(error, requested or "working in the background", every_time=bool(requested))

        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(done)
        return task

    def report_error(self, error: Exception, doing: str, *, every_time: bool = False) -> None:
        """Shows the user an error. `doing` is as for `report_crash`, which shows each crash only once.

        A command passes `every_time`, or the user's second try would seem to do nothing.
        """
        if isinstance(error, AmpersatError):
            self.client.show_message(str(error), "error")
        elif every_time:
            log.error("crashed while %s", doing, exc_info=error)
            self.client.show_message(record_crash(error, doing), "error")
        else:
            report_crash(error, doing)

    def report_server_error(self, error: Exception, source: object) -> None:
        """Reports an exception that pygls caught in a handler.

        pygls wraps some of them in a JsonRpcInternalError. It calls this from its `except` block, so the original is
        still the current exception.
        """
        cause = sys.exception() if isinstance(error, JsonRpcInternalError) else error
        if isinstance(cause, Exception) and not isinstance(cause, JsonRpcException):
            self.report_error(cause, "handling a message from the editor")
        else:
            log.error("%s", error)

    def chat_request(self, method: str, options: object = None) -> Callable[[Handler], Handler]:
        """Returns a decorator that registers `async handler(chat: OpenChat, params)` for an LSP request.

        The answer is null if the document is not a chat, or if the handler fails.
        """

        def register(handler: Handler) -> Handler:
            async def handle(params: Any) -> Any:
                chat = self.chats.get(params.text_document.uri)
                try:
                    return await handler(chat, params) if chat else None
                except Exception as error:
                    _handle_unrequested_error(error, f"answering {method}")
                    return None

            self.feature(method, options)(handle)
            return handler

        return register

    def chat_command(self, name: str) -> Callable[[Handler], Handler]:
        """Returns a decorator that registers `handler(chat: OpenChat, *arguments)` as a command.

        The client passes the chat's URI as the first argument. An async handler runs in the background, so the client
        gets its answer at once.
        """

        def open_chat(uri: str | None) -> OpenChat:
            if not (chat := self.chats.get(uri or "")):
                raise AmpersatError(f"{name} needs an open chat: a file named *.chat.md")
            return chat

        return self._command(name, open_chat)

    def file_command(self, name: str) -> Callable[[Handler], Handler]:
        """Like `chat_command`, for a `handler(uri: str, *arguments)` that takes any document's URI, or none."""
        return self._command(name, lambda uri: uri or "")

    def _command(self, name: str, subject_of: Callable[[str | None], object]) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            def handle(*arguments: Any) -> None:
                uri = arguments[0] if arguments and isinstance(arguments[0], str) else None
                try:
                    subject = subject_of(uri)
                    _check_arguments(name, handler, arguments[1:])
                    if chat := self.chats.get(uri or ""):
                        chat.menu_opened_at = 0
                    if inspect.iscoroutine(work := handler(subject, *arguments[1:])):
                        self.spawn(work, f"running {name}")
                except Exception as error:
                    self.report_error(error, f"running {name}", every_time=True)

            self._commands[name] = handle
            self.command(name)(handle)
            return handler

        return register

    def run_command(self, uri: str, fix: Fix) -> None:
        """Runs a fix's command, as if the client had asked for it."""
        self._commands[fix.command or ""](uri, *fix.arguments)

    def as_command(self, chat: OpenChat, fix: Fix) -> types.Command:
        """Returns the LSP command that runs a fix on this chat."""
        return types.Command(
            title=well_formed(fix.title), command=fix.command or "", arguments=[chat.uri, *fix.arguments]
        )

    async def collect(
        self, providers: Iterable[Callable[..., Iterable[T] | Awaitable[Iterable[T]]]], *arguments: Any
    ) -> list[T]:
        """Calls each provider and joins their results in order. A provider that fails is skipped."""
        results: list[T] = []
        for provider in providers:
            try:
                provided = provider(*arguments)
                results += await provided if isinstance(provided, Awaitable) else provided
            except Exception as error:
                _handle_unrequested_error(error, "listing diagnostics, code actions or lenses")
        return results

    async def publish(self, chat: OpenChat) -> None:
        """Brings the chat's Plan up to date and passes it to the `on_plan` listeners, which update the editor."""
        plan = await chat.plan()
        for listener in self.on_plan if not chat.closed else ():
            if inspect.iscoroutine(work := listener(chat, plan)):
                self.spawn(work)

    async def close(self) -> None:
        """Stops all work and closes the App. Replies that are streaming get a moment to be recorded."""
        for chat in self.chats.values():
            chat.close()
        if sending := [chat.sending for chat in self.chats.values() if chat.sending]:
            await asyncio.wait(sending, timeout=_CLOSE_TIMEOUT_SECONDS)
        for task in self._tasks:
            task.cancel()
        await asyncio.wait([asyncio.ensure_future(self.app.close())], timeout=_CLOSE_TIMEOUT_SECONDS)
