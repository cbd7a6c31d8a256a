"""The commands that preview the change in a reply's code block or diff, and apply what was previewed."""

import hashlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ampersat.chat.body import Fence
from ampersat.chat.file import Message
from ampersat.errors import RefusedError
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Fix, Span
from ampersat.prompt.plan import Plan

if TYPE_CHECKING:
    from ampersat.lsp.file_edits import Previewed


def register(server: Server) -> None:
    last_preview: dict[str, tuple[str, Previewed]] = {}

    def actions(chat: OpenChat, plan: Plan, span: Span) -> Iterator[Fix]:
        from ampersat.changes.proposals import proposal_in

        reply = plan.chat.message_at(span[0])
        if not reply or reply.role != "assistant":
            return
        for fence in reply.body.fences:
            start, end = reply.span(*fence.span)
            if start <= span[0] < end and proposal_in(reply.body, fence).is_for_a_file:
                key = _block_key(reply, fence)
                if previewed := preview_of(chat, key):
                    title = f"Apply the previewed change to {previewed.summary}"
                    yield Fix(title, command="ampersat.apply", arguments=(key,))
                yield Fix("Preview and apply this block", command="ampersat.preview", arguments=(key,))

    def preview_of(chat: OpenChat, key: str) -> "Previewed | None":
        return last_preview[chat.uri][1] if chat.uri in last_preview and last_preview[chat.uri][0] == key else None

    @server.chat_command("ampersat.preview")
    async def preview(chat: OpenChat, key: str) -> None:
        from ampersat.lsp import file_edits

        plan = await chat.plan()
        previewed = await file_edits.prepare(chat.project, plan, *_find_block(plan, key))
        last_preview[chat.uri] = key, previewed
        # While the question is open, the user may apply this block through its code action, or preview another.
        if await file_edits.show_and_ask(server, previewed) and preview_of(chat, key) is previewed:
            await apply(chat, key)

    @server.chat_command("ampersat.apply")
    async def apply(chat: OpenChat, key: str) -> None:
        from ampersat.lsp import file_edits

        if not (previewed := preview_of(chat, key)):
            raise RefusedError("this block has not been previewed; choose Preview and apply this block")
        del last_preview[chat.uri]
        await file_edits.apply(server, previewed)

    server.action_providers.append(actions)


def _block_key(reply: Message, fence: Fence) -> str:
    """Returns an id for a code block that stays valid while the user types elsewhere in the chat.

    It is a hash of the reply's id and its text up to the end of the block.
    """
    return hashlib.sha256(ascii((reply.id, reply.body.raw[: fence.span[1]])).encode()).hexdigest()[:16]


def _find_block(plan: Plan, key: str) -> tuple[Message, Fence]:
    """Returns the reply and the code block that have this key. Raises RefusedError if the block has changed."""
    for reply in reversed(plan.chat.messages):
        for fence in reply.body.fences if reply.role == "assistant" else ():
            if _block_key(reply, fence) == key:
                return reply, fence
    raise RefusedError("that block has changed; choose the action on it again")
