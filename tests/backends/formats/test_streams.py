"""What holds for every HTTP format."""

import asyncio
import json

import pytest

from ampersat.backends.interface import Finished, Image, Opaque, Usage
from ampersat.errors import ModelError
from ampersat.progress import Progress
from tests.backends.streams import opening, overloaded, reply
from tests.support.releasing import released
from tests.support.sandbox import eventually
from tests.support.wire import HTTP_APIS, Played, asking, assistant, body_of, client, hear, only, sse, user, words

pytestmark = pytest.mark.parametrize("api", HTTP_APIS)
PICTURE = Image("image/png", b"pixels", 1, 1)


def test_a_reply_arrives_one_byte_at_a_time(wire, api):
    wire.script = [Played(reply(api, "Größe\u2028", "\x85😀\r\n", "data: }"), bytewise=True)]
    events = hear(wire.model(api))
    assert words(events) == "Größe\u2028\x85😀\r\ndata: }"
    assert events[-1] == Finished("stop", Usage(100, 7, 0 if api == "ollama" else 60))


def test_what_is_posted_is_the_body_and_is_valid_utf8(wire, api):
    wire.script = [Played(reply(api, "Yes"))]
    model, request = wire.model(api, extra_body={"options": {"seed": 1}}), asking("caf\udce9.txt")
    hear(model, request)
    (post,) = wire.posts
    assert post.body == body_of(model, request) and post.body["options"]["seed"] == 1
    assert "caf\ufffd.txt" in json.dumps(post.body, ensure_ascii=False) and "temperature" not in str(post.body)
    paths = ("/v1/chat/completions", "/v1/responses", "/v1/messages", "/api/chat")
    assert post.path == paths[HTTP_APIS.index(api)]


def test_an_error_in_mid_stream_keeps_the_text_and_is_not_retried(wire, api):
    wire.script = [Played(opening(api, "So far") + overloaded(api))]
    with pytest.raises(ModelError, match="We are overloaded"):
        hear(wire.model(api), into=(events := []))
    assert words(events) == "So far" and len(wire.posts) == 1


def test_an_error_event_before_any_text_is_retried(wire, api):
    wire.script = [Played(overloaded(api)), Played(reply(api, "Now"))]
    events = hear(wire.model(api))
    assert words(events) == "Now" and "We are overloaded" in only(Progress, events)[0].message


@pytest.mark.parametrize("broken", [False, True])
def test_a_stream_without_its_ending_is_an_error(wire, api, broken):
    wire.script = [Played(opening(api, "So far"), broken=broken)]
    with pytest.raises(ModelError, match="send again"):
        hear(wire.model(api), into=(events := []))
    assert words(events) == "So far" and len(wire.posts) == 1


def test_a_connection_dropped_before_any_text_is_retried(wire, api):
    wire.script = [Played(broken=True), Played(reply(api, "Now"))]
    assert words(hear(wire.model(api))) == "Now"


def test_a_web_page_is_not_taken_for_a_model(wire, api):
    wire.script = [Played(b"<html>\n\n<title>Sign in</title>\n<style>a {}\n\n</style></html>")]
    with pytest.raises(ModelError, match=r"Sign in.*base_url"):
        hear(wire.model(api))
    assert len(wire.posts) == 1


def test_events_of_the_wrong_shape_are_a_plain_error(wire, api):
    wire.script = [Played(sse({"choices": 3, "message": 3, "response": 3, "type": "content_block_start"}))]
    with pytest.raises(ModelError):
        hear(wire.model(api))


async def test_stop_closes_the_connection_before_the_first_byte(wire, api):
    wire.script = [Played(silent=True)]
    waiting = asyncio.ensure_future(anext(client().stream(wire.model(api), released(asking()))))
    await asyncio.to_thread(eventually, lambda: wire.posts)
    waiting.cancel()
    assert await asyncio.to_thread(wire.hung_up.wait, 60)
    await client().close()


def test_an_image_goes_only_to_a_model_that_sees(wire, api):
    request = asking(user("What is this?", PICTURE))
    assert "cGl4ZWxz" in str(body_of(wire.model(api, vision=True), request))
    blind = str(body_of(wire.model(api), request))
    assert "cGl4ZWxz" not in blind and "cannot see images" in blind


def test_empty_replies_and_another_apis_reasoning_are_left_out(wire, api):
    sent = str(body_of(wire.model(api), asking("One", assistant("", Opaque("other", "secret")), "Two")))
    assert "assistant" not in sent and "secret" not in sent
