"""The commands that review, apply, copy and undo a reply's changes: its blocks, or what its agent did."""

from collections.abc import Iterator

from ampersat.chat.file import Message
from ampersat.errors import RefusedError
from ampersat.lsp.client import path_of
from ampersat.lsp.clipboard import copy_text
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Fix, Span
from ampersat.processes.threads import in_thread
from ampersat.prompt.plan import Plan


def register(server: Server) -> None:
    @server.chat_command("ampersat.preview")
    async def preview(chat: OpenChat, key: str) -> None:
        from ampersat.lsp.changes import flow, proposed

        plan = await chat.plan()
        await flow.review_blocks(server, chat, plan, proposed.with_key(plan, key))

    @server.chat_command("ampersat.applyAll")
    async def apply_all(chat: OpenChat, key: str | None = None) -> None:
        from ampersat.lsp.changes import flow, proposed

        plan = await chat.plan()
        if key is None and await _review_agents(server, chat, _last_reply(plan)):
            return
        blocks = proposed.last(chat, plan) if key is None else proposed.with_key(plan, key)
        await flow.review_blocks(server, chat, plan, blocks)

    @server.chat_command("ampersat.applyAt")
    async def apply_at(chat: OpenChat, line: int) -> None:
        from ampersat.lsp.changes import flow, proposed

        plan = await chat.plan()
        start, end = chat.document.line_span(max(line, 0))
        message = plan.chat.message_at(start)
        whole = proposed.proposed_in(plan.chat, message)
        block = whole and (whole.block_at(start) or whole.block_at(end))
        reply = message if message and message.role == "assistant" else _last_reply(plan)
        if block or not await _review_agents(server, chat, reply):
            await flow.review_blocks(server, chat, plan, block or whole or proposed.last(chat, plan))

    @server.chat_command("ampersat.review")
    async def review(chat: OpenChat, reply_id: str) -> None:
        if not await _review_agents(server, chat, chat.chat.with_id(reply_id)):
            raise RefusedError("no change by that reply's agent is left to review; it was undone, or is too old")

    @server.chat_command("ampersat.apply")
    async def apply(chat: OpenChat, key: str) -> None:
        from ampersat.lsp.changes import flow

        if not (previewed := flow.previews(chat).get(key)):
            raise RefusedError("this change has not been previewed, or is applied already; preview it again")
        await flow.apply_previewed(server, chat, previewed, previewed.review.changes)

    @server.chat_command("ampersat.copyBlock")
    async def copy_block(chat: OpenChat, key: str) -> None:
        from ampersat.lsp.changes import proposed

        code = "".join(block.code for block in proposed.with_key(await chat.plan(), key).blocks)
        await copy_text(server.client, chat, await in_thread(chat.project.workspace.gate.release, code), "block")

    @server.file_command("ampersat.undo")
    async def undo(uri: str, entry_id: str | None = None) -> None:
        from ampersat.lsp.agents import changes
        from ampersat.lsp.changes import flow

        chat = server.chats.get(uri)
        project = chat.project if chat else server.app.project_of(path_of(uri))
        if entry := await in_thread(changes.entry_to_undo, project, entry_id):
            await changes.undo(server, project, entry)
        else:
            await flow.undo(server, project, entry_id, uri if chat else None)

    server.action_providers.append(_actions)


async def _review_agents(server: Server, chat: OpenChat, reply: Message | None) -> bool:
    """Reviews what the reply's agent changed, and returns whether there is such a change."""
    from ampersat.lsp.agents import changes

    entry = await in_thread(changes.entry_of, chat.project, reply.id) if reply else None
    if entry:
        await changes.review(server, chat, entry)
    return bool(entry)


def _last_reply(plan: Plan) -> Message | None:
    return plan.chat.turns[-1].reply if plan.chat.turns else None


def _actions(chat: OpenChat, plan: Plan, span: Span) -> Iterator[Fix]:
    """Offers a block's actions inside it, and Apply all anywhere in its reply."""
    from ampersat.lsp.changes.flow import previews
    from ampersat.lsp.changes.proposed import proposed_in

    if chat.is_external_prompt or not (whole := proposed_in(plan.chat, plan.chat.message_at(span[0]))):
        return
    block = whole.block_at(span[0])
    if previewed := previews(chat).get((block or whole).key):
        title = f"Apply the previewed change to {previewed.review.changes.summary}"
        yield Fix(title, command="ampersat.apply", arguments=(previewed.proposed.key,))
    if block:
        yield Fix("Preview and apply this block", command="ampersat.preview", arguments=(block.key,))
    if not block or len(whole.blocks) > 1:
        yield Fix("Apply all blocks of this reply", command="ampersat.applyAll", arguments=(whole.key,))
    if block:
        yield Fix("Copy this block", command="ampersat.copyBlock", arguments=(block.key,))
