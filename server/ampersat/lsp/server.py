"""The server that features plug into, and the one boundary at which their errors are caught."""

import asyncio
import inspect
import logging
import sys
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any, TypeVar

import msgspec
from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInternalError
from pygls.lsp.server import LanguageServer

from ampersat.app import App
from ampersat.conversation.reply import Reply
from ampersat.crashes import report_crash
from ampersat.errors import AmpersatError
from ampersat.lsp.client import Client
from ampersat.lsp.document import Document
from ampersat.lsp.index_progress import IndexProgress
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.protocol import Protocol
from ampersat.notice import Fix, Notice, Span
from ampersat.prompt.plan import Plan

T = TypeVar("T")
Handler = TypeVar("Handler", bound=Callable[..., Any])
log = logging.getLogger("ampersat")
_CLOSING_SECONDS = 3


def _check_arguments(command: str, handler: Callable[..., object], arguments: tuple[object, ...]) -> None:
    """Against the handler's annotations, after the chat."""
    signature = inspect.signature(handler)
    try:
        for name, value in list(signature.bind(None, *arguments).arguments.items())[1:]:
            msgspec.convert(value, signature.parameters[name].annotation)
    except (TypeError, ValueError) as error:
        raise AmpersatError(f"{command} was given the wrong arguments: {error}") from None


def _note_failure(error: Exception, doing: str) -> None:
    """Handles a failure in work that the editor starts by itself. The chat's diagnostics explain an expected one."""
    if isinstance(error, AmpersatError):
        log.warning("%s", error)
    else:
        report_crash(error, doing)


class Server(LanguageServer):
    """`documents` holds every open document and `chats` the chats among them, by URI. `interrupted` holds
    each chat's last reply that could not be placed, and outlives the buffer.

    Features add to the lists. Their functions may be plain or async, and must not block.
    """

    protocol: Protocol

    def __init__(self, version: str) -> None:
        super().__init__("ampersat", version, protocol_cls=Protocol)
        self.client = Client(self.protocol)
        self.app = App(lambda: IndexProgress(self.client))
        self.documents: dict[str, Document] = {}
        self.chats: dict[str, OpenChat] = {}
        self.interrupted: dict[str, Reply] = {}
        self.notices: list[Callable[[OpenChat, Plan], Iterable[Notice] | Awaitable[Iterable[Notice]]]] = []
        self.actions: list[Callable[[OpenChat, Plan, Span], Iterable[Fix] | Awaitable[Iterable[Fix]]]] = []
        self.hovers: list[Callable[[OpenChat, Plan, int], tuple[str, Span] | None]] = []
        self.on_plan: list[Callable[[OpenChat, Plan], object]] = []
        self.on_close: list[Callable[[OpenChat], object]] = []
        self._tasks: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        """A task that is kept alive, reported if it fails, and ended with the server."""

        def done(task: "asyncio.Task[T]") -> None:
            self._tasks.discard(task)
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self.report(error, "working in the background")

        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(done)
        return task

    def report(self, error: Exception, doing: str) -> None:
        """Tells the user of an error that ended something they asked for."""
        if isinstance(error, AmpersatError):
            self.client.say(str(error), "error")
        else:
            report_crash(error, doing)

    def report_server_error(self, error: Exception, source: object) -> None:
        """pygls calls this while it handles an exception. It wraps some crashes in a JsonRpcInternalError."""
        cause = sys.exception() if isinstance(error, JsonRpcInternalError) else error
        if isinstance(cause, Exception) and not isinstance(cause, JsonRpcException):
            self.report(cause, "handling a message from the editor")
        else:
            log.error("%s", error)

    def chat_request(self, method: str, options: object = None) -> Callable[[Handler], Handler]:
        """Registers `async handler(chat: OpenChat, params)`. Other documents, and failures, get null."""

        def register(handler: Handler) -> Handler:
            async def handle(params: Any) -> Any:
                chat = self.chats.get(params.text_document.uri)
                try:
                    return await handler(chat, params) if chat else None
                except Exception as error:
                    _note_failure(error, f"answering {method}")
                    return None

            self.feature(method, options)(handle)
            return handler

        return register

    def chat_command(self, name: str) -> Callable[[Handler], Handler]:
        """Registers `handler(chat: OpenChat, *arguments)`, plain or async. It is answered at once."""

        def register(handler: Handler) -> Handler:
            def handle(*arguments: Any) -> None:
                chat = self.chats.get(arguments[0]) if arguments and isinstance(arguments[0], str) else None
                try:
                    if not chat:
                        raise AmpersatError(f"{name} needs an open chat: a file named *.chat.md")
                    _check_arguments(name, handler, arguments[1:])
                    chat.menu_at = 0
                    if inspect.iscoroutine(work := handler(chat, *arguments[1:])):
                        self.spawn(work)
                except Exception as error:
                    self.report(error, f"running {name}")

            self.command(name)(handle)
            return handler

        return register

    def as_command(self, chat: OpenChat, fix: Fix) -> types.Command:
        return types.Command(title=fix.title, command=fix.command or "", arguments=[chat.uri, *fix.arguments])

    async def collect(
        self, providers: Iterable[Callable[..., Iterable[T] | Awaitable[Iterable[T]]]], *arguments: Any
    ) -> list[T]:
        """What the providers give. One that fails does not cost the others theirs."""
        results: list[T] = []
        for provider in providers:
            try:
                given = provider(*arguments)
                results += await given if isinstance(given, Awaitable) else given
            except Exception as error:
                _note_failure(error, "listing diagnostics or code actions")
        return results

    async def publish(self, chat: OpenChat) -> None:
        plan = await chat.plan()
        for listener in self.on_plan if not chat.closed else ():
            if inspect.iscoroutine(work := listener(chat, plan)):
                self.spawn(work)

    async def close(self) -> None:
        """Replies that are under way get a moment to be recorded."""
        for chat in self.chats.values():
            chat.close()
        if sending := [chat.sending for chat in self.chats.values() if chat.sending]:
            await asyncio.wait(sending, timeout=_CLOSING_SECONDS)
        for task in self._tasks:
            task.cancel()
        await asyncio.wait([asyncio.ensure_future(self.app.close())], timeout=_CLOSING_SECONDS)
