import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsprotocol import types

from ampersat.lsp.document import Document
from tests.support.editor import running_editor

ENCODINGS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
PIECES = ["a", " ", "é", "日", "😀", "\n", "\r\n", "\r", "\u2028", "\f", "\x85"]
texts = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


def places(text, encoding):
    """Each offset at which a cursor can stand, with its position, counted one character at a time."""
    codec, width = ENCODINGS[encoding]
    found, line, column = [], 0, 0
    for offset in range(len(text) + 1):
        if text[max(offset - 1, 0) : offset + 1] != "\r\n" or not offset:
            found.append((offset, types.Position(line, column)))
        character = text[offset : offset + 1]
        if character == "\n" or (character == "\r" and text[offset + 1 : offset + 2] != "\n"):
            line, column = line + 1, 0
        else:
            column += len(character.encode(codec)) // width
    return found


@pytest.mark.parametrize("encoding", ENCODINGS)
@settings(max_examples=200)
@given(texts, st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99), texts), max_size=6))
def test_a_document_follows_any_edits(encoding, text, edits):
    document = Document("file:///a", text, 0, encoding)
    for one, other, typed in edits:
        spots = places(text, encoding)
        (start, first), (end, last) = (spots[n] for n in sorted((one % len(spots), other % len(spots))))
        document.apply(types.TextDocumentContentChangePartial(types.Range(first, last), typed))
        text = text[:start] + typed + text[end:]
        assert document.text == text
        for offset, position in places(text, encoding):
            assert (document.offset(position), document.position(offset)) == (offset, position)


def test_a_position_past_the_end_means_the_end():
    document = Document("file:///a", "ab\r\ncd")
    assert [document.offset(types.Position(*at)) for at in ((0, 99), (1, 99), (9, 0))] == [2, 6, 6]


@pytest.mark.parametrize("encoding", ENCODINGS)
async def test_the_model_gets_an_unsaved_buffer_as_the_editor_has_it(sandbox, encoding):
    sandbox.write({"a.txt": "on disk"})
    chance = random.Random(encoding)
    async with running_editor(sandbox.root, encoding=encoding) as editor:
        code, chat = editor.open("", "a.txt", "text"), editor.open("😀é ")
        for _ in range(200):
            start = chance.randint(0, len(code.text))
            typed = "".join(chance.choices(["a", "é", "😀", "\n", "\u2028"], k=3))
            code.replace(start, min(len(code.text), start + chance.randint(0, 2)), typed)
        chat.type("@a.txt 日")
        assert chat.text.index(" 日") in dict(await chat.hints())
        await chat.send()
        assert code.text in sandbox.model.last and "on disk" not in sandbox.model.last
        assert chat.text.startswith("😀é @a.txt 日\n\n## scripted")
