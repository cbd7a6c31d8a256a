from tests.support.reading import complaint, offered, read, sent
from tests.support.sandbox import conversation

CHAT = conversation("about cats", "ANSWER_A", "/pin\nabout dogs", "ANSWER_B", "draft")


def test_turns_count_back_and_outlive_a_summary(sandbox):
    summarised = CHAT.replace("ANSWER_A\n", "ANSWER_A\n\n<!-- chat:summary -->\nShort.\n")
    for scope in map(sandbox.scope, (CHAT, summarised)):
        assert sent(scope, "@?1.") == "User:\nabout dogs\n\nAssistant:\nANSWER_B\n"
        assert sent(scope, "@?2's") == "User:\nabout cats\n\nAssistant:\nANSWER_A\n"


def test_a_missing_turn_says_how_many_there_are(sandbox):
    scope = sandbox.scope(CHAT)
    assert "2 earlier turns" in complaint(scope, "@?3") and read(scope, "@?3").notices[0].fixes[0].text == "@?2"
    assert "no @?0" in complaint(scope, "@?0") and "@?1" in complaint(scope, "@?cats")
    assert "no earlier turn" in complaint(sandbox.scope("draft"), "@?1")


def test_turns_complete_by_number_or_word(sandbox):
    scope = sandbox.scope(CHAT)
    assert offered(scope, "@?") == ["@?1", "@?2"] and offered(scope, "@?cat") == offered(scope, "@?2") == ["@?2"]


def test_a_turn_brings_what_it_was_sent_with_unless_that_is_now_denied(sandbox):
    sandbox.write({"a.py": "AS_IT_WAS\n"})
    sandbox.send("look at @a.py")
    sandbox.write({"a.py": "AS_IT_IS\n"})
    assert "AS_IT_WAS" in sent(sandbox.scope(sandbox.read()), "@?1")
    sandbox.write({".ampersatignore": "a.py\n"})
    reading = read(sandbox.scope(sandbox.read()), "@?1")
    assert "AS_IT" not in reading.attachments[0].text and reading.notices[0].code == "denied"
