"""Changing a buffer while the user may be typing in it."""

import asyncio
import time
from collections.abc import Callable

from lsprotocol import types

from ampersat.chat.edits import DisturbedError, Edit
from ampersat.conversation.view import ChatChange
from ampersat.lsp.client import Client
from ampersat.lsp.open_chat import OpenChat

_HOLD_SECONDS = 1
# A plain client never says that its menu has closed, so without any other sign it is given this long.
_MENU_SECONDS = 30
_ECHO_SECONDS = 3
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
    """Makes versioned edits, one at a time, until the synced text shows that `change` needs no more.

    `applied` is called after each edit that one of our own clients has confirmed.
    """
    document, refusals = chat.document, 0
    while True:
        while not client.is_ours and not chat.closed and _is_busy(chat):
            await asyncio.sleep(5 * _POLL_SECONDS)
        if chat.closed:
            raise DisturbedError("the chat was closed")
        edit = change(chat.chat)
        if edit is None:
            return
        before = document.text
        chat.expected = edit.applied_to(before)
        claimed = await _ask(client, chat, edit, group, follow)
        if claimed and client.is_ours:
            applied()
        give_up = time.monotonic() + (_ECHO_SECONDS if claimed else 10 * _POLL_SECONDS)
        while document.text is before and not chat.closed and time.monotonic() < give_up:
            await asyncio.sleep(_POLL_SECONDS)
        chat.expected = None
        # Our own clients refuse for as long as their menu is open.
        refusals = refusals + 1 if document.text is before and (claimed or not client.is_ours) else 0
        if refusals >= _MAX_REFUSALS:
            raise DisturbedError("the editor does not apply edits to this chat; check that it is not read-only")


def _is_busy(chat: OpenChat) -> bool:
    now = time.monotonic()
    return now < chat.typed_at + _HOLD_SECONDS or (chat.menu_at > 0 and now < chat.menu_at + _MENU_SECONDS)


async def _ask(client: Client, chat: OpenChat, edit: Edit, group: str, follow: bool) -> bool:
    document = chat.document
    where = document.range((edit.start, edit.end))
    if not client.is_ours:
        return await client.edit(chat.uri, document.version, [types.TextEdit(where, edit.text)], "Ampersat")
    params = {"uri": chat.uri, "version": document.version, "range": where, "text": edit.text, "group": group}
    answer = await client.request("ampersat/place", {**params, "follow": follow})
    return isinstance(answer, dict) and bool(answer.get("applied"))
