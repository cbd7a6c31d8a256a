from dataclasses import replace

import pytest

from ampersat.chat.file import parse
from ampersat.store import record_store
from ampersat.store.folder import Store
from ampersat.store.records import SentAttachment, SentPiece
from tests.support.releasing import released


@pytest.fixture
async def changed(sandbox, chat):
    """Turn 1 sent a.py, turn 2 carried a diff of it, and it has changed again since."""
    sandbox.write({"a.py": "value = 'first'\n"})
    await chat.send("Read @a.py")
    sandbox.write({"a.py": "value = 'second'\n"})
    assert "+value = 'second'" in await chat.send("And now?")
    sandbox.write({"a.py": "value = 'third'\n"})
    return chat


async def test_a_retry_repeats_its_turn_with_the_diff_that_it_had_and_so_does_the_next(sandbox, changed):
    await changed.resend("retry", 2)
    await changed.resend("retry", 2)
    original, *retries = sandbox.model.requests[1:]
    assert retries == [original, original]


async def test_a_turn_that_had_no_diff_is_retried_without_one(sandbox, chat):
    sandbox.write({"a.py": "value = 'first'\n"})
    first, second = await chat.send("Read @a.py"), await chat.send("And now?")
    sandbox.write({"a.py": "value = 'second'\n"})
    assert (await chat.resend("retry", 2), await chat.resend("retry", 1)) == (second, first)


async def test_a_turn_without_a_record_is_retried_without_todays_diff(changed):
    changed.view.chat = parse(changed.view.chat.text.replace(changed.record.id, "unknown"))
    sent = await changed.resend("retry", 2)
    assert "value = 'first'" in sent and "<changed" not in sent


async def test_a_retry_has_no_diff_of_a_file_that_has_since_been_denied(sandbox, changed):
    sandbox.write({".ampersatignore": "a.py\n"})
    sent = await changed.resend("retry", 2)
    assert "withheld" in sent and "value" not in sent and not changed.record.changes


async def test_a_retry_masks_its_diff_by_todays_settings(sandbox, changed):
    sandbox.settings(privacy={"mask_patterns": ["second"]})
    sent = await changed.resend("retry", 2)
    assert "+value = '[masked" in sent and "second" not in sent + repr(changed.record)


async def test_a_retry_that_attaches_the_whole_file_needs_no_diff(changed):
    sent = await changed.resend("retry", 2, mentions="@a.py")
    assert "value = 'third'" in sent and "<changed" not in sent


async def test_a_retry_has_no_diff_once_the_mention_is_removed(changed):
    changed.view.chat = parse(changed.view.chat.text.replace("@a.py", "nothing"))
    assert "value" not in await changed.resend("retry", 2)


async def test_a_retry_keeps_the_diffs_of_two_mentions_of_the_same_lines(sandbox, chat):
    for value, words in (("first", "Read @#f"), ("second", "Read @a.py:1-2"), ("third", "And now?")):
        sandbox.write({"a.py": f"def f():\n    return '{value}'\n\n\nx = 1\n"})
        sent = await chat.send(words)
    assert sent.count("<changed") == 2 and await chat.resend("retry", 3) == sent


async def test_a_continuation_is_told_of_todays_changes(changed):
    sent = await changed.resend("continue", 2)
    assert "+value = 'third'" in sent and "second" not in sent


async def test_a_retry_reuses_the_codemap_unless_a_file_on_it_has_since_been_denied(sandbox, chat):
    sandbox.settings(sources=["codemap"])
    sandbox.write({"a.py": "def private_name(): ...\n"})
    first = await chat.send("Hello")
    sandbox.write({"a.py": "def renamed(): ...\n"})
    assert "private_name" in first and await chat.resend("retry", 1) == first
    sandbox.write({".ampersatignore": "a.py\n"})
    assert "private_name" not in await chat.resend("retry", 1)


async def test_a_retry_leaves_out_a_source_that_this_version_does_not_have(sandbox, chat):
    first = await chat.send("Hello")
    piece = SentPiece("future", "", SentAttachment("future", "Something new."))
    record_store.save(Store(sandbox.root), released((replace(chat.record, automatic=(piece,)), None)))
    assert await chat.resend("retry", 1) == first
