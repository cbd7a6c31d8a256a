import pytest

from ampersat.backends.interface import RequestMessage, Text, ToolCall, ToolResult, ToolSpec
from tests.support.wire import asking, assistant, body_of, model_for, user

TOOLS = (ToolSpec("read", "Read a file.", {"type": "object"}),)
SECOND_TURN = asking(
    "first words",
    assistant("first reply"),
    user(Text("a mention", cache=True), "context for one turn", "the draft"),
    tools=TOOLS,
    cache_key="chat-1",
)


def marks(value):
    """The text of each marked block, in order."""
    if isinstance(value, list):
        return [mark for item in value for mark in marks(item)]
    if not isinstance(value, dict):
        return []
    if "cache_control" in value or "prompt_cache_breakpoint" in value:
        return [value.get("text") or value.get("content") or value["name"]]
    return marks(list(value.values()))


@pytest.mark.parametrize("name", ["anthropic/claude-opus-5", "openrouter/anthropic/claude-opus-5", "openai/gpt-6-sol"])
def test_marks_end_the_stable_front_and_what_is_replayed(name):
    assert marks(body_of(model_for(name), SECOND_TURN)) == ["Be brief.", "a mention"]


@pytest.mark.parametrize("name", ["openai/gpt-5.5", "kimi/kimi-k3", "openrouter/openai/gpt-5", "ollama/qwen3"])
def test_a_provider_that_caches_by_itself_gets_no_marks(name):
    assert marks(body_of(model_for(name), SECOND_TURN)) == []


def test_a_long_tool_loop_keeps_to_four_marks():
    steps = (
        (
            assistant(ToolCall(f"c{n}", "read", {})),
            RequestMessage("tool", (ToolResult(f"c{n}", "read", f"r{n}", cache=True),)),
        )
        for n in range(6)
    )
    request = asking(*SECOND_TURN.messages, *(message for step in steps for message in step), system="", tools=TOOLS)
    assert marks(body_of(model_for("anthropic/claude-opus-5"), request)) == ["read", "r3", "r4", "r5"]


def test_on_openai_a_marked_reply_marks_the_message_that_it_answers():
    request = asking("first words", assistant(Text("first reply", cache=True)), "the draft")
    assert marks(body_of(model_for("openai/gpt-6-sol"), request)) == ["Be brief.", "first words"]


def test_openai_gets_a_cache_key_and_a_server_that_might_refuse_it_does_not():
    for api in ("responses", "chat-completions"):
        assert body_of(model_for("openai/gpt-5.5", api=api), SECOND_TURN)["prompt_cache_key"] == "chat-1"
    assert "prompt_cache_key" not in body_of(model_for("gemini/gemini-3.5-flash"), SECOND_TURN)
