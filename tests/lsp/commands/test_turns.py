"""What can be done with an earlier turn."""

import pytest
from lsprotocol import types

from ampersat.chat.file import parse
from ampersat.lsp.client import path_of
from tests.lsp.blocks import edit
from tests.support.editor import running_editor, soon
from tests.support.model_server import Answer
from tests.support.sandbox import conversation


@pytest.fixture
async def chat(sandbox, editor):
    """One turn has sent a.py, which has changed since."""
    sandbox.write({"a.py": "limit = 100\n"})
    chat = editor.open(conversation("What is in @a.py?"))
    await chat.send()
    sandbox.write({"a.py": "limit = 250\n"})
    return chat


async def shown(editor):
    return path_of((await soon(lambda: editor.client.shown_documents))[-1].uri).read_text()


async def test_a_changed_file_is_stale_and_the_next_turn_carries_its_diff(sandbox, chat):
    assert chat.under((await chat.diagnostic("stale")).range) == "@a.py"
    chat.type("And now?")
    await chat.send()
    first, second = (request["messages"] for request in sandbox.model.requests)
    assert second[: len(first)] == first and "-limit = 100\n+limit = 250" in sandbox.model.last


async def test_retry_gives_another_model_the_same_context_and_keeps_both_replies(sandbox, chat):
    sandbox.model.answers.append(Answer(("A second opinion.",)))
    await chat.command("retry", 1, "test/other")
    await chat.idle()
    first, second = sandbox.model.requests
    assert (second["model"], second["messages"]) == ("other", first["messages"])
    assert [reply.body.text for reply in parse(chat.text).turns[0].replies] == ["Understood.", "A second opinion."]


async def test_details_show_what_was_really_sent(editor, chat):
    await chat.act("Details", "Understood")
    report = await shown(editor)
    assert "limit = 100" in report and "limit = 250" not in report


async def test_a_fork_holds_the_turns_so_far_and_replays_their_records(sandbox, editor, chat):
    chat.type("A later question")
    await chat.send()
    before = chat.text
    await chat.act("Fork", "What is")
    forked = await shown(editor)
    assert len(parse(forked).turns) == 1 and chat.text == before
    assert editor.client.shown_documents[-1].selection.start == types.Position(forked.count("\n"), 0)
    assert "limit = 100" in str(sandbox.explain(f"{forked}Go on")["request"])


async def test_a_turn_is_pinned_and_unpinned(chat):
    before = chat.text
    await chat.act("Pin", "What is")
    await soon(lambda: parse(chat.text).turns[0].pinned)
    await chat.act("Unpin", "What is")
    await soon(lambda: chat.text == before)


async def test_an_edit_to_an_early_turn_says_what_cache_it_forfeits(sandbox, editor):
    sandbox.write({"long.txt": "".join(f"value_{n} = {n}\n" for n in range(1500))})
    chat = editor.open(conversation("First @long.txt"))
    await chat.send()
    chat.type("Second")
    await chat.send()
    chat.swap("First", "Frist")
    hint = await chat.diagnostic("cache")
    assert "the edit to turn 1 invalidates" in hint.message and hint.severity == types.DiagnosticSeverity.Hint


async def test_a_failed_summary_changes_nothing_and_offers_the_fast_way(sandbox, editor):
    sandbox.model.answers.append(Answer(status=400, error={"message": "no"}))
    text = conversation(*["Question", "A long answer. " * 100] * 4, "/compact")
    chat = editor.open(text)
    await chat.send()
    assert chat.text == text
    await chat.act("Compact without a model", "/compact")
    await soon(lambda: parse(chat.text).summary)
    assert len(sandbox.model.requests) == 1


@pytest.mark.parametrize("ours", [False, True])
async def test_a_reply_shows_its_usage_and_price_once(sandbox, ours):
    prices = {"input_price": 10.0, "cached_price": 1.0, "output_price": 100.0}
    sandbox.settings(provider={"base_url": f"{sandbox.model.url}/v1", "context_window": 64_000, **prices})
    usage = {"prompt_tokens": 900, "completion_tokens": 64, "prompt_tokens_details": {"cached_tokens": 600}}
    sandbox.model.usual = Answer(usage=usage)
    async with running_editor(sandbox.root, ours=ours) as editor:
        chat = editor.open("Question")
        await chat.send()

        async def shown():
            labels = [*await chat.lenses(), *(label for _, label in await chat.hints())]
            return [label for label in labels if "900 in · 600 cached · 64 out · $0.01" in label]

        assert len(await soon(shown)) == 1


async def test_our_clients_get_the_pile_turn_by_turn(sandbox):
    sandbox.model.usual = Answer(usage={"prompt_tokens": 900, "prompt_tokens_details": {"cached_tokens": 600}})
    async with running_editor(sandbox.root, ours=True) as editor:
        chat = editor.open("Question")
        await chat.send()
        await chat.command("explain")
        (pile,) = await soon(lambda: [params for method, params in editor.heard if method == "ampersat/pile"])
    assert [(turn.label, turn.cached) for turn in pile.turns] == [("turn 1", 600), ("draft", 0)]


