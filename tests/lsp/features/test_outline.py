from lsprotocol import types

from ampersat.chat.file import parse
from ampersat.lsp.document import Document
from ampersat.lsp.features.outline import _symbols
from tests.support.sandbox import conversation

CHAT = "---\nbudget: 9000\n---\n" + conversation("Why\nso?\n/pin", "Because:\n\n```py\nx = 1\n```", "And?", "So.", "")


async def test_the_outline_has_each_turn_and_the_draft(editor):
    chat = editor.open(CHAT)
    found = await editor.client.text_document_document_symbol_async(types.DocumentSymbolParams(chat.id))
    assert [symbol.name for symbol in found] == ["1. Why so?", "2. And?", "Draft"]
    assert chat.under(found[1].location.range) == conversation("And?", "So.").rstrip()


def test_replies_lie_within_their_turn():
    first = next(_symbols(parse(CHAT), Document("", CHAT)))
    [reply] = first.children
    assert first.detail == "pinned" and reply.name.startswith("Because:")
    assert first.range.start < reply.range.start <= reply.selection_range.start < reply.range.end == first.range.end


async def test_front_matter_messages_and_code_fold(editor):
    chat = editor.open(CHAT)
    found = await editor.client.text_document_folding_range_async(types.FoldingRangeParams(chat.id))
    lines = CHAT.split("\n")
    folds = [(lines[fold.start_line][:6], lines[fold.end_line]) for fold in found]
    messages = [("## You", "```"), ("## Mod", "```"), ("```py", "```"), ("## You", "So."), ("## Mod", "So.")]
    assert folds == [("---", "---"), *messages]
    assert [found[1].collapsed_text, found[4].collapsed_text] == ["Why so?", "And?"]


async def test_an_empty_chat_has_only_its_draft(editor):
    chat = editor.open("")
    found = await editor.client.text_document_document_symbol_async(types.DocumentSymbolParams(chat.id))
    assert [symbol.name for symbol in found] == ["Draft"]
