"""The code actions on a reply's code block or diff: preview it, then apply what was previewed."""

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
    latest: dict[str, tuple[str, Previewed]] = {}

    def actions(chat: OpenChat, plan: Plan, span: Span) -> Iterator[Fix]:
        from ampersat.changes.proposals import proposal_in

        reply = plan.chat.message_at(span[0])
        if not reply or reply.role != "assistant":
            return
        for fence in reply.body.fences:
            start, end = reply.span(*fence.span)
            if start <= span[0] < end and proposal_in(reply.body, fence).is_for_a_file:
                key = _key(reply, fence)
                if previewed := previewed_as(chat, key):
                    title = f"Apply the previewed change to {previewed.summary}"
                    yield Fix(title, command="ampersat.apply", arguments=(key,))
                yield Fix("Preview and apply this block", command="ampersat.preview", arguments=(key,))

    def previewed_as(chat: OpenChat, key: str) -> "Previewed | None":
        return latest[chat.uri][1] if chat.uri in latest and latest[chat.uri][0] == key else None

    @server.chat_command("ampersat.preview")
    async def preview(chat: OpenChat, key: str) -> None:
        from ampersat.lsp import file_edits

        plan = await chat.plan()
        previewed = await file_edits.prepare(chat.project, plan, *_block(plan, key))
        latest[chat.uri] = key, previewed
        # The question may stay open for long, while the user applies this block by its action or previews another.
        if await file_edits.show_and_ask(server, previewed) and previewed_as(chat, key) is previewed:
            await apply(chat, key)

    @server.chat_command("ampersat.apply")
    async def apply(chat: OpenChat, key: str) -> None:
        from ampersat.lsp import file_edits

        if not (previewed := previewed_as(chat, key)):
            raise RefusedError("this block has not been previewed; choose Preview and apply this block")
        del latest[chat.uri]
        await file_edits.apply(server, previewed)

    server.actions.append(actions)


def _key(reply: Message, fence: Fence) -> str:
    """It names a block by its reply's text up to there, so typing elsewhere in the chat does not move it."""
    return hashlib.sha256(ascii((reply.id, reply.body.raw[: fence.span[1]])).encode()).hexdigest()[:16]


def _block(plan: Plan, key: str) -> tuple[Message, Fence]:
    for reply in reversed(plan.chat.messages):
        for fence in reply.body.fences if reply.role == "assistant" else ():
            if _key(reply, fence) == key:
                return reply, fence
    raise RefusedError("that block has changed; choose the action on it again")
