from pathlib import Path

import pytest

from ampersat import tokens
from ampersat.chat.file import parse
from tests.support.model_server import Answer, words_in
from tests.support.sandbox import conversation

NOTES = "The cache was ruled out."


def turns(count, length=60):
    return [text for n in range(count) for text in (f"Rule {n}.", f"Reply {n}. {'It goes on. ' * length}End {n}.")]


@pytest.fixture
def compacted(sandbox):
    sandbox.write({"a.chat.md": conversation(*turns(6), "")})
    sandbox.model.answers.append(Answer((NOTES,)))
    sandbox.send("/compact the cache")
    return sandbox


def test_a_summary_stands_for_older_replies_and_the_users_words_stay(compacted):
    assert "the cache" in compacted.model.last and parse(compacted.read()).summary.body.text == NOTES
    compacted.send("Go on")
    sent = compacted.model.last
    assert NOTES in sent and "End 2." not in sent and "End 5." in sent and "/compact" not in sent
    assert all(f"Rule {n}." in sent for n in range(6)) and all(text in compacted.read() for text in turns(6))


def test_an_edited_summary_is_sent_and_a_deleted_one_restores_the_history(compacted):
    text = compacted.read()
    summary = parse(text).summary
    assert "the disk" in words_in(compacted.explain(text.replace(NOTES, "It is the disk.") + "q")["request"])
    assert "End 2." in words_in(compacted.explain(f"{text[: summary.start]}{text[summary.end :]}q")["request"])


def test_editing_a_turn_behind_a_summary_marks_it_out_of_date(compacted):
    compacted.write({"a.chat.md": compacted.read().replace("Reply 2.", "Another reply.")})
    assert "has changed since this summary" in compacted.send("Go on").stderr


def test_compact_fast_calls_no_model(sandbox):
    sandbox.write({"a.chat.md": conversation(*turns(6), "")})
    sandbox.send("/compact fast")
    assert "Reply 2." in parse(sandbox.read()).summary.body.text and not sandbox.model.requests


def test_a_history_larger_than_the_window_is_summarised_in_pieces_that_fit(sandbox):
    sandbox.settings(window=3000)
    sandbox.write({"a.chat.md": conversation(*turns(30), "")})
    sandbox.send("Go on")
    texts = [words_in(request) for request in sandbox.model.requests]
    assert 3 < len(texts) <= 13 and max(map(tokens.count, texts)) <= 2100
    assert all(any(f"End {n}." in text for text in texts) for n in range(30))


def test_a_summary_that_saves_nothing_is_discarded(sandbox):
    sandbox.write({"a.chat.md": conversation(*turns(4, length=0), "")})
    sandbox.model.answers.append(Answer(("Padding. " * 100,)))
    assert "discarded" in sandbox.send("/compact").stderr and not parse(sandbox.read()).summary


def test_a_failed_summary_leaves_the_file_and_names_the_fast_way(sandbox):
    sandbox.write({"a.chat.md": (text := conversation(*turns(6), ""))})
    sandbox.model.answers.append(Answer(("Half",), finish=None))
    assert "/compact fast" in sandbox.send("/compact", fails=True).stderr
    assert sandbox.read() == f"{text}/compact\n"


@pytest.mark.parametrize(
    "answer, cause",
    [
        (Answer(("CUT in mid-wo",), finish="length"), "reached its limit"),
        (Answer(("CUT",), finish="content_filter"), "declined"),
        (Answer(tuple(f"CUT {n}. " * 50 for n in range(200))), "far more than it was asked"),
    ],
)
def test_notes_that_end_badly_never_stand_for_the_history(sandbox, answer, cause):
    sandbox.write({"a.chat.md": conversation(*turns(6), "")})
    sandbox.model.answers.append(answer)
    assert cause in sandbox.send("/compact").stderr
    assert "CUT" not in sandbox.read() and "Reply 2." in parse(sandbox.read()).summary.body.text


def test_a_summary_has_the_models_whole_output_limit_to_think_in(compacted):
    assert compacted.model.requests[-1]["max_tokens"] == 16_000


def test_new_drafts_a_note_and_opens_a_chat_that_mentions_it(sandbox):
    sandbox.write({"a.chat.md": conversation(*turns(2), "")})
    sandbox.model.answers.append(Answer((NOTES,)))
    note, chat = map(Path, sandbox.send("/new").stdout.splitlines())
    assert note.parent == sandbox.root / ".ampersat" / "memory" and NOTES in note.read_text()
    chat.write_text(f"{chat.read_text()}\nGo on")
    sandbox.run("send", str(chat))
    assert NOTES in sandbox.model.last and "Reply 0" not in sandbox.model.last
