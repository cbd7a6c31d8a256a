"""The two fixes for a block that has no safe place: asking the model for an exact edit, and inserting it by hand."""

import contextlib
import re
from typing import TYPE_CHECKING

from ampersat.chat import edits
from ampersat.chat.mentions import write_mention
from ampersat.errors import AmpersatError, RefusedError
from ampersat.lsp.chat_edits import place
from ampersat.lsp.commands.sending import send_draft
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.processes.threads import in_thread
from ampersat.project.project import Project
from ampersat.wording import shortened

if TYPE_CHECKING:
    from ampersat.changes.placing.placing import Refusal

_CONTEXT_LINES = 5
_MAX_CAUSE = 400


def register(server: Server) -> None:
    @server.chat_command("ampersat.askExact")
    async def ask_exact(chat: OpenChat, key: str) -> None:
        from ampersat.lsp.changes.proposed import proposed_in, with_key

        plan = await chat.plan()
        block = with_key(plan, key)
        whole = proposed_in(plan.chat, block.reply) or block
        index = whole.keys.index(block.keys[0])
        refusal = (await in_thread(whole.place, chat.project, plan)).outcomes[index].refusal
        if not refusal:
            raise RefusedError("this block is not refused any more; choose Preview and apply this block")
        if not refusal.can_ask_again:
            raise RefusedError(chat.project.workspace.gate.mask(refusal.message))
        turn = plan.chat.turn_at(block.reply.start)
        which = f"reply in turn {turn.number}" if turn and turn is not plan.chat.all_turns[-1] else "last reply"
        request = await in_thread(_request, chat.project, f"Block {index + 1} of your {which}", refusal)
        await place(server.client, chat, lambda now: edits.add_to_draft(now, request), "askExact")
        if chat.chat.draft.body.text == request and not chat.sending:
            send_draft(server, chat)
        else:
            server.client.show_message("the request for an exact edit is in the draft; send it when you are ready")

    @server.chat_command("ampersat.insertAtCursor")
    async def insert_at_cursor(chat: OpenChat, key: str) -> None:
        from ampersat.lsp.changes import at_cursor, flow, proposed

        block = proposed.with_key(await chat.plan(), key).each[0]
        placement = await in_thread(at_cursor.place_at_cursor, block.blocks[0], chat.project)
        await flow.review_placement(server, chat, block, placement)


def _request(project: Project, which: str, refusal: "Refusal") -> str:
    """Returns the words that ask for an exact edit. It blocks.

    The cause may quote the model, so it is written as inline code, where it cannot be a mention or a command.
    """
    cause = shortened(project.workspace.gate.mask(refusal.cause), _MAX_CAUSE)
    ticks = "`" * (max(map(len, re.findall("`+", cause)), default=0) + 1)
    padding = " " * (len(ticks) > 1 or cause.endswith("\\"))
    lines = [
        f"{which} could not be applied: {ticks}{padding}{cause}{padding}{ticks}",
        "Send that change again as an exact SEARCH/REPLACE edit, under the file's whole path.",
    ]
    if mention := _true_lines(project, refusal):
        lines.append(f"Copy the SEARCH lines from {mention}")
    return "\n".join(lines)


def _true_lines(project: Project, refusal: "Refusal") -> str | None:
    """Returns a mention of the lines that the block resembles, or else of its file, if that can be read."""
    with contextlib.suppress(AmpersatError, ValueError):
        if refusal.relpath:
            file = project.workspace.read(project.workspace.roots.path(refusal.relpath))
            first, last = refusal.lines or (1, len(file.lines))
            lines = max(first - _CONTEXT_LINES, 1), min(last + _CONTEXT_LINES, len(file.lines))
            return write_mention(file.relpath, lines=None if lines == (1, len(file.lines)) else lines)
    return None
