"""Turns that end badly: what the chat keeps, what the user is told, and what is counted."""

import io
import random

import PIL.Image
import pytest

from ampersat import tokens
from ampersat.backends import interface
from ampersat.chat.file import parse
from tests.backends.streams import delta
from tests.support.editor import running_editor, soon
from tests.support.model_server import Answer, words_in
from tests.support.sandbox import conversation
from tests.support.wire import Played, WireServer, sse

THINKING = ("<think>", "Let me see.")


def costing(dollars, chunks=("Understood.",), **more):
    return Answer(chunks, usage={"prompt_tokens": 1000, "completion_tokens": 10, "cost": dollars}, **more)


def headline(sandbox):
    return sandbox.run("explain", "a.chat.md", "--brief").stdout


def noise(seed, side):
    data = io.BytesIO()
    PIL.Image.frombytes("RGB", (side, side), random.Random(seed).randbytes(side * side * 3)).save(data, "PNG")
    return data.getvalue()


@pytest.mark.parametrize(
    "chunks, finish, message",
    [
        (THINKING, "length", "spent all 16,000 tokens on thinking, which cost $0.50; lower effort"),
        ((), "content_filter: SAFETY", "declined to continue (SAFETY) and wrote nothing, which cost $0.50; rephrase"),
        ((), "odd", "ended early (odd) and wrote nothing, which cost $0.50; send again"),
        ((" ",), "stop", "sent an empty reply, which cost $0.50; send again"),
    ],
)
def test_a_paid_request_without_text_is_explained_and_counted(sandbox, model, chunks, finish, message):
    model.answers = [costing(0.5, chunks, finish=finish), costing(0.25)]
    said = sandbox.send("Think hard", fails=True).stderr
    assert message in said and "Continue" not in said and sandbox.read() == "Think hard\n"
    assert "chat $0.50" in headline(sandbox)
    sandbox.send("Or less hard")
    assert "chat $0.75" in headline(sandbox)


def test_thinking_that_breaks_off_counts_as_a_request_of_unknown_price(sandbox, model):
    model.answers = [costing(0.25), Answer(THINKING, finish="abort")]
    model.usual = Answer(status=400, error="not now")
    sandbox.send("One")
    sandbox.send("Two", fails=True)
    sandbox.run("send", "a.chat.md", fails=True)
    assert "chat $0.25 and 1 of unknown price" in headline(sandbox)


def test_attempts_that_broke_off_are_counted_beside_those_that_have_a_price(sandbox, model):
    looking = costing(0.25, (), calls=(("list_dir", {"path": "."}),))
    model.answers = [Answer(THINKING, finish="abort"), looking, Answer(("So far",), finish="abort")]
    sandbox.send("One", fails=True)
    assert "chat $0.25 and 2 of unknown price" in headline(sandbox)


@pytest.mark.parametrize("ours", [False, True])
async def test_in_an_editor_thinking_leaves_the_reply_and_an_empty_turn_reaches_the_total(sandbox, model, ours):
    model.answers = [costing(0.25, ("Hm, a sum.", "</think>It is four."), gap=0.1), costing(0.5, (), finish="length")]
    async with running_editor(sandbox.root, ours=ours) as editor:
        chat = editor.open("Add up")
        await chat.send()
        assert [message.body.text for message in parse(chat.text).messages] == ["Add up", "It is four.", ""]
        chat.type("And more")
        await chat.send()
        assert "wrote nothing" in (await chat.diagnostic("send-failed")).message
        assert "Continue" not in await chat.actions("And more")

        async def counted():
            return "chat $0.75" in str([await chat.hints(), await chat.lenses()])

        await soon(counted)


def test_a_file_that_is_emptied_and_used_again_starts_a_new_total(sandbox, model):
    model.answers = [costing(0.5, ()), costing(0.25), costing(0.1)]
    sandbox.send("One", fails=True)
    sandbox.send("Again")
    sandbox.write({"a.chat.md": ""})
    sandbox.send("Another matter")
    assert "chat $0.10" in headline(sandbox)


