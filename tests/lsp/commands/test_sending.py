import threading

import pytest

from ampersat.chat.file import parse
from tests.support.editor import running_editor, soon
from tests.support.model_server import Answer
from tests.support.sandbox import YOU, conversation


def said(chat):
    return [message.body.text for message in parse(chat.text).messages]


@pytest.fixture(params=["plain", "ours"])
async def editor(sandbox, request):
    async with running_editor(sandbox.root, ours=request.param == "ours") as running:
        yield running


async def halfway(sandbox, chat):
    """Sends, and returns the event that lets the second half of the reply come."""
    more, rest = threading.Event(), threading.Event()
    sandbox.model.answers.append(Answer(("First", " half,", " second half."), held={1: more, 2: rest}))
    await chat.command("send")
    await soon(lambda: "First" in chat.text)
    more.set()
    await soon(lambda: "First half," in chat.text)
    return rest


async def test_a_reply_streams_into_a_chat_that_keeps_its_line_ends(sandbox, editor):
    sandbox.model.answers.append(Answer(("One\n", f"{YOU}\n", "two 😀"), gap=0.05))
    chat = editor.open(conversation("Question").replace("\n", "\r\n"))
    await chat.send()
    assert said(chat) == ["Question", f"One\n{YOU}\ntwo 😀", ""]
    assert "\n" not in chat.text.replace("\r\n", "")


async def test_typing_that_races_each_edit_loses_nothing(sandbox, editor):
    sandbox.model.answers.append(Answer(tuple(f"w{n} " for n in range(20)), gap=0.03))
    chat, keys = editor.open(conversation("Question")), list("abc")
    editor.before_edit = lambda: keys and chat.type(keys.pop(0))
    await chat.send()
    assert said(chat) == ["Question", " ".join(f"w{n}" for n in range(20)), "abc"]


async def test_stop_before_the_first_byte_closes_the_connection_and_changes_nothing(sandbox, editor):
    sandbox.model.answers.append(Answer(held={0: threading.Event()}))
    chat = editor.open("Question")
    await chat.command("send")
    await soon(lambda: sandbox.model.requests)
    await chat.act("Stop")
    await soon(sandbox.model.dropped.is_set)
    await chat.idle()
    assert chat.text == "Question"


async def test_a_stopped_reply_is_kept_as_incomplete_and_can_be_continued(sandbox, editor):
    chat = editor.open("Question")
    await halfway(sandbox, chat)
    await chat.command("stop")
    await chat.idle()
    assert "incomplete" in parse(chat.text).turns[0].reply.attributes
    sandbox.model.answers.append(Answer(("and the rest.",)))
    await chat.act("Continue", "First half")
    await chat.idle()
    assert said(chat) == ["Question", "First half, and the rest.", ""] and "incomplete" not in chat.text


async def test_a_second_send_waits_for_the_first(sandbox, editor):
    chat = editor.open("Question")
    rest = await halfway(sandbox, chat)
    chat.type("Another")
    await chat.command("send")
    rest.set()
    await chat.idle()
    assert said(chat) == ["Question", "First half, second half.", "Another"] and len(sandbox.model.requests) == 1


async def test_a_refused_request_leaves_the_draft_and_names_the_cause(sandbox, editor):
    sandbox.model.answers.append(Answer(status=400, error={"message": "no such deployment"}))
    chat = editor.open("Question")
    await chat.send()
    assert "no such deployment" in (await chat.diagnostic("send-failed")).message and chat.text == "Question"


async def test_a_reply_whose_buffer_was_closed_can_be_put_back(sandbox, editor):
    chat = editor.open("Question")
    await halfway(sandbox, chat)
    chat.close()
    await soon(sandbox.model.dropped.is_set)
    await soon(lambda: any("interrupted-reply.md" in message for message in editor.messages))
    reopened = editor.open("Question")
    await reopened.act("Insert the interrupted reply", "Question")
    await soon(lambda: "incomplete" in reopened.text)
    assert said(reopened) == ["Question", "First half,", ""]


async def test_a_reply_whose_marker_is_deleted_stops_and_overwrites_nothing(sandbox, editor):
    chat = editor.open("Question")
    rest = await halfway(sandbox, chat)
    chat.replace(0, len(chat.text), "Something else")
    rest.set()
    await chat.diagnostic("send-failed")
    assert chat.text == "Something else"
    assert "First half, second half." in next(sandbox.home.rglob("interrupted-reply.md")).read_text()


async def test_a_lone_surrogate_blocks_no_turn(sandbox, editor):
    chat = editor.open("half \ud83d of a pair")
    await chat.send()
    chat.type("again")
    await chat.send()
    assert "half \ufffd of a pair" in sandbox.model.last and len(sandbox.model.requests) == 2


async def waiting(sandbox, chat, *arguments, **answer):
    """Sends to a model that is slow to start, and returns the event that starts it."""
    start = threading.Event()
    sandbox.model.answers.append(Answer(held={0: start}, **answer))
    await chat.command("send", *arguments)
    await soon(lambda: sandbox.model.requests and "chat:assistant" in chat.text)
    return start


async def test_the_next_draft_opens_at_send_and_the_reply_is_incomplete_until_its_end(sandbox, editor):
    sandbox.write({"a.py": "x = 1\n"})
    chat = editor.open("See @a.py")
    start = await waiting(sandbox, chat)
    assert said(chat) == ["See @a.py", "", ""] and " incomplete -->" in chat.text
    chat.type("And @nothing.py")
    await chat.diagnostic("unresolved")
    assert not chat.diagnostics("no-record")
    start.set()
    await chat.idle()
    reply = parse(chat.text).messages[1]
    assert chat.text == (
        f"See @a.py\n\n## scripted <!-- chat:assistant id={reply.id} -->\n\nUnderstood.\n\n{YOU}\n\nAnd @nothing.py"
    )


