"""Highlights mentions and slash commands with semantic tokens, and dims markers and compacted turns."""

from collections.abc import Iterator

from lsprotocol import types

from ampersat.lsp.document import Document
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Span
from ampersat.prompt.plan import Plan

_LEGEND = types.SemanticTokensLegend(token_types=["macro", "keyword", "comment"], token_modifiers=[])
_MENTION, _COMMAND, _DIM = range(3)


def register(server: Server) -> None:
    @server.chat_request(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, _LEGEND)
    async def semantic_tokens(chat: OpenChat, _params: types.SemanticTokensParams) -> types.SemanticTokens:
        return types.SemanticTokens(_encoded(sorted(_spans(await chat.plan())), chat.document))


def _spans(plan: Plan) -> Iterator[tuple[Span, int]]:
    """Yields each span to highlight, with the index of its token type in the legend."""
    for message in plan.chat.messages:
        if message.marker:
            yield message.marker, _DIM
        for command in message.body.commands if message.role == "user" else ():
            yield message.span(command.span[0], command.span[0] + len(command.name) + 1), _COMMAND
    for kept in plan.fit.history.turns:
        turn = kept.past.turn
        if kept.form in ("covered", "forgotten") and turn.number <= plan.snapshot.history.covered:
            yield (turn.message.start, turn.end), _DIM
        else:
            yield from ((old.span, _MENTION) for old in kept.past.mentions)
    yield from ((m.span, _MENTION) for m in plan.mentions if m.state not in ("unresolved", "denied"))


def _encoded(spans: list[tuple[Span, int]], document: Document) -> list[int]:
    """Encodes sorted spans in LSP's relative format, five integers for each token.

    A token may neither cross a line end nor overlap another, so spans are split and trimmed.
    """
    data: list[int] = []
    done = last_line = last_column = 0
    for (start, end), kind in spans:
        start, done = max(start, done), max(end, done)
        for line in range(document.line_of(start), document.line_of(end) + 1):
            line_start, line_end = document.line_span(line)
            first, last = max(start, line_start), min(end, line_end)
            if first < last:
                column = document.units(line_start, first)
                data += [
                    line - last_line,
                    column - last_column * (line == last_line),
                    document.units(first, last),
                    kind,
                    0,
                ]
                last_line, last_column = line, column
    return data
