"""The Expand command, which rewrites the mentions in another tool's prompt as paths or text.

It also warns of the mentions that the other tool will not understand.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ampersat.chat.edits import Edit
from ampersat.errors import RefusedError
from ampersat.lsp.chat_edits import place
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Fix, Notice, Span
from ampersat.prompt import expansion
from ampersat.prompt.plan import Plan


def register(server: Server) -> None:
    def notices(chat: OpenChat, plan: Plan) -> Iterable[Notice]:
        return expansion.warnings(chat.project, plan) if chat.is_external_prompt else ()

    def actions(chat: OpenChat, plan: Plan, _span: Span) -> Iterator[Fix]:
        if any(notice.fixes for notice in notices(chat, plan)):
            yield expansion.EXPAND

    @server.chat_command("ampersat.expand")
    async def expand(chat: OpenChat) -> None:
        if not chat.is_external_prompt:
            raise RefusedError("a chat does not need to be expanded; /copy gives its whole prompt for use elsewhere")
        before = chat.chat.text
        expanded = await expansion.expand(chat.project, chat.chat, chat.project.root)
        if chat.chat.text != before:
            raise RefusedError("the prompt changed while its mentions were being read; expand it again")
        if edits := expanded.edits.value:
            start, end = edits[0][0][0], edits[-1][0][1]
            after = expanded.applied_to(before)
            edit = Edit(start, end, after[start : len(after) - len(before) + end])
            await place(server.client, chat, lambda now: edit if now.text == before else None, "expand")
        for notice in dict.fromkeys(replace(notice, span=None) for notice in expanded.notices):
            server.client.show_message(notice.message, notice.severity)
        if not edits and not expanded.notices:
            server.client.show_message("there is nothing to expand")

    server.notice_providers.append(notices)
    server.action_providers.append(actions)