@pytest.mark.parametrize("line_end", ["", "\n"])
async def test_words_typed_before_the_command_arrives_go_to_the_next_draft(sandbox, editor, line_end):
    chat = editor.open(f"First question{line_end}")
    chat.swap("question", "questionSec")
    (await waiting(sandbox, chat, {"line": 0, "character": len("First question")})).set()
    await chat.idle()
    assert said(chat) == ["First question", "Understood.", "Sec"] and "Sec" not in sandbox.model.last.split("First")[1]


async def test_a_refused_send_joins_the_question_and_what_was_typed_since(sandbox, editor):
    chat = editor.open(conversation("Question"))
    start = await waiting(sandbox, chat, status=400, error={"message": "no"})
    chat.type("    indented")
    start.set()
    await chat.diagnostic("send-failed")
    assert chat.text == f"{YOU}\n\nQuestion\n\n    indented"


async def test_a_retry_that_fails_leaves_the_chat_as_it_was(sandbox, editor):
    chat = editor.open(text := conversation("Question", "Answer", "Next"))
    sandbox.model.answers.append(Answer(status=400, error={"message": "no"}, held={0: (start := threading.Event())}))
    await chat.command("retry", 1)
    await soon(lambda: said(chat) == ["Question", "Answer", "", "Next"])
    start.set()
    await chat.diagnostic("send-failed")
    assert chat.text == text


async def test_text_that_an_undo_takes_out_of_a_streaming_reply_is_put_back(sandbox, editor):
    chat = editor.open("Question")
    rest = await halfway(sandbox, chat)
    chat.swap(" half,", "")
    await soon(lambda: "First half," in chat.text)
    rest.set()
    await chat.idle()
    assert said(chat)[1] == "First half, second half." and "incomplete" not in chat.text


async def test_a_reply_goes_on_after_typing_in_it_and_an_undo(sandbox):
    more, rest = threading.Event(), threading.Event()
    sandbox.model.answers.append(Answer(("First", " half,", " second half."), held={1: more, 2: rest}))
    async with running_editor(sandbox.root, ours=True) as editor:
        chat = editor.open("Question")
        await chat.command("send")
        await soon(lambda: "First" in chat.text)
        chat.swap("First", "FiXrst")
        more.set()
        await soon(lambda: " half," in chat.text)
        await chat.lenses()
        chat.swap(" half,", "")
        rest.set()
        await chat.idle()
        assert said(chat)[1] == "FiXrst half, second half." and "incomplete" not in chat.text


async def test_a_reply_that_lost_its_middle_stays_incomplete_and_can_be_had_whole(sandbox, editor):
    chat = editor.open("Question")
    rest = await halfway(sandbox, chat)
    chat.swap("First half", "F half")
    rest.set()
    await chat.diagnostic("send-failed")
    assert "incomplete" in parse(chat.text).messages[1].attributes
    await chat.act("Insert the interrupted reply", "<!-- chat:assistant")
    await soon(lambda: said(chat)[2] == "First half, second half.")


async def test_an_undo_after_the_end_is_noticed_and_can_be_put_right(sandbox, editor):
    chat = editor.open("Question")
    rest = await halfway(sandbox, chat)
    before_the_end = chat.text
    rest.set()
    await chat.idle()
    whole = chat.text
    chat.replace(0, len(whole), before_the_end)
    await chat.act("Insert the interrupted reply", "<!-- chat:assistant")
    await soon(lambda: chat.text == whole)


async def test_a_reply_that_was_closed_before_its_first_word_is_asked_again_by_continue(sandbox, editor):
    chat = editor.open("Question")
    await waiting(sandbox, chat)
    chat.close()
    reopened = editor.open(chat.text, "renamed.chat.md")
    await reopened.click("Continue")
    await soon(lambda: said(reopened) == ["Question", "Understood.", ""] and "incomplete" not in reopened.text)
    assert sandbox.model.requests[1]["messages"] == sandbox.model.requests[0]["messages"]


async def test_a_note_can_be_accepted_before_the_first_text(sandbox, editor):
    sandbox.settings(tools=True)
    start = threading.Event()
    sandbox.model.answers += [Answer((), calls=(("remember", {"text": "Use tabs."}),)), Answer(held={0: start})]
    chat = editor.open("Question")
    await chat.command("send")
    await soon(lambda: "chat:assistant" in chat.text)
    await chat.act("Remember", "<!-- chat:assistant")
    await editor.says("remembered in")
    start.set()
    await chat.idle()
    assert said(chat)[1] == "Understood." and "Use tabs." in next(sandbox.root.rglob("memory/*.md")).read_text()


async def test_a_dropped_reply_offers_continue(sandbox):
    sandbox.model.answers += [Answer(("First half,",), finish=None), Answer(("and the rest.",))]
    async with running_editor(sandbox.root, asks=True) as editor:
        chat = editor.open("Question")
        await chat.send()
        question, choose = await editor.question()
        assert "send again" not in question.message and [each.title for each in question.actions] == ["Continue"]
        choose(question.actions[0])
        await soon(lambda: said(chat)[1] == "First half, and the rest.")


async def test_a_failed_send_leaves_no_second_copy_of_the_drafts_warnings(sandbox, editor):
    sandbox.model.answers.append(Answer(status=400, error={"message": "no"}))
    chat = editor.open("")
    chat.type("See @nothing.py")
    await chat.send()
    await chat.diagnostic("send-failed")
    assert len(chat.diagnostics("unresolved")) == 1
