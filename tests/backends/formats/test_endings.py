"""How a response ends: by a finish reason, at one of our limits, or with something malformed."""

import json

import pytest

from ampersat.backends import streaming
from ampersat.backends.formats.parts import MAX_ARGUMENT_CHARACTERS, MAX_CALLS
from ampersat.backends.http import connection
from ampersat.backends.interface import Finished, ToolCall
from ampersat.errors import ModelError, RunawayError
from tests.backends.streams import block, completed, delta, ending, item, opening
from tests.support.wire import HTTP_APIS, Played, hear, ndjson, only, sse

REFUSAL = {"stop_reason": "refusal", "stop_details": {"type": "refusal", "explanation": "It could do harm."}}
MALFORMED = "function_call_filter: MALFORMED_FUNCTION_CALL"


def incomplete(reason):
    return {"type": "response.incomplete", "response": {"incomplete_details": {"reason": reason}}}


def calls(api, *made):
    """A whole reply that makes these calls, each given as (id, name, the JSON of its arguments)."""
    if api == "anthropic":
        starts = (
            {"type": "tool_use", "id": call_id, "name": name, "partial_json": text} for call_id, name, text in made
        )
        return sse(*(event for index, start in enumerate(starts) for event in block(index, start)), *ending("tool_use"))
    if api == "responses":
        items = (item(type="function_call", call_id=call_id, name=name, arguments=text) for call_id, name, text in made)
        return sse(*items, completed())
    listed = [{"index": n, "id": c[0], "function": {"name": c[1], "arguments": c[2]}} for n, c in enumerate(made)]
    if api == "ollama":
        return ndjson({"message": {"tool_calls": listed}, "done": True})
    return sse(delta("tool_calls", tool_calls=listed))


@pytest.mark.parametrize(
    "api, stream, reason, detail",
    [
        ("chat-completions", sse(delta("STOP")), "stop", ""),
        ("chat-completions", sse(delta("eos")), "stop", ""),
        ("chat-completions", sse(delta("content_filter: RECITATION")), "refusal", "RECITATION"),
        ("chat-completions", sse(delta(MALFORMED), "[DONE]"), "other", MALFORMED),
        ("chat-completions", sse(delta("unheard\x1bof")), "other", "unheard of"),
        ("anthropic", sse(*ending("stop_sequence")), "stop", ""),
        ("anthropic", sse(*ending("model_context_window_exceeded")), "other", "model_context_window_exceeded"),
        ("anthropic", sse({"type": "message_delta", "delta": REFUSAL}), "refusal", "It could do harm"),
        ("responses", sse(incomplete("reasoning_deadline_exceeded")), "other", "reasoning_deadline_exceeded"),
        ("responses", sse(completed(status="cancelled")), "other", "cancelled"),
        ("ollama", ndjson({"done": True, "done_reason": "unload"}), "other", "unload"),
    ],
)
def test_only_a_known_good_ending_is_a_stop_and_any_other_keeps_the_servers_word(wire, api, stream, reason, detail):
    wire.script = [Played(stream)]
    assert hear(wire.model(api)) == [Finished(reason, detail=detail)]


@pytest.mark.parametrize("api", HTTP_APIS)
@pytest.mark.parametrize(
    "call", [([1], ["grep"], "{}"), ("c", "a b", '{"x": NaN}'), ("c", None, '{"x": ' + "[" * 200 + "]" * 200 + "}")]
)
def test_a_malformed_call_becomes_one_that_can_be_answered_and_sent_back(wire, api, call):
    wire.script = [Played(calls(api, call))]
    (made,) = only(ToolCall, hear(wire.model(api)))
    assert isinstance(made.id, str) and (made.name, made.arguments) == ("misnamed", {})


@pytest.mark.parametrize("api", HTTP_APIS)
def test_text_that_is_no_text_is_the_servers_fault(wire, api):
    wire.script = [Played(opening(api, 5))]
    with pytest.raises(ModelError, match="does not fit api"):
        hear(wire.model(api))


@pytest.mark.parametrize("api", HTTP_APIS)
def test_endless_calls_are_stopped(wire, api):
    wire.script = [Played(calls(api, *((f"c{n}", "grep", "{}") for n in range(MAX_CALLS + 1))))]
    with pytest.raises(RunawayError, match=f"{MAX_CALLS} tool calls"):
        hear(wire.model(api))


@pytest.mark.parametrize("api", ["responses", "anthropic", "ollama"])
def test_overlong_arguments_are_not_kept(wire, api):
    wire.script = [Played(calls(api, ("c", "grep", json.dumps({"pattern": "x" * MAX_ARGUMENT_CHARACTERS}))))]
    assert "too long" in only(ToolCall, hear(wire.model(api)))[0].error


@pytest.mark.parametrize(
    "api, piece, limit",
    [
        ("chat-completions", sse(delta(reasoning_content="x" * 100)), "10,000 characters"),
        ("chat-completions", sse(delta(content="x" * 100)), "10,000 characters"),
        ("chat-completions", sse(delta(tool_calls=[{"function": {"arguments": "x" * 1000}}])), "one tool call"),
        ("ollama", ndjson({"message": {"thinking": "x" * 100}}), "10,000 characters"),
        ("anthropic", sse({"type": "content_block_delta", "delta": {"partial_json": "x" * 2000}}), "1 MB"),
        ("responses", sse({"type": "response.function_call_arguments.delta", "delta": "x" * 2000}), "1 MB"),
    ],
    ids=range(6),
)
def test_an_endless_stream_is_stopped_and_not_tried_again(wire, monkeypatch, api, piece, limit):
    monkeypatch.setattr(streaming, "MAX_CHARACTERS", 10_000)
    monkeypatch.setattr(connection, "MIN_RESPONSE_LIMIT", 1_000_000)
    wire.script = [Played(piece * 600)]
    with pytest.raises(RunawayError, match=limit):
        hear(wire.model(api, max_output=100))
    assert len(wire.posts) == 1
