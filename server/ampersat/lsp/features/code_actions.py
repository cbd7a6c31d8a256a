"""Lists code actions: first the fixes for the notices on the selected lines, then those of the action providers."""

from lsprotocol import types

from ampersat.decoding import well_formed
from ampersat.errors import RefusedError
from ampersat.lsp.features.diagnostics import diagnostic, span_of
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Fix, Notice

_REPLACE = "ampersat.replace"


def register(server: Server) -> None:
    def action(chat: OpenChat, fix: Fix, notice: Notice | None = None) -> types.CodeAction | types.Command:
        document, edit = chat.document, None
        if notice and fix.text is not None:
            span, text = span_of(chat, notice), fix.text.replace("\n", chat.chat.newline)
            if not server.client.has_action_literals:
                return server.as_command(chat, Fix(fix.title, None, _REPLACE, (document.version, *span, text)))
            edit = server.client.workspace_edit(
                chat.uri, document.version, [types.TextEdit(document.range(span), text)]
            )
        elif not server.client.has_action_literals:
            return server.as_command(chat, fix)
        return types.CodeAction(
            title=well_formed(fix.title),
            kind=types.CodeActionKind.QuickFix if notice else types.CodeActionKind.Empty,
            diagnostics=[diagnostic(chat, notice)] if notice else None,
            edit=edit,
            command=server.as_command(chat, fix) if fix.command else None,
        )

    @server.chat_command(_REPLACE)
    async def replace(chat: OpenChat, version: int, start: int, end: int, text: str) -> None:
        """Makes a quick fix's edit, for a client whose code actions can only be commands."""
        edits = [types.TextEdit(chat.document.range((start, end)), text)]
        if version != chat.document.version or not await server.client.apply_edit(chat.uri, version, edits, "Ampersat"):
            raise RefusedError("the chat has changed since that fix was offered; choose it again")

    @server.chat_request(types.TEXT_DOCUMENT_CODE_ACTION)
    async def code_actions(chat: OpenChat, params: types.CodeActionParams) -> list[types.CodeAction | types.Command]:
        plan, document = await chat.plan(), chat.document
        span = document.span(params.range)
        found, offered = (
            await server.collect(server.notice_providers, chat, plan),
            await server.collect(server.action_providers, chat, plan, span),
        )
        if chat.chat is not plan.chat:
            return []
        start, end = document.line_span(params.range.start.line)[0], document.line_span(params.range.end.line)[1]
        # A notice without a span is shown on the draft's first line, but its fixes are offered anywhere in the draft.
        extents = {notice: notice.span or (plan.chat.draft.start, plan.chat.draft.end) for notice in found}
        near = [notice for notice, extent in extents.items() if extent[0] <= end and start <= extent[1]]
        # The notices under the cursor come first.
        near.sort(key=lambda notice: not span_of(chat, notice)[0] <= span[0] <= span_of(chat, notice)[1])
        fixes = [action(chat, fix, notice) for notice in near for fix in notice.fixes]
        if params.context.only:
            return fixes if types.CodeActionKind.QuickFix in params.context.only else []
        listed = {fix for notice in near for fix in notice.fixes}
        return fixes + [action(chat, fix) for fix in offered if fix not in listed]
