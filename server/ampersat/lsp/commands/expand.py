"""Rewrites the mentions in another tool's prompt as paths or text: by the Expand command, and when it is saved.

It also warns of the mentions that the other tool will not understand.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from lsprotocol import types

from ampersat.chat.edits import Edit
from ampersat.errors import AmpersatError, RefusedError
from ampersat.lsp.chat_edits import place
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Fix, Notice, Span
from ampersat.prompt import expansion
from ampersat.prompt.plan import Plan


def register(server: Server) -> None:
    # The latest save of each prompt that is being expanded.
    saves: dict[str, object] = {}

    def notices(chat: OpenChat, plan: Plan) -> Iterable[Notice]:
        return expansion.warnings(chat.project, plan) if chat.is_external_prompt else ()

    def actions(chat: OpenChat, plan: Plan, _span: Span) -> Iterator[Fix]:
        if any(notice.fixes for notice in notices(chat, plan)):
            yield expansion.EXPAND

    def show_notices(expanded: expansion.Expansion) -> None:
        for notice in dict.fromkeys(replace(notice, span=None) for notice in expanded.notices):
            server.client.show_message(notice.message, notice.severity)

    @server.chat_command("ampersat.expand")
    async def expand(chat: OpenChat) -> None:
        if not chat.is_external_prompt:
            raise RefusedError("a chat does not need to be expanded; /copy gives its whole prompt for use elsewhere")
        before, expanded = chat.chat.text, await _expanded(chat)
        if edits := expanded.edits.value:
            start, end = edits[0][0][0], edits[-1][0][1]
            after = expanded.applied_to(before)
            edit = Edit(start, end, after[start : len(after) - len(before) + end])
            await place(server.client, chat, lambda now: edit if now.text == before else None, "expand")
        show_notices(expanded)
        if not edits and not expanded.notices:
            server.client.show_message("there is nothing to expand")

    @server.chat_request(types.TEXT_DOCUMENT_WILL_SAVE_WAIT_UNTIL)
    async def expand_on_save(chat: OpenChat, params: types.WillSaveTextDocumentParams) -> list[types.TextEdit]:
        is_manual = params.reason == types.TextDocumentSaveReason.Manual
        if not (chat.is_external_prompt and is_manual and chat.chat.draft.body.mentions):
            return []
        saves[chat.uri] = params
        try:
            expanded = await _expanded(chat)
        except AmpersatError as error:
            if saves.get(chat.uri) is params:
                server.client.show_message(f"the prompt is saved as you typed it: {error}", "error")
            return []
        # If two saves of the same text both got edits, the editor could apply them twice.
        if saves.get(chat.uri) is not params:
            return []
        show_notices(expanded)
        return [types.TextEdit(chat.document.range(span), text) for span, text in expanded.edits.value]

    server.notice_providers.append(notices)
    server.action_providers.append(actions)
    server.on_close.append(lambda chat: saves.pop(chat.uri, None))


async def _expanded(chat: OpenChat) -> expansion.Expansion:
    """Returns the expansion of the prompt's present text. Raises an AmpersatError if there is none."""
    before = chat.chat
    expanded = await expansion.expand(chat.project, before, chat.project.root, calls_prompts=False)
    if chat.chat.text != before.text:
        raise RefusedError("the prompt changed while its mentions were being read; expand it again")
    return expanded
