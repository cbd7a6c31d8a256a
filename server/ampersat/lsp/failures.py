"""Tells the user that a send has failed: a diagnostic with the whole message, and a short one with buttons."""

from collections.abc import Iterator

from ampersat.errors import AmpersatError, ApiKeyError, CompactionError, ModelError
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Fix, Notice
from ampersat.wording import shortened

CHOOSE_MODEL = Fix("Choose Model", command="ampersat.chooseModel")
COMPACT_FAST = Fix("Compact without a model", command="ampersat.compact", arguments=("fast",))
# About as much as VS Code shows of a message that has buttons.
_SHORT_LENGTH = 240


def report_failure(server: Server, chat: OpenChat, error: AmpersatError, reply_id: str | None) -> None:
    """Reports `error`. `reply_id` is that of the reply which it cut off, if there is one."""
    client = server.client
    fixes, message = tuple(_fixes(server, chat, error, reply_id)), str(error)
    if isinstance(error, ApiKeyError) and client.has_dialogs and client.is_neovim:
        message = f"{error.cause}; use the code action Set API Key"
    chat.send_notices.append((reply_id, Notice("send-failed", str(error), "error", fixes=fixes)))
    # Neovim's question would take the keys that the user is typing into the next draft.
    if not fixes or chat.closed or client.is_neovim or not client.capability("window.show_message"):
        client.show_message(message, "warning" if chat.closed else "error")
        return
    if isinstance(error, ApiKeyError) and client.has_dialogs:
        message = shortened(error.cause, _SHORT_LENGTH)
    server.spawn(_offer(server, chat, message, fixes))


def _fixes(server: Server, chat: OpenChat, error: AmpersatError, reply_id: str | None) -> Iterator[Fix]:
    reply = chat.chat.with_id(reply_id) if reply_id else None
    turn = chat.chat.turn_at(reply.start) if reply else None
    if isinstance(error, CompactionError):
        yield COMPACT_FAST
    elif isinstance(error, ApiKeyError) and server.client.has_dialogs:
        yield Fix("Set API Key", command="ampersat.askKey", arguments=(error.provider,))
    elif isinstance(error, ModelError) and turn:
        yield Fix("Continue", command="ampersat.continue", arguments=(turn.number,))
    if isinstance(error, ModelError) and not turn and server.client.has_dialogs:
        yield CHOOSE_MODEL


async def _offer(server: Server, chat: OpenChat, message: str, fixes: tuple[Fix, ...]) -> None:
    chosen = await server.client.ask(f"Ampersat: {message}", *(fix.title for fix in fixes), severity="error")
    if fix := next((fix for fix in fixes if fix.title == chosen), None):
        server.run_command(chat.uri, fix)
