import pytest
from msgspec import structs

from ampersat.backends.interface import Opaque, Reasoning, Text
from ampersat.errors import ModelError
from tests.backends.streams import block, delta, ending
from tests.support.wire import Played, asking, assistant, body_of, client, hear, model_for, settings_for, sse


def trying(effort, model="test/smol", *, online=False, **provider):
    return client().describe(structs.replace(settings_for(model, **provider), effort=effort), online=online)


@pytest.mark.parametrize(
    "name, effort, fields",
    [
        ("kimi/kimi-k3", "high", {"reasoning_effort": "high"}),
        ("openrouter/a/b", "none", {"reasoning": {"effort": "none"}}),
        ("openai/gpt-5.5", "xhigh", {"reasoning": {"effort": "xhigh"}}),
        ("anthropic/claude-opus-5-5", "max", {"output_config": {"effort": "max"}}),
        ("anthropic/claude-opus-5-5", "minimal", {"output_config": {"effort": "low"}}),
        ("anthropic/claude-opus-5-5", "none", {"thinking": {"type": "disabled"}}),
        ("ollama/qwen3", "medium", {"think": "medium"}),
        ("ollama/qwen3", "xhigh", {"think": "max"}),
        ("ollama/qwen3", "none", {"think": False}),
    ],
)
def test_each_format_spells_the_effort_in_its_own_way_and_otherwise_sends_none(name, effort, fields):
    plain = body_of(trying(None, name), asking())
    assert body_of(trying(effort, name), asking()) == plain | fields and not plain.keys() & fields.keys()


def test_the_effort_wins_over_one_in_extra_body_and_keeps_the_rest():
    model = trying("low", "openai/gpt-5.5", extra_body={"reasoning": {"effort": "high", "summary": "auto"}})
    assert body_of(model, asking())["reasoning"] == {"effort": "low", "summary": "auto"}


def test_a_model_that_is_known_to_refuse_an_effort_gets_none_and_the_user_is_told(wire):
    wire.pages["/api/show"] = {"capabilities": ["completion"]}
    unable = trying("high", api="ollama", base_url=wire.url, online=True)
    assert "think" not in body_of(unable, asking())
    for model in (unable, trying("high", command=["cat"]), trying("high", "local/any/model")):
        assert "effort is ignored" in model.caveat


@pytest.mark.parametrize(
    "entry, effort",
    [
        ({"supported_parameters": ["reasoning"]}, "high"),
        ({"supported_parameters": ["reasoning_effort"]}, "high"),
        ({"supported_parameters": ["tools"]}, None),
        ({"capabilities": {"effort": {"supported": False}}}, None),
        ({}, "high"),
    ],
)
def test_a_list_of_models_says_which_take_an_effort(wire, entry, effort):
    wire.pages["/models"] = {"data": [{"id": "smol", **entry}]}
    assert trying("high", base_url=wire.url, online=True).effort == effort


def test_an_effort_that_the_server_refuses_is_named_in_the_remedy(wire):
    message = "Unsupported value: 'xhigh' is not supported with this model. Supported values are: 'low' and 'high'."
    wire.script = [Played({"error": {"message": message}}, 400)]
    with pytest.raises(ModelError, match="choose another effort than xhigh"):
        hear(trying("xhigh", base_url=wire.url))


def test_a_chats_effort_wins_over_the_settings(sandbox, model):
    sandbox.settings(effort="low")
    sandbox.ask("Quick")
    sandbox.send("---\neffort: none\n---\nQuicker")
    assert [request["reasoning_effort"] for request in model.requests] == ["low", "none"]
    sandbox.write({"a.chat.md": ""})
    assert "the choices are none, minimal" in sandbox.send("---\neffort: hard\n---\nHi", fails=True).stderr


@pytest.mark.parametrize(
    "api, events",
    [
        ("anthropic", [*block(0, {"type": "thinking"}, {"type": "signature_delta", "signature": "s"}), *ending()]),
        ("anthropic", [*block(0, {"type": "redacted_thinking", "data": "sealed"}), *ending()]),
        ("chat-completions", [delta(reasoning_details=[{"type": "reasoning.encrypted", "data": "x"}]), delta("stop")]),
    ],
)
def test_thinking_without_text_still_gives_a_sign(wire, api, events):
    wire.script = [Played(sse(*events))]
    assert hear(wire.model(api))[0] == Reasoning("")


def test_each_message_goes_back_to_responses_with_its_phase():
    said = [
        part
        for phase in ("commentary", "final_answer")
        for part in (Text(phase), Opaque("responses", {"phase": phase}))
    ]
    request = asking("One", assistant("An earlier reply"), "Two", assistant(*said))

    def phases(name):
        return [item.get("phase") for item in body_of(model_for(name), request)["input"] if item["role"] == "assistant"]

    assert phases("openai/gpt-5.5") == ["final_answer", "commentary", "final_answer"]
    assert phases("openai/gpt-4.1")[0] is None
