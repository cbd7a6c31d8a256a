"""The four HTTP formats against a real llama-server and a real Ollama."""

import asyncio
import contextlib
import inspect
import textwrap
from dataclasses import replace

import httpx
import pytest

from ampersat import tokens
from ampersat.backends.interface import Finished, RequestMessage, Text, ToolCall, ToolResult, ToolSpec, Usage
from ampersat.backends.models import calibration
from ampersat.backends.models.prices import price
from ampersat.errors import ModelError, WindowError
from ampersat.settings.schema import Settings
from tests.real.models.servers import llama_server
from tests.support.releasing import released
from tests.support.sandbox import eventually
from tests.support.wire import HTTP_APIS, asking, assistant, client, hear, model_for, only, user, words

READ = ToolSpec(
    "read", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
)


@pytest.fixture(params=HTTP_APIS)
def real(request):
    server = request.getfixturevalue("ollama" if request.param == "ollama" else "llama")
    return model_for(online=True, **server.provider(request.param))


def example(path, owner):
    call = ToolCall(f"call_{owner}", "read", {"path": path})
    result = RequestMessage("tool", (ToolResult(call.id, "read", f"The owner is {owner}."),))
    return [user(f"Who owns {path}?"), assistant(call), result, assistant(f"The owner is {owner}.")]


def test_the_window_tools_and_price_come_from_the_server(real):
    window = (8192, "the model's maximum") if real.settings.api == "ollama" else (4096, "the server")
    assert (real.window, real.window_from) == window
    assert real.tools and not real.vision and not real.assumed
    assert price(real, Usage(1000, 1000)) == 0


def test_a_reply_streams_and_is_counted(real):
    events = hear(real, asking("The name of my dog is Biscuit. What is the name of my dog?", max_output=60))
    assert "Biscuit" in words(events) and len(only(Text, events)) > 1
    assert events[-1].reason == "stop" and 25 < events[-1].usage.input < 50 and events[-1].usage.output > 1


def test_a_reply_that_reaches_its_limit_says_so(real):
    finished = hear(real, asking("Write a long story about a lighthouse.", max_output=5))[-1]
    assert (finished.reason, finished.usage.output) == ("length", 5)


def test_a_tool_is_called_and_its_result_is_read(real):
    history = [*example("a.py", "Red"), *example("b.py", "Blue"), *example("c.py", "Green"), user("Who owns d.py?")]
    (call,) = only(ToolCall, hear(real, asking(*history, tools=(READ,), max_output=80)))
    assert (call.name, call.arguments, call.error) == ("read", {"path": "d.py"}, None)
    history += [assistant(call), RequestMessage("tool", (ToolResult(call.id, "read", "The owner is Violet."),))]
    assert "Violet" in words(hear(real, asking(*history, tools=(READ,), max_output=40)))


def test_the_second_turn_hits_the_cache(real, request):
    opening = user(Text(f"Notes on {real.settings.api}: " + "The tide turns twice a day. " * 20, cache=True))
    first = hear(real, asking(opening, max_output=4))
    second = asking(opening, assistant(Text(words(first), cache=True)), "Go on.", max_output=4)
    if real.settings.api == "ollama":
        # It reports no cached tokens, but its log says how many it took from the slot.
        log = request.getfixturevalue("ollama").log
        hear(real, second)
        cached = int(log.read_text().rpartition(" used=")[2].split()[0])
    else:
        cached = hear(real, second)[-1].usage.cached
    assert cached >= first[-1].usage.input > 150


def test_an_overflow_is_an_error_and_never_a_silent_cut(real):
    with pytest.raises(WindowError) as refused:
        hear(real, asking("one two three " * 3000, max_output=4))
    if real.settings.api != "ollama":
        assert refused.value.window == 4096 and 9000 < refused.value.tokens < 9100


async def test_stopping_frees_the_server(llama):
    model = model_for(**llama.provider(extra_body={"ignore_eos": True}))
    async with contextlib.aclosing(client().stream(model, released(asking(max_output=4000)))) as events:
        assert isinstance(await anext(events), Text)

    def is_idle():
        return not httpx.get(f"{llama.url}/slots", trust_env=False, timeout=60).json()[0]["is_processing"]

    await asyncio.to_thread(eventually, is_idle, 30)
    await client().close()


def test_after_one_turn_the_next_is_estimated_within_five_percent(llama):
    source = inspect.getsource(textwrap.TextWrapper)
    first, second = source[4000:6500], source[8000:11_000]

    def turn(text):
        model = model_for(online=True, **llama.provider())
        reported = hear(model, asking(text, system="", max_output=1))[-1].usage.input
        calibration.record_counts(model, tokens.count(text), reported)
        return abs(tokens.count(text) * model.scale / reported - 1)

    assert turn(first) > 0.05 > turn(first + second)


def test_a_template_without_tools_is_noticed():
    with llama_server(2048, tools=False) as server:
        model = model_for(online=True, **server.provider())
    assert (model.tools, model.window, model.max_output) == (False, 2048, 512)


def test_a_running_ollama_is_the_default(ollama, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ollama.url.removeprefix("http://"))
    assert client().describe(Settings(), online=True).id == "ollama/smol"


def test_ollama_keeps_to_the_window_that_was_set(ollama):
    model = model_for(online=True, **ollama.provider("ollama", context_window=2048))
    assert isinstance(hear(model, asking(max_output=1))[-1], Finished)
    loaded = httpx.get(f"{ollama.url}/api/ps", trust_env=False).json()["models"]
    assert [entry["context_length"] for entry in loaded] == [model.window] == [2048]


def test_ollamas_models_are_offered_and_a_missing_one_has_a_remedy(sandbox, ollama):
    sandbox.settings(model="test/smol", provider=ollama.provider("ollama"))
    assert {"test/smol", "test/smol-plain"} <= dict(client().choices()).keys()
    plain = model_for("test/smol-plain", online=True, **ollama.provider("ollama"))
    assert not plain.tools
    with pytest.raises(ModelError, match="tools = false"):
        hear(plain, asking(tools=(READ,)))
    with pytest.raises(ModelError, match="ollama pull absent"):
        hear(replace(plain, name="absent"))
