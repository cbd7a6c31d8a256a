from hypothesis import given
from hypothesis import strategies as st

from ampersat.chat import edits
from ampersat.chat.file import parse
from tests.support.sandbox import YOU, conversation

spacing = st.text(" \n", max_size=3)
above = st.sampled_from(["", f"{YOU}\n\n", conversation("Earlier", "Yes.") + f"{YOU}\n"])
newlines = st.sampled_from(["\n", "\r\n"])


def edited(chat, edit):
    return parse(edit.applied_to(chat.text))


def opened(sent, now):
    return edited(now, edits.open_reply(now, sent, sent.draft_index, "model", "r1", ""))


def withdrawn(sent, now):
    return edited(now, edits.withdraw_reply(now, sent, sent.draft_index, "r1"))


@given(above, spacing, newlines)
def test_a_withdrawn_reply_leaves_the_chat_exactly_as_it_was(above, tail, newline):
    sent = parse(f"{above}Why?{tail}".replace("\n", newline))
    assert withdrawn(sent, opened(sent, sent)).text == sent.text


@given(above, spacing, spacing, newlines)
def test_words_typed_on_either_side_of_the_opening_reach_the_next_draft_whole(above, tail, lead, newline):
    sent = parse(f"{above}Why?{tail}".replace("\n", newline))
    now = parse(opened(sent, parse(f"{sent.text}{lead}Sec".replace("\r", "").replace("\n", newline))).text + "ond")
    assert [message.body.text.strip() for message in now.messages[-3:]] == ["Why?", "", "Second"]
    assert withdrawn(sent, now).draft.body.text.split() == ["Why?", "Second"]


def test_words_typed_into_an_empty_reply_outlive_it():
    sent = parse("Why?")
    now = opened(sent, sent)
    now = edited(now, edits.append_to_reply(now, "r1", "a slip"))
    assert withdrawn(sent, now).text == "Why?\n\na slip"
