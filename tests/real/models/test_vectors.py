"""Vectors from the default embedding model, which is downloaded."""

from tests.context.sources.test_vectors import FILES, first_hit
from tests.support.editor import soon


def test_the_default_model_finds_what_shares_no_word_and_embeds_each_text_once(sandbox):
    sandbox.settings(sources=["search", "vectors"])
    sandbox.write(FILES)
    assert "vectors are not ready" in str(sandbox.explain("making bread")["notes"])
    assert first_hit(sandbox, "making bread") == []
    assert "Embedding" in sandbox.run("index").stderr
    assert [first_hit(sandbox, words) for words in ("making bread", "vehicle mechanic")] == [
        ["kitchen.py"],
        ["garage.py"],
    ]
    sandbox.write(FILES)
    assert "Embedding" not in sandbox.run("index").stderr


async def test_the_editor_builds_them_in_the_background(sandbox, editor):
    sandbox.settings(sources=["search", "vectors"])
    sandbox.write(FILES)
    chat = editor.open("Making bread")

    async def listed():
        return "close in meaning" in await chat.hover("Making")

    await soon(listed, 300)
    await chat.send()
    assert "def bake" in sandbox.model.last
