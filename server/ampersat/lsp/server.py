"""The server that features plug into, and the one boundary at which their errors are caught."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any, TypeVar

import msgspec
from lsprotocol import types
from pygls.lsp.server import LanguageServer

from ampersat.app import Projects
from ampersat.conversation.reply import Reply
from ampersat.errors import AmpersatError
from ampersat.lsp.client import Client
from ampersat.lsp.document import Document
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.protocol import Protocol
from ampersat.notice import Fix, Notice, Span
from ampersat.processes.threads import in_thread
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


class Server(LanguageServer):
    """`documents` holds every open document and `chats` the chats among them, by URI. `interrupted` holds
    each chat's last reply that could not be placed, and outlives the buffer.

    Features add to the lists. Their functions may be plain or async, and must not block.
    """

    protocol: Protocol

    def __init__(self, version: str) -> None:
        super().__init__("ampersat", version, protocol_cls=Protocol)
        self.client = Client(self.protocol)
        self.projects = Projects()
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
                self.report(error)

        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(done)
        return task

    def report(self, error: Exception) -> None:
        if isinstance(error, AmpersatError):
            self.client.say(str(error), "error")
        else:
            log.error("a fault in Ampersat", exc_info=error)
            self.client.say(
                f"a fault in Ampersat ({type(error).__name__}); please report it with the server's log", "error"
            )

    def report_server_error(self, error: Exception, source: object) -> None:
        log.error("%s", error)

    def chat_request(self, method: str, options: object = None) -> Callable[[Handler], Handler]:
        """Registers `async handler(chat: OpenChat, params)`. Other documents, and failures, get null."""

        def register(handler: Handler) -> Handler:
            async def handle(params: Any) -> Any:
                chat = self.chats.get(params.text_document.uri)
                try:
                    return await handler(chat, params) if chat else None
                except Exception:
                    log.exception("%s failed", method)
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
                    self.report(error)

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
            except Exception:
                log.exception("a feature failed")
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
        from ampersat.backends import request as formats

        closing = [formats.close(), *(in_thread(project.indexes.close) for project in self.projects.all())]
        await asyncio.wait(map(asyncio.ensure_future, closing), timeout=_CLOSING_SECONDS)