@pytest.mark.parametrize("notes", ["Short.", "Padding. " * 500, ""], ids=["kept", "discarded", "failed"])
def test_a_summary_is_counted_once_whatever_becomes_of_it(sandbox, model, notes):
    sandbox.write({"a.chat.md": conversation(*["Words. " * 20] * 8, "/compact")})
    model.answers = [costing(0.5, (notes,))]
    sandbox.run("send", "a.chat.md", fails=not notes)
    assert "chat $0.50" in headline(sandbox) and bool(parse(sandbox.read()).summary) == (notes == "Short.")


def test_an_unknown_ending_leaves_the_reply_incomplete_and_is_quoted(sandbox, model):
    model.answers = [Answer(("Half",), finish="unheard_of")]
    assert "ended early (unheard_of); use Continue" in sandbox.send("Go").stderr
    assert "incomplete" in parse(sandbox.read()).turns[0].reply.attributes


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_thinking_with_only_a_closing_tag_leaves_the_chat_and_the_record(sandbox, model, newline):
    sandbox.write({"a.chat.md": f"Add up{newline}"})
    model.answers = [Answer(("\nHm, a sum. ", "SCRATCH\n</thi", "nk>\n\nIt is", " four.\nSurely."))]
    sandbox.run("send", "a.chat.md")
    reply = parse(sandbox.read()).turns[0].reply
    assert (
        reply.body.raw == "\nIt is four.\nSurely.\n\n".replace("\n", newline) and "incomplete" not in reply.attributes
    )
    assert sandbox.project().records([reply.id])[reply.id].reply == "It is four.\nSurely."


def test_an_overflow_after_text_keeps_the_one_reply_and_is_not_sent_again(sandbox):
    with WireServer() as server:
        overflow = {"error": {"message": "maximum context length is 8000 tokens"}}
        server.script = [Played(sse(delta(content="So far"), overflow))]
        sandbox.settings(provider={"base_url": f"{server.url}/v1"})
        assert "the context is full" in sandbox.send("Go", fails=True).stderr
    (reply,) = parse(sandbox.read()).turns[0].replies
    assert len(server.posts) == 1 and reply.body.text == "So far" and "incomplete" in reply.attributes


def test_a_request_over_the_limit_for_a_minute_is_fitted_to_it_and_so_are_later_ones(sandbox, model):
    sandbox.write({"a.py": "".join(f"value_{n} = {n}\n" for n in range(3000))})
    message = "Request too large for gpt on tokens per min (TPM): Limit 8000, Requested 40000."
    model.answers = [Answer(status=429, error={"message": message, "code": "rate_limit_exceeded"})]
    assert "only 8,000 tokens a minute" in sandbox.send("See @a.py").stderr
    sandbox.ask("And @a.py")
    sizes = [tokens.count(words_in(request)) + request["max_tokens"] for request in model.requests]
    assert len(sizes) == 3 and sizes[0] > 8000 >= max(sizes[1:])


@pytest.fixture
def pictures(sandbox, model):
    """Gives a function that sends a message, and returns how many images its last request had."""
    sandbox.settings(provider={"base_url": f"{model.url}/v1", "context_window": 1_000_000, "vision": True})

    def send(words):
        done = sandbox.send(words)
        return str(model.requests[-1]).count("data:image/png"), done.stderr

    return send


def test_the_oldest_images_give_way_when_all_are_too_large_together(sandbox, model, pictures):
    side = 1100
    fitting = interface.MAX_IMAGE_BYTES // (side * side * 3)
    sandbox.write({f"{n}.png": noise(n, side) for n in range(fitting + 1)})
    pictures("See @0.png")
    count, said = pictures("See " + " ".join(f"@{n + 1}.png" for n in range(fitting)))
    assert count == fitting and "@0.png is no longer sent" in said and "small enough" in model.last


def test_a_request_with_too_many_bytes_is_sent_again_without_its_oldest_images(sandbox, model, pictures):
    sandbox.write({f"{n}.png": noise(n, 200) for n in range(4)})
    for n in range(4):
        pictures(f"See @{n}.png")
    model.answers = [Answer(status=413, error={"type": "request_too_large", "message": "Request too large"})]
    count, said = pictures("Compare them")
    assert 0 < count <= 2 and "fitted again" in said and "@0.png is no longer sent" in said
    assert pictures("And now?")[0] == count and len(model.requests) == 7
