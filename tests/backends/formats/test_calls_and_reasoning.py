"""Parallel calls and reasoning, read from each API and sent back to it."""

import pytest

from ampersat.backends.interface import (
    Finished,
    Opaque,
    Reasoning,
    RequestMessage,
    Text,
    ToolCall,
    ToolResult,
    ToolSpec,
    Usage,
)
from tests.backends.streams import block, completed, delta, ending, item, reply
from tests.support.wire import Played, asking, assistant, body_of, hear, model_for, ndjson, only, sse, words

TOOLS = (ToolSpec("read", "Read a file.", {"type": "object"}),)
CALLS = [ToolCall("one", "read", {"path": "a"}), ToolCall("two", "read", {"path": "b"})]
A, B = '{"path": "a"}', '{"path": "b"}'


def round_trip(wire, api, stream):
    """The events of a reply, and the request that answers its calls."""
    wire.script = [Played(stream, bytewise=True)]
    events = hear(wire.model(api))
    results = RequestMessage("tool", tuple(ToolResult(call.id, call.name, "found") for call in only(ToolCall, events)))
    said = assistant(*only(Text | ToolCall | Opaque, events))
    return events, body_of(wire.model(api), asking("Look", said, results, tools=TOOLS))


def piece(arguments, name=None, **fields):
    return delta(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


def test_chat_completions_calls_may_interleave(wire):
    stream = sse(
        *(delta(reasoning_content="I need "), delta(reasoning_content="both.")),
        *(piece("", "read", index=0, id="one"), piece(B[:4], "read", index=1, id="two")),
        *(piece(A, index=0), piece(B[4:], index=1), delta("tool_calls"), "[DONE]"),
    )
    events, sent = round_trip(wire, "chat-completions", stream)
    assert only(ToolCall, events) == CALLS and words(events, Reasoning) == "I need both." and not words(events)
    assert sent["messages"][2:] == [
        {
            "role": "assistant",
            "content": None,
            "reasoning_content": "I need both.",
            "tool_calls": [
                {"id": "one", "type": "function", "function": {"name": "read", "arguments": A}},
                {"id": "two", "type": "function", "function": {"name": "read", "arguments": B}},
            ],
        },
        {"role": "tool", "tool_call_id": "one", "content": "found"},
        {"role": "tool", "tool_call_id": "two", "content": "found"},
    ]


@pytest.mark.parametrize(
    "first, second", [({"id": "one"}, {"id": "two"}), ({"id": ""}, {"id": ""}), ({"index": 0}, {"index": 0})]
)
def test_geminis_calls_stay_apart_and_keep_their_signature(wire, first, second):
    signature = {"google": {"thought_signature": "sig"}}
    signing = delta(tool_calls=[{"extra_content": signature}])
    stream = sse(piece(A, "read", **first), signing, piece(B, "read", **second), delta("stop"), "[DONE]")
    one, two = round_trip(wire, "chat-completions", stream)[1]["messages"][2]["tool_calls"]
    assert (one["function"]["arguments"], two["function"]["arguments"]) == (A, B) and "" != one["id"] != two["id"]
    assert one["extra_content"] == signature and "extra_content" not in two


def test_openrouters_reasoning_details_are_merged_and_returned(wire):
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "index": 0, "data": "x"}
    details = ({**text, "text": "Hm"}, {**text, "text": "m.", "signature": None}, {**text, "signature": "sig"}, sealed)
    stream = sse(*(delta(reasoning_details=[d]) for d in details), piece(A, "read", id="one"), delta("tool_calls"))
    sent = round_trip(wire, "chat-completions", stream)[1]
    assert sent["messages"][2]["reasoning_details"] == [{**text, "text": "Hmm.", "signature": "sig"}, sealed]


@pytest.mark.parametrize(
    "arguments, finish, problem",
    [
        ('{"path": "a', "length", "limit"),
        ("", "length", "limit"),
        ("{'a'}", "stop", "not JSON"),
        ("[]", "stop", "object"),
    ],
)
def test_broken_arguments_are_flagged_and_never_sent_back(wire, arguments, finish, problem):
    events, sent = round_trip(wire, "chat-completions", sse(piece(arguments, "read", id="one"), delta(finish)))
    assert problem in only(ToolCall, events)[0].error
    assert sent["messages"][2]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_kimi_gets_reasoning_with_every_call():
    thought = Opaque("chat-completions", {"message": {"reasoning_content": "Hm."}, "calls": {}})
    sent = body_of(model_for("kimi/kimi-k3"), asking(assistant(CALLS[0]), assistant(thought, CALLS[1])))
    assert [message.get("reasoning_content") for message in sent["messages"]] == [None, " ", "Hm."]


def test_a_server_that_does_not_stream_is_understood(wire):
    wire.script = [Played({"choices": [{"message": {"content": "Whole"}, "finish_reason": "stop"}]})]
    assert hear(wire.model()) == [Text("Whole"), Finished("stop")]


THINKING = block(
    0,
    {"type": "thinking", "thinking": ""},
    {"type": "thinking_delta", "thinking": "I need both."},
    {"type": "signature_delta", "signature": "sig"},
)


def use(index, call_id, *pieces):
    deltas = ({"type": "input_json_delta", "partial_json": text} for text in pieces)
    return block(index, {"type": "tool_use", "id": call_id, "name": "read", "input": {}}, *deltas)


