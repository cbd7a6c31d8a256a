import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ampersat.chat import edits
from ampersat.chat.body import escape, unescape
from ampersat.chat.file import parse
from ampersat.conversation.reply import Reply
from ampersat.conversation.view import changed
from tests.support.sandbox import YOU, conversation

PIECES = [
    *("\n", "\n\n", "\r\n", "\r", " ", "\t", "word", "é😀", "\u2028", "\f", "\ufeff", "## ", "```", "`", "~~~", "\\"),
    *("<!-- chat:", "<!-- chat\\:", "user", "assistant", "summary", " id=x", " pin", " -->", "-->", f"\n{YOU}\n"),
    *("---\n", "model: a/b\n", "@a.py", '@"', "/pin", "/compact ", "!ls"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


def said(chat):
    return [(message.role, message.body.text) for message in chat.messages]


@settings(max_examples=500)
@given(texts | st.text())
def test_any_text_is_a_chat_whose_messages_cover_it(text):
    chat = parse(text)
    start = chat.messages[0].start
    assert not text[chat.front_end : start].strip()
    assert "".join(text[message.start : message.end] for message in chat.messages) == text[start:]
    assert chat.draft.role == "user"
    for message in chat.messages:
        body = message.body
        assert all(body.raw.startswith(m.typed, m.start) and not body.in_code(m.start) for m in body.mentions)


@settings(max_examples=500)
@given(texts, texts, st.integers(0, 200), st.integers(0, 5))
def test_parsing_after_an_edit_gives_what_parsing_afresh_gives(text, typed, at, deleted):
    text = conversation("a", "b") + text
    at %= len(text) + 1
    edited = text[:at] + typed + text[at + deleted :]
    assert parse(edited, parse(text), at) == parse(edited)


@given(texts)
def test_escaping_is_undone_by_reading(text):
    assert unescape(escape(text)) == text
    assert len(parse(f"{YOU}\n{escape(text)}").messages) == 1


@settings(max_examples=300)
@given(st.lists(texts, min_size=1, max_size=4), st.sampled_from(["\n", "\r\n"]))
def test_a_reply_streamed_in_any_pieces_reads_back_and_forges_no_turn(deltas, newline):
    before = conversation("first", "one", "second").replace("\n", newline)
    chat = parse(before)
    reply = Reply(chat, chat.draft_index, "model")
    for delta in ["x", *deltas]:
        reply.text += delta
        chat = changed(chat, reply.next_edit)
    expected = reply.text.replace("\r\n", "\n").replace("\r", "\n").rstrip()
    assert said(parse(chat.text)) == [*said(parse(before)), ("assistant", expected), ("user", "")]
    assert chat.text.startswith(before)
    assert chat.text.count("\n") == chat.text.count(newline)


def test_only_the_last_of_several_replies_is_conversation():
    chat = parse(f"{conversation('q', 'first try')}<!-- chat:assistant -->\nsecond try\n{YOU}\nnext")
    assert [(turn.message.body.words, turn.reply.body.text) for turn in chat.turns] == [("q", "second try")]


def test_commands_count_only_alone_on_a_line_outside_code():
    body = parse("/pin\n/etc/hosts\n /explain\n```\n/new\n```\n/remember tabs\nwords").draft.body
    assert [(command.name, command.argument) for command in body.commands] == [("pin", ""), ("remember", "tabs")]
    assert body.words == "/etc/hosts\n /explain\n```\n/new\n```\nwords"


def test_a_message_of_commands_alone_is_no_turn():
    assert [turn.message.body.words for turn in parse(f"/compact\n{conversation('q', 'a', '')}").turns] == ["q"]


@pytest.mark.parametrize(
    ("text", "code", "severity"),
    [("<!-- chat:system -->\nx", "format", "error"), (f"```\n{YOU}\n```", "marker-in-fence", "warning")],
)
def test_a_doubtful_marker_is_reported(text, code, severity):
    assert [(fault.code, fault.severity) for fault in parse(text).faults()] == [(code, severity)]


def test_a_rule_followed_by_prose_is_no_front_matter():
    assert parse("---\nSome words.\n---\nmore").draft.body.words == "---\nSome words.\n---\nmore"


def test_lines_typed_below_a_sent_draft_become_the_next_draft():
    sent = parse(conversation("question"))
    now = parse(f"{sent.text}typed meanwhile\n")
    reply = Reply(sent, 0, "model", text="answer")
    assert said(changed(now, reply.next_edit)) == [
        ("user", "question"),
        ("assistant", "answer"),
        ("user", "typed meanwhile"),
    ]


def test_flags_keep_unknown_attributes():
    chat = parse('## Me <!-- chat:user colour="dark red" -->\nq')
    pinned = changed(chat, lambda now: edits.flag(now, now.draft, "pin"))
    assert pinned.draft.attributes == {"colour": "dark red", "pin": ""}
    assert changed(pinned, lambda now: edits.unflag(now, now.draft, "pin")).text == chat.text


@pytest.mark.parametrize("front", ["", "---\nbudget: 900\n---\n", "---\nmodel: x/y\nbudget: 900\n---\n"])
def test_setting_an_option_keeps_the_others_and_the_words(front):
    chat = changed(parse(f"{front}words"), lambda now: edits.set_option(now, "model", "a/b"))
    assert chat.options() == {**parse(front).options(), "model": "a/b"}
    assert chat.draft.body.words == "words"
