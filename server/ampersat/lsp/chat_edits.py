"""Edits a chat in the editor while the user may be typing in it."""

import asyncio
import time
from collections.abc import Callable

from lsprotocol import types

from ampersat.chat.edits import DisturbedError, Edit
from ampersat.conversation.view import ChatChange
from ampersat.lsp.client import Client
from ampersat.lsp.open_chat import OpenChat

_TYPING_PAUSE_SECONDS = 1
# A standard client never reports that its completion menu has closed. Typing or a command shows that it has, and
# otherwise it counts as open for this long.
_MENU_SECONDS = 30
# How long to wait for the `didChange` notification of an edit that the editor says it applied.
_SYNC_TIMEOUT_SECONDS = 3
_MAX_REFUSALS = 5
_POLL_SECONDS = 0.01


async def place(
    client: Client,
    chat: OpenChat,
    change: ChatChange,
    group: str,
    *,
    follow: bool = False,
    applied: Callable[[], None] = lambda: None,
) -> None:
    """Edits the chat until `change` asks for no more edits. Raises DisturbedError if it is closed or cannot be edited.

    Edits are sent one at a time and tied to the document's version. Each is computed from the latest text, so an edit
    that loses a race with a keystroke is computed again.

    An extended client makes one undo step of the edits in a `group`, and scrolls to them if `follow` is true. `applied`
    is called after each edit that such a client confirms.
    """
    async with chat.editing:
        await _place(client, chat, change, group, follow, applied)


async def _place(
    client: Client, chat: OpenChat, change: ChatChange, group: str, follow: bool, applied: Callable[[], None]
) -> None:
    document, refusals = chat.document, 0
    while True:
        while not client.is_extended and not chat.closed and _user_is_busy(chat):
            await asyncio.sleep(5 * _POLL_SECONDS)
        if chat.closed:
            raise DisturbedError("the chat was closed")
        edit = change(chat.chat)
        if edit is None:
            return
        before = document.text
        chat.expected_text = edit.applied_to(before)
        claimed = await _request_edit(client, chat, edit, group, follow)
        if claimed and client.is_extended:
            applied()
        deadline = time.monotonic() + (_SYNC_TIMEOUT_SECONDS if claimed else 10 * _POLL_SECONDS)
        while document.text is before and not chat.closed and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
        chat.expected_text = None
        # An extended client refuses edits for as long as its completion menu is open, so its refusals do not count.
        refusals = refusals + 1 if document.text is before and (claimed or not client.is_extended) else 0
        if refusals >= _MAX_REFUSALS:
            raise DisturbedError("the editor does not apply edits to this chat; check that it is not read-only")


def _user_is_busy(chat: OpenChat) -> bool:
    """Returns whether the user has just typed, or may have a completion menu open."""
    now = time.monotonic()
    menu_may_be_open = chat.menu_opened_at > 0 and now < chat.menu_opened_at + _MENU_SECONDS
    return now < chat.typed_at + _TYPING_PAUSE_SECONDS or menu_may_be_open


async def _request_edit(client: Client, chat: OpenChat, edit: Edit, group: str, follow: bool) -> bool:
    """Sends one edit to the editor, and returns whether the editor says that it applied it."""
    document = chat.document
    where = document.range((edit.start, edit.end))
    if not client.is_extended:
        return await client.apply_edit(chat.uri, document.version, [types.TextEdit(where, edit.text)], "Ampersat")
    params = {"uri": chat.uri, "version": document.version, "range": where, "text": edit.text, "group": group}
    answer = await client.request("ampersat/place", {**params, "follow": follow})
    return isinstance(answer, dict) and bool(answer.get("applied"))
