"""Provides a chat's outline, which has an entry for each turn, and its folding ranges."""

import itertools
from collections.abc import Iterator

from lsprotocol import types

from ampersat.chat.file import Chat, Message
from ampersat.decoding import well_formed
from ampersat.lsp.document import Document
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Span
from ampersat.wording import shortened

_OPENING_CHARACTERS = 300


def register(server: Server) -> None:
    @server.chat_request(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
    async def symbols(chat: OpenChat, _params: object) -> list[types.DocumentSymbol] | list[types.SymbolInformation]:
        found = [] if chat.is_external_prompt else list(_symbols(chat.chat, chat.document))
        if server.client.capability("text_document.document_symbol.hierarchical_document_symbol_support"):
            return found
        return [
            types.SymbolInformation(name=each.name, kind=each.kind, location=types.Location(chat.uri, each.range))
            for each in found
        ]

    @server.chat_request(types.TEXT_DOCUMENT_FOLDING_RANGE)
    async def folds(chat: OpenChat, _params: object) -> list[types.FoldingRange]:
        line_of = chat.document.line_of
        return [
            types.FoldingRange(line_of(start), line_of(end), collapsed_text=well_formed(text) or None)
            for (start, end), text in _folds(chat.chat)
            if line_of(end) > line_of(start)
        ]


def _symbols(chat: Chat, document: Document) -> Iterator[types.DocumentSymbol]:
    def symbol(name: str, detail: str, *messages: Message) -> types.DocumentSymbol:
        first, replies = messages[0], messages[1:]
        return types.DocumentSymbol(
            name=well_formed(name),
            detail=detail,
            kind=types.SymbolKind.String,
            range=document.range((first.start, _text_end(messages[-1]))),
            selection_range=document.range(first.marker or (first.start, first.start)),
            children=[symbol(_first_words(reply) or "Reply", _reply_detail(reply), reply) for reply in replies] or None,
        )

    turns = {turn.message.start: turn for turn in chat.turns}
    for index, message in enumerate(chat.messages):
        if turn := turns.get(message.start):
            yield symbol(f"{turn.number}. {_first_words(message)}", "pinned" * turn.pinned, message, *turn.replies)
        elif message.role == "summary":
            yield symbol("Summary", _first_words(message), message)
        elif index == chat.draft_index:
            replies = itertools.takewhile(lambda later: later.role == "assistant", chat.messages[index + 1 :])
            yield symbol(f"Draft: {_first_words(message)}".removesuffix(": "), "", message, *replies)


def _first_words(message: Message) -> str:
    """Returns the first few words of a message."""
    return shortened((message.body.words if message.role == "user" else message.body.text)[:_OPENING_CHARACTERS])


def _reply_detail(reply: Message) -> str:
    return "reply, incomplete" if "incomplete" in reply.attributes else "reply"


def _text_end(message: Message) -> int:
    """Returns the offset at which a message's text ends, so that a fold excludes the blank line after it."""
    written = len(message.body.raw.rstrip())
    return message.body_start + written if written or not message.marker else message.marker[1]


def _folds(chat: Chat) -> Iterator[tuple[Span, str]]:
    """Yields each fold with the words that stand for it. A question's fold takes in its replies."""
    if chat.front_end:
        yield (0, chat.front_end - 1), ""
    last_of_turn = {turn.message.start: turn.reply for turn in chat.all_turns}
    for message in chat.messages:
        if message.marker:
            yield (message.start, _text_end(last_of_turn.get(message.start) or message)), _first_words(message)
        for fence in message.body.fences:
            start, end = message.span(*fence.span)
            yield (start, min(end - 1, _text_end(message))), ""
