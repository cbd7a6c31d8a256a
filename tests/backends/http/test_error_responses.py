import asyncio
import contextlib
import email.utils
import socket
import socketserver
import threading
import time

import pytest

from ampersat.backends.http import connection
from ampersat.backends.http.error_responses import provider_error
from ampersat.backends.retry import RETRIES
from ampersat.errors import ModelError, WindowError
from ampersat.progress import Progress
from tests.backends.streams import reply
from tests.support.releasing import released
from tests.support.wire import Played, asking, client, hear, model_for, only, words

FINE = Played(reply("chat-completions", "Fine"))
SPENT = {"error_code": "enforced_spend_limit_reached"}
TOO_LARGE = "Request too large for gpt-5 in organization org-1 on tokens per min (TPM): Limit 200000, Requested 208334."


def error(message, **more):
    return {"error": {"message": message, **more}}


def judged(answer, status, headers=None):
    return provider_error(client().keys, model_for(base_url="http://127.0.0.1/v1"), answer, status, headers)


@contextlib.contextmanager
def answering(answer):
    """Gives the port of a server that answers anything with these bytes and hangs up. For None it stays silent."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError):
                self.request.recv(65_536)
                if answer is not None:
                    self.request.sendall(answer)
                    self.request.shutdown(socket.SHUT_WR)
                while self.request.recv(65_536):
                    pass

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@pytest.mark.parametrize("status", [408, 409, 429, 500, 502, 503, 529])
def test_a_temporary_error_is_retried_and_the_user_is_told(wire, status):
    wire.script = [Played(error("Too busy"), status), FINE]
    events = hear(wire.model())
    assert words(events) == "Fine"
    assert f"answered {status}: Too busy; retry 1 of {RETRIES}" in only(Progress, events)[0].message


def test_retries_come_to_an_end(wire):
    wire.script = [Played(b"<html><title>Bad Gateway</title></html>", 502)]
    with pytest.raises(ModelError, match="answered 502: Bad Gateway; try again later"):
        hear(wire.model())
    assert len(wire.posts) == RETRIES + 1


def test_a_refused_connection_is_retried_and_has_a_remedy():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(ModelError, match=r"cannot be reached at http://127\.0\.0\.1:\d+/v1 .*start its server"):
            hear(model_for(base_url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1"), into=(events := []))
    assert len(only(Progress, events)) == RETRIES


def test_https_to_a_plain_server_is_not_retried_and_names_the_scheme():
    with answering(b"HTTP/1.1 400 Bad Request\r\n\r\n") as port, pytest.raises(ModelError, match="does not speak TLS"):
        hear(model_for(base_url=f"https://127.0.0.1:{port}/v1"), into=(events := []))
    assert not events


@pytest.mark.parametrize("answer", [b"", None], ids=["closed", "silent"])
def test_a_handshake_that_gets_no_answer_is_retried(answer, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.1)
    with answering(answer) as port, pytest.raises(ModelError, match="cannot be reached"):
        hear(model_for(base_url=f"https://127.0.0.1:{port}/v1"), into=(events := []))
    assert len(only(Progress, events)) == RETRIES


def test_a_broken_response_that_mentions_a_certificate_is_not_taken_for_a_trust_error():
    with answering(b"certificate\r\n\r\n") as port, pytest.raises(ModelError, match=r"broke .*certificate"):
        hear(model_for(base_url=f"http://127.0.0.1:{port}/v1"))


@pytest.mark.parametrize(
    "status, answer, remedy",
    [
        (401, error("Wrong key"), "Wrong key; check api_key_env"),
        (400, [error("API key not valid. Please pass a valid API key.")], "check api_key_env"),
        (402, error("Pay up"), "Pay up; add credit"),
        (429, error("Spent", code="insufficient_quota"), "add credit"),
        (429, error("Spent", type="exceeded_current_quota_error"), "add credit"),
        (400, error("Your credit balance is too low"), "add credit"),
        (404, {"detail": "Not Found"}, "Not Found; check the model's name"),
        (413, error("Too large", type="request_too_large"), "smaller files"),
        (500, error("image input is not supported - hint: provide the mmproj"), "vision = false"),
        (400, {"message": '"auto" tool choice requires --enable-auto-tool-choice'}, "tools = false"),
        (400, error("max_tokens is too large: 9000"), "lower max_output"),
        (400, error("Provider returned error", metadata={"raw": "no such field"}), "no such field"),
        (429, error("Limited", type="rate_limit_error", details=SPENT), "raise the account's spending limit"),
        (400, error("You have reached your specified API usage limits."), "raise the account's spending limit"),
        (402, error("This request requires more credits, or fewer max_tokens"), "add credit.*lower max_output"),
        (403, error("The model requires moderation. Your input was flagged", code=403), "flagged; rephrase"),
        (429, error(TOO_LARGE), "only 200,000 tokens a minute"),
        (429, error("Request too large on output tokens per minute (OTPM): Limit 1000"), "lower max_output"),
        (307, b"", "Temporary Redirect; .*base_url"),
    ],
)
def test_a_permanent_error_is_not_retried_and_names_its_remedy(wire, status, answer, remedy):
    wire.script = [Played(answer, status)]
    with pytest.raises(ModelError, match=remedy):
        hear(wire.model())
    assert len(wire.posts) == 1


def test_the_servers_word_on_retrying_wins():
    assert not judged(error("No"), 500, {"x-should-retry": "false"}).passing
    assert judged(error("No"), 400, {"x-should-retry": "true"}).passing


@pytest.mark.parametrize(
    "headers, details, seconds",
    [
        ({"retry-after": "7"}, [], 7),
        ({"retry-after": "7", "retry-after-ms": "1500"}, [], 1.5),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, [], 0),
        ({"retry-after": "soon"}, [], None),
        ({"retry-after": "nan"}, [], None),
        ({}, [{"links": []}, {"retryDelay": "12s"}], 12),
    ],
)
def test_the_wait_is_read_wherever_it_is_given(headers, details, seconds):
    assert judged([error("Slow down", details=details)], 429, headers).retry_after == seconds


@pytest.mark.parametrize(
    "words, seconds",
    [
        ("Please try again in 15.054s. Visit", 15.054),
        ("Please try again in 799ms.", 0.799),
        ("Please try again in 1m30.5s", 90.5),
        ("Please retry after 20 seconds.", 20),
        ("Try again in 2 minutes", 120),
        ("Try again in a while", None),
    ],
)
def test_a_wait_in_the_words_of_an_error_event_is_kept_to(words, seconds):
    found = judged(error(f"Rate limit reached: Limit 30000, Requested 2000. {words}", code="rate_limit_exceeded"), None)
    assert found.passing and found.retry_after == pytest.approx(seconds)


def test_a_very_long_wait_is_reported_and_not_sat_out(wire):
    wire.script = [Played(error("Slow down"), 429, {"Retry-After": email.utils.formatdate(time.time() + 7200)})]
    with pytest.raises(ModelError, match=r"Slow down; it asks for a wait of 1[12]\d minutes"):
        hear(wire.model())


async def test_a_wait_is_as_long_as_asked_and_can_be_cancelled(wire):
    wire.script = [Played(error("Slow down"), 429, {"Retry-After": "100"}), FINE]
    events = client().stream(wire.model(), released(asking()))
    assert "in 100.0 s" in (await anext(events)).message
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(anext(events), 0.2)
    assert len(wire.posts) == 1
    await client().close()


@pytest.mark.parametrize(
    "answer, tokens, window",
    [
        (error("too long", type="exceed_context_size_error", n_prompt_tokens=3031, n_ctx=2048), 3031, 2048),
        (error("request (3031 tokens) exceeds the available context size (2048 tokens)"), 3031, 2048),
        ({"error": "the input length exceeds the context length"}, None, None),
        (error("prompt is too long: 201,500 tokens > 200,000 maximum"), 201_500, 200_000),
        (error("input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000"), 190_000, 200_000),
        (
            error("This model's maximum context length is 8192 tokens. Your messages resulted in 9000 tokens"),
            9000,
            8192,
        ),
        (
            error("maximum context length is 8192 tokens. You requested 9000 (7000 in the messages, 2000...)"),
            7000,
            8192,
        ),
        (error("Your input exceeds the context window of this model.", code="context_length_exceeded"), None, None),
        ([error("The input token count (1200) exceeds the maximum number of tokens allowed (1000).")], 1200, 1000),
        (error("Your request exceeded model token limit: 262144 (requested: 270000)"), 270_000, 262_144),
        (error("The input (5000 tokens) is longer than the model's context length (4096 tokens)."), 5000, 4096),
        (error("maximum context length is 4096 tokens. Your prompt contains at least 3073 input tokens"), None, 4096),
        (error("You passed 8193 input tokens. However, the model's context length is only 8192 tokens"), 8193, 8192),
        (error(TOO_LARGE), None, 200_000),
        (error("Prompt 超长", code="1261"), None, None),
    ],
)
def test_an_overflow_carries_the_servers_numbers(answer, tokens, window):
    found = judged(answer, 400)
    assert isinstance(found, WindowError) and (found.tokens, found.window, found.passing) == (tokens, window, False)


def test_a_servers_words_are_kept_to_one_short_line():
    message = str(judged(error("red\x1b[31m\nline " + "x" * 50_000), 400))
    assert message.isprintable() and len(message) < 1000
