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