async def test_new_shows_its_note_says_where_it_is_and_puts_the_cursor_in_the_draft(sandbox, editor):
    chat = editor.open(conversation("Which rate?", "Five.", "/new"))
    await chat.send()
    note, new = editor.client.shown_documents
    assert not note.take_focus and await editor.says(".ampersat/memory/which-rate.md")
    *above, last = path_of(new.uri).read_text().split("\n")
    assert new.take_focus and new.selection.end == types.Position(len(above), len(last)) and last == "@~which-rate "


async def test_compact_says_what_it_saved(editor):
    chat = editor.open(conversation(*["Question", "A long answer. " * 500] * 4, "/compact"))
    await chat.send()
    assert "the history went from ~8.0k to ~4.1k tokens" in (await chat.diagnostic("compacted")).message


async def test_retry_has_a_picker_and_the_menu_keeps_its_order(sandbox):
    sandbox.model.pages["/v1/models"] = ("application/json", '{"data": [{"id": "scripted"}, {"id": "other"}]}')
    async with running_editor(sandbox.root, dialogs=True) as editor:
        chat = editor.open("Question")
        await chat.send()
        await chat.click("Retry")
        assert (await editor.pick("test/other"))[0] == "test/scripted"
        await soon(lambda: len(parse(chat.text).turns[0].replies) == 2)
        await chat.idle()
        assert sandbox.model.requests[-1]["model"] == "other"
        await chat.click("Details")
        assert list(await chat.actions("Understood")) == [
            "Send",
            "Explain",
            "Retry with test/scripted",
            "Details of this turn",
            "Pin this turn",
            "Fork from here",
            "Retry with another model…",
        ]


async def test_a_reply_shows_its_look_ups_in_one_line(sandbox, editor):
    sandbox.settings(tools=True)
    sandbox.write({"src/a.py": "x = 1\n", "b.py": "y = 1\n", "c.py": "z = 1\n"})
    reads = [("read_file", {"path": path}) for path in ("src/a.py", "b.py", "c.py", "gone.py")]
    sandbox.model.answers.append(Answer((), calls=(*reads, ("grep", {"pattern": "x ="}))))
    chat = editor.open("Question")
    await chat.send()
    assert (await chat.click("Read")).title == "Read a.py, b.py and 1 more · Failed: gone.py · Searched x ="


@pytest.mark.parametrize("turn", [(), (1,)], ids=["draft", "sent"])
async def test_details_put_what_was_cut_first_and_give_each_piece_its_text_and_source(sandbox, turn):
    sandbox.settings(mention_limit=300)
    sandbox.write({"small.py": "a = 1\nb = 2\n", "big.txt": "".join(f"line {n}\n" for n in range(2000))})
    async with running_editor(sandbox.root, ours=True) as editor:
        chat = editor.open(conversation("Earlier", "Yes.") * (not turn) + conversation("See @small.py:2 @big.txt"))
        if turn:
            await chat.send()
        await chat.command("explain", *turn)
        (pile,) = await soon(lambda: [params for method, params in editor.heard if method == "ampersat/pile"])
    pieces = {piece.label: piece for piece in pile.details.pieces}
    cut, small, words = pile.details.pieces[0], pieces["small.py:2-2"], pieces["your words"]
    assert (cut.label, cut.state) == ("big.txt", "cut") and "line 0" in cut.text and "line 1999" not in cut.text
    assert (path_of(small.uri), small.line) == (sandbox.root / "small.py", 2) and "b = 2" in small.text
    assert (words.text, words.uri, words.line) == ("See @small.py:2 @big.txt", chat.uri, 1 if turn else 9)
    assert pieces["system prompt"].text and (turn or pieces["turn 1"].text == "Earlier\n\nYes.")


async def test_a_file_that_a_reply_changed_is_stale_without_a_diagnostic_until_it_is_edited(sandbox):
    sandbox.write({"a.py": "x = 1\n", "b.py": "y = 1\n"})
    sandbox.model.answers = [Answer((edit("a.py", "x = 1", "x = 2"),))]
    sandbox.send("Change @a.py and not @b.py")
    sandbox.run("apply", "a.chat.md")
    sandbox.write({"b.py": "y = 2\n"})
    async with running_editor(sandbox.root, ours=True) as editor:
        chat = editor.open(sandbox.read())

        def diagnosed():
            return [chat.under(found.range) for found in chat.diagnostics("stale")]

        assert await soon(diagnosed) == ["@b.py"]
        assert sum("stale" in label for _, label in await chat.hints()) == 2
        editor.open("x = 2\n", "a.py", "python").type("z = 3\n")
        await soon(lambda: diagnosed() == ["@a.py", "@b.py"])


@pytest.mark.parametrize("dialogs", [False, True])
async def test_the_drafts_total_stays_a_hint_for_a_client_of_the_first_release(sandbox, dialogs):
    async with running_editor(sandbox.root, ours=True, dialogs=dialogs) as editor:
        chat = editor.open("Question")
        in_hints, in_lenses = "tokens" in str(await chat.hints()), "tokens" in str(await chat.lenses())
    assert (in_hints, in_lenses) == (not dialogs, dialogs)