def test_anthropics_blocks_go_back_unchanged_and_in_order(wire):
    usage = {"input_tokens": 5, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 15, "output_tokens": 1}
    stream = sse(
        {"type": "message_start", "message": {"usage": usage}},
        *THINKING,
        *block(1, {"type": "text", "text": ""}, {"type": "text_delta", "text": "Looking."}),
        *use(2, "one", A[:3], A[3:]),
        *block(3, {"type": "redacted_thinking", "data": "sealed"}),
        {"type": "a_new_kind_of_event"},
        *use(4, "two"),
        *ending("tool_use", output_tokens=30),
    )
    events, sent = round_trip(wire, "anthropic", stream)
    assert words(events, Reasoning) == "I need both." and events[-1] == Finished("stop", Usage(100, 30, 80, 15))
    assert sent["messages"][1]["content"] == [
        {"type": "thinking", "thinking": "I need both.", "signature": "sig"},
        {"type": "text", "text": "Looking."},
        {"type": "tool_use", "id": "one", "name": "read", "input": {"path": "a"}},
        {"type": "redacted_thinking", "data": "sealed"},
        {"type": "tool_use", "id": "two", "name": "read", "input": {}},
    ]
    assert [result["tool_use_id"] for result in sent["messages"][2]["content"]] == ["one", "two"]


def test_anthropics_call_cut_by_the_limit_is_flagged(wire):
    events, _ = round_trip(wire, "anthropic", sse(*use(0, "one", A), *use(1, "two"), *ending("max_tokens")))
    assert [bool(call.error) for call in only(ToolCall, events)] == [False, True] and events[-1].reason == "length"


def test_reasoning_that_anthropic_refuses_is_dropped_once(wire):
    refusal = {"error": {"message": "messages.1.content.0: the block is bound to a different conversation"}}
    wire.script = [Played(refusal, 400), Played(reply("anthropic", "Done"))]
    request = asking("Look", assistant(Opaque("anthropic", {"type": "thinking"}), "Looking."), "Go on")
    assert words(hear(wire.model("anthropic"), request)) == "Done"
    assert ["thinking" in str(post.body) for post in wire.posts] == [True, False]


def test_refused_reasoning_stays_out_of_later_retries(wire):
    refusal = Played({"error": {"message": "the block is bound to a different conversation"}}, 400)
    wire.script = [refusal, Played(b"Too busy", 529), Played(reply("anthropic", "Done"))]
    request = asking("Look", assistant(Opaque("anthropic", {"type": "thinking"}), "Looking."), "Go on")
    assert words(hear(wire.model("anthropic"), request)) == "Done"
    assert ["thinking" in str(post.body) for post in wire.posts] == [True, False, False]


def test_a_failed_attempt_leaves_no_reasoning_data_behind(wire):
    wire.script = [Played(sse(*THINKING)), Played(sse(*THINKING, *use(1, "one", A), *ending("tool_use")))]
    assert len(only(Opaque, hear(wire.model("anthropic")))) == 1 and len(wire.posts) == 2


def test_responses_items_go_back_whole_and_nothing_is_stored(wire):
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
    calls = [
        {"type": "function_call", "call_id": c, "name": "read", "arguments": a} for c, a in (("one", A), ("two", B))
    ]
    stream = sse(
        {"type": "response.output_item.added", "item": {**thought, "encrypted_content": "sea"}},
        {"type": "response.reasoning_summary_text.delta", "delta": "I need both."},
        item(**thought),
        {"type": "response.output_text.delta", "delta": "Looking."},
        item(type="message", phase="commentary"),
        *(item(**call, id="fc", status="completed") for call in calls),
        completed(),
    )
    events, sent = round_trip(wire, "responses", stream)
    assert only(ToolCall, events) == CALLS and words(events, Reasoning) == "I need both."
    results = [{"type": "function_call_output", "call_id": call.id, "output": "found"} for call in CALLS]
    said = {"type": "message", "role": "assistant", "content": "Looking.", "phase": "commentary"}
    assert sent["input"][2:] == [thought, said, *calls, *results]
    assert sent["store"] is False and sent["tools"][0]["strict"] is False


@pytest.mark.parametrize("cause, reason", [("max_output_tokens", "length"), ("content_filter", "refusal")])
def test_an_incomplete_response_says_why(wire, cause, reason):
    response = {"status": "incomplete", "incomplete_details": {"reason": cause}}
    wire.script = [Played(sse({"type": "response.incomplete", "response": response}))]
    assert hear(wire.model("responses")) == [Finished(reason)]


def test_ollamas_calls_go_back_as_objects_with_their_thinking(wire):
    calls = [{"id": call.id, "function": {"name": "read", "arguments": call.arguments}} for call in CALLS]
    stream = ndjson({"message": {"thinking": "I need both."}}, {"message": {"tool_calls": calls}}, {"done": True})
    events, sent = round_trip(wire, "ollama", stream)
    assert only(ToolCall, events) == CALLS and words(events, Reasoning) == "I need both."
    assert sent["messages"][2] == {"role": "assistant", "content": "", "tool_calls": calls, "thinking": "I need both."}
    assert sent["messages"][3]["tool_name"] == "read" and (sent["truncate"], sent["shift"]) == (False, False)
