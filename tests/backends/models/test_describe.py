import hashlib
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ampersat.backends.interface import Usage
from ampersat.backends.models import calibration, discovery, discovery_cache
from ampersat.backends.models.prices import dollars, price
from ampersat.backends.providers import BUILT_IN, resolve
from ampersat.errors import SettingsError
from ampersat.settings.home import cache_folder
from ampersat.settings.provider import STARTER_MODEL
from ampersat.settings.schema import Settings
from tests.backends.streams import delta
from tests.support.wire import Played, asking, body_of, client, hear, model_for, settings_for, sse


def ollama_shows(most=262_144, parameters="", capabilities=("completion", "tools")):
    facts = {"general.architecture": "qwen3", "qwen3.context_length": most}
    return {"model_info": facts, "parameters": parameters, "capabilities": capabilities}


@pytest.fixture
def forgetful(monkeypatch):
    monkeypatch.setattr(discovery_cache, "LOOPBACK_SECONDS", 0)


def test_the_window_is_the_setting_then_the_server_then_the_table_then_assumed(wire):
    unknown = wire.model()
    assert (unknown.window, unknown.assumed, unknown.tools, unknown.vision) == (8192, True, True, False)
    wire.pages["/v1/models"] = {"data": [{"id": "big", "max_model_len": 1}, {"id": "smol", "max_model_len": 40_000}]}
    assert wire.model(online=True).window == 40_000
    assert wire.model(online=True, context_window=9000).window == 9000
    listed = model_for("anthropic/claude-haiku-4-5")
    assert (listed.window, listed.window_from, listed.assumed) == (200_000, "the price table", False)
    assert model_for("anthropic/claude-unheard-of").assumed


def test_openais_budget_stays_within_its_input_limit():
    model = model_for("openai/gpt-5.2")
    assert model.window - model.max_output == 272_000 and model.exact and model.vision


@pytest.mark.parametrize(
    "name, limit",
    [
        ("openai/gpt-6-astra", 128_000),
        ("openai/gpt-4.1", 32_768),
        ("openai/gpt-4o", 16_384),
        ("glm/glm-5.3", 128_000),
        ("glm/glm-4.6v", 16_384),
        ("kimi/kimi-k3", 128_000),
        ("kimi/kimi-k2.6", 32_768),
        ("anthropic/claude-opus-4-1", 32_000),
    ],
)
def test_the_output_limit_follows_a_model_whose_vendor_lists_none(name, limit):
    assert model_for(name).max_output == limit


@pytest.mark.parametrize("listed, limit", [(64_000, 64_000), (128_000, 128_000), (900_000, 128_000)])
def test_the_output_limit_follows_the_listing(wire, listed, limit):
    wire.pages["/v1/models"] = {"data": [{"id": "smol", "max_input_tokens": 1_000_000, "max_tokens": listed}]}
    assert wire.model("anthropic", online=True).max_output == limit


def test_a_variant_has_the_window_and_the_price_of_its_listed_model(wire):
    pricing = {"prompt": "0.000002", "completion": "0.00001", "input_cache_read": "0.0000005"}
    pricing["overrides"] = [{"min_prompt_tokens": 2_000_000, "prompt": "0.000004"}, {"utc_start": 100, "prompt": "0"}]
    router = {"id": "a/auto", "pricing": {"prompt": "-1", "completion": "-1"}}
    wire.pages["/v1/models"] = {"data": [{"id": "a/b", "context_length": 90_000, "pricing": pricing}, router]}
    usage = Usage(2_000_000, 1_000_000, cached=1_000_000)
    for name in ("a/b", "a/b:nitro", "a/b:online:floor"):
        model = wire.model(model=f"test/{name}", online=True)
        assert (model.window, price(model, usage), price(model, Usage(3_000_000))) == pytest.approx((90_000, 12.5, 12))
    assert price(wire.model(model="test/a/b", input_price=1, output_price=1), usage) == 3
    assert [price(wire.model(model=f"test/{name}", online=True), usage) for name in ("a/auto", "a/b:free")] == [
        None
    ] * 2


@pytest.mark.parametrize(
    "reported, amount",
    [
        ({"cost": 0.25}, 0.25),
        ({"cost": 0}, 0),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, 5.25),
        ({"cost": {"total": 3}}, 1),
    ],
)
def test_the_price_that_a_reply_reports_wins(wire, reported, amount):
    wire.script = [Played(sse(delta("stop"), {"usage": {"prompt_tokens": 1_000_000, **reported}}))]
    model = wire.model(input_price=1)
    assert price(model, hear(model)[-1].usage) == amount


def test_a_cloud_model_of_ollama_has_its_whole_window_and_is_not_free(wire):
    wire.pages["/api/show"] = ollama_shows()
    model = wire.model("ollama", "test/big:cloud", online=True)
    assert (model.window, model.free) == (262_144, False)
    assert model_for(api="ollama", base_url="https://ollama.com").window == 128_000


def test_glms_flash_model_sees_images_and_its_large_one_does_not():
    assert model_for("glm/glm-5.3-flash").vision and not model_for("glm/glm-5.3").vision


def test_a_list_of_models_says_what_each_can_do(wire):
    able = {"image_input": {"supported": True}}
    dated = {"id": "smol-20260101", "max_input_tokens": 500_000, "max_tokens": 4000, "capabilities": able}
    routed = {"id": "a/b", "context_length": 9000, "supported_parameters": ["seed"]}
    wire.pages["/v1/models"] = {"data": [dated, routed]}
    model = wire.model("anthropic", online=True)
    assert (model.window, model.max_output, model.vision) == (500_000, 4000, True)
    assert not wire.model(model="test/a/b", online=True).tools
    assert wire.model(model="test/a/b", online=True, tools=True).tools


@pytest.mark.parametrize("page", [b"<html>", b"[]", {"data": 3}, {"data": [{"id": "smol", "context_length": "big"}]}])
def test_a_senseless_answer_is_no_answer(wire, page):
    wire.pages["/v1/models"] = wire.pages["/props"] = page
    assert wire.model(online=True).assumed


@pytest.mark.parametrize(
    "shown, own, window",
    [
        (ollama_shows(), {}, 16_384),
        (ollama_shows(parameters='stop "x"\nnum_ctx     8192'), {}, 8192),
        (ollama_shows(parameters="num_ctx 8192"), {"context_window": 32_000}, 32_000),
        (ollama_shows(), {"extra_body": {"options": {"num_ctx": 6000}}}, 6000),
        (ollama_shows(4096), {}, 4096),
        (ollama_shows(4096), {"context_window": 32_000}, 4096),
    ],
)
def test_ollama_is_sent_the_window_that_the_budget_follows(wire, shown, own, window):
    wire.pages["/api/show"] = shown
    model = wire.model("ollama", online=True, **own)
    assert model.window == window == body_of(model, asking())["options"]["num_ctx"]


def test_ollama_behind_chat_completions_is_known_to_cut_silently(wire):
    wire.pages["/v1/models"] = {"data": [{"id": "smol", "owned_by": "library"}]}
    assert 'api = "ollama"' in wire.model(online=True).caveat


def test_a_server_is_asked_once_and_never_when_offline(wire, monkeypatch):
    monkeypatch.setattr(discovery_cache, "LOOPBACK_SECONDS", 1000)
    wire.pages["/v1/models"] = Played(status=503)
    wire.model()
    assert not wire.questions
    for _ in range(5):
        wire.model(online=True)
    assert len(wire.questions) == 1


def test_a_vendors_refusal_is_not_remembered_as_its_answer(wire, monkeypatch):
    monkeypatch.setattr(discovery, "vendor", lambda provider: "openai")
    wire.pages["/v1/models"] = Played({"error": {"message": "a header is required"}}, 400)
    assert discovery.model_info(client().keys, "test", wire.model().settings, "smol") is None


def test_a_restarted_server_is_followed_and_one_that_is_down_is_remembered(wire, forgetful):
    for window in (4096, 20_000):
        wire.pages["/props"] = {"default_generation_settings": {"n_ctx": window}}
        assert wire.model(online=True).window == window
    wire.pages["/props"] = Played(status=503)
    assert wire.model(online=True).window == wire.model().window == 20_000


def test_a_servers_answer_that_an_earlier_release_cached_is_still_read():
    answer = '{"offers": [{"name": "smol", "window": null, "most": 4096, "free": true}], "heard_at": 1.0}'
    digest = hashlib.sha256(b"('ollama', 'http://127.0.0.1:1', 'smol')").hexdigest()[:24]
    (cache_folder() / "models").mkdir(parents=True)
    (cache_folder() / "models" / f"answer-{digest}.json").write_text(answer)
    assert model_for(api="ollama", base_url="http://127.0.0.1:1").window == 4096


@given(st.integers(2000, 2_000_000), st.none() | st.integers(1, 10**7))
def test_the_reply_has_room_in_any_window(window, max_output):
    model = model_for(base_url="http://127.0.0.1/v1", context_window=window, max_output=max_output)
    assert model.max_output == min(max_output, window // 2) if max_output else 500 <= model.max_output <= window / 4


def test_with_no_model_chosen_a_running_ollama_is_used_but_never_its_cloud(wire, monkeypatch, forgetful):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    monkeypatch.setenv("OLLAMA_HOST", wire.url)
    cloud = [{"name": "big:cloud"}, {"name": "alias", "remote_host": "https://example.invalid"}]
    wire.pages["/api/tags"] = {"models": [*cloud, {"name": "minilm", "details": {"family": "bert"}}]}
    assert client().describe(Settings(), online=True).id == STARTER_MODEL
    wire.pages["/api/tags"]["models"] += [{"name": "newest:latest"}, {"name": "loaded:8b"}]
    assert client().describe(Settings(), online=True).id == "ollama/newest"
    wire.pages["/api/ps"] = {"models": [{"name": "loaded:8b"}]}
    assert client().describe(Settings(), online=True).id == "ollama/loaded:8b"
    wire.pages["/api/ps"] = Played(status=503)
    assert client().describe(Settings(), online=True).id == STARTER_MODEL


@pytest.mark.parametrize(
    "host, address",
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":9000", "http://127.0.0.1:9000"),
        ("[::]:9000", "http://[::1]:9000"),
        ("https://gpu.example/ollama/", "https://gpu.example:443/ollama"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, address):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert resolve("ollama", Settings()).base_url == address


def test_a_built_in_provider_needs_only_its_name():
    assert [client().describe(Settings(model=f"{name}/x"), online=False).provider for name in BUILT_IN] == list(
        BUILT_IN
    )


@pytest.mark.parametrize(
    "settings, remedy",
    [
        (Settings(model="antropic/x"), "did you mean anthropic"),
        (settings_for(), "needs a base_url"),
        (settings_for(base_url="localhost:8000"), "needs a base_url"),
        (settings_for(base_url="http://host:port"), "needs a base_url"),
        (settings_for(api="command"), "command = "),
    ],
)
def test_a_provider_that_cannot_work_says_what_it_needs(settings, remedy):
    with pytest.raises(SettingsError, match=remedy):
        client().describe(settings, online=False)


def test_front_matter_is_offered_the_models_that_it_may_name(sandbox, wire):
    wire.pages["/v1/models"] = {"data": [{"id": "coder", "max_model_len": 32_000}, {"id": "text-embedding"}]}
    sandbox.settings(model="test/smol", provider={"base_url": f"{wire.url}/v1"})
    offered = dict(client().choices())
    assert list(offered) == ["test/smol", "test/coder", STARTER_MODEL] and offered["test/coder"] == "32k window"
    sandbox.settings(model="kimi/other")
    assert "kimi/kimi-k3" in dict(client().choices())


def test_counts_are_corrected_for_each_model_and_large_requests_weigh_most(wire):
    calibration.record_counts(wire.model(), 100, 150)
    assert (wire.model().scale, wire.model(model="test/other").scale) == (1.5, 1)
    calibration.record_counts(wire.model(), 10_000, 12_000)
    for counted, reported in ((100, 150), (0, 5), (5000, 0), (5000, 12)):
        calibration.record_counts(wire.model(), counted, reported)
    assert wire.model().scale == pytest.approx(1.2, abs=0.02)


def test_a_window_learnt_from_an_overflow_holds_until_things_change(wire, monkeypatch):
    for window in (8000, 4096):
        calibration.record_window(wire.model(context_window=64_000), window)
    model = wire.model(context_window=64_000)
    assert (model.window, model.max_output, model.window_from) == (4096, 1024, "an overflow")
    assert wire.model(context_window=32_000).window == 32_000
    monkeypatch.setattr(calibration, "WINDOW_SECONDS", 0)
    assert wire.model(context_window=64_000).window == 64_000


def test_a_damaged_or_unwritable_cache_costs_nothing_else(wire, home):
    calibration.record_counts(wire.model(), 100, 150)
    for file in (home / "cache" / "models").iterdir():
        file.write_bytes(b"\xff{")
    assert wire.model().scale == 1
    (home / "cache").rename(home / "moved")
    (home / "cache").touch()
    calibration.record_counts(wire.model(), 100, 120)
    assert wire.model().scale == 1.2


@pytest.mark.parametrize("name", ["anthropic/claude-sonnet-4-5", "openai/gpt-6-astra", "kimi/kimi-k3", "glm/glm-5.3"])
@pytest.mark.parametrize("prompt", [10_000, 300_000])
def test_prices_agree_with_genai_prices(name, prompt):
    import genai_prices

    model = model_for(name)
    usage = genai_prices.Usage(input_tokens=prompt, output_tokens=500, cache_read_tokens=6000, cache_write_tokens=1000)
    expected = genai_prices.calc_price(usage, model.name, provider_api_url=model.settings.base_url).total_price
    assert price(model, Usage(prompt, 500, 6000, 1000)) == pytest.approx(float(expected))


def test_an_unknown_price_is_unknown_and_settings_can_give_it(wire):
    usage = Usage(2_000_000, 1_000_000, cached=1_000_000)
    assert price(model_for("anthropic/claude-unheard-of"), usage) is None
    assert price(wire.model(model="test/gpt-5"), usage) is None
    assert price(wire.model(input_price=2), usage) is None
    assert price(wire.model(input_price=2, cached_price=0.5, output_price=10), usage) == 12.5
    assert price(model_for("local/any/model"), usage) == 0


def test_dollars_never_round_a_cost_to_nothing():
    amounts = {
        None: "price unknown",
        0: "free",
        1e-6: "<$0.0001",
        0.0042: "$0.0042",
        0.042: "$0.042",
        1234.5: "$1,234.50",
    }
    assert {amount: dollars(amount) for amount in amounts} == amounts


def test_describing_a_local_model_loads_nothing_heavy():
    code = """
import sys
from ampersat.backends import interface
from ampersat.backends.client import ModelClient
from ampersat.backends.models import prices
from tests.support.releasing import released
from ampersat.backends.request import request_body
from ampersat.settings.schema import Provider, Settings
for name in ("own/x", "local/any/model"):
    settings = Settings(name, providers={"own": Provider(base_url="http://127.0.0.1/v1")})
    model = ModelClient().describe(settings, online=False)
    prices.price(model, interface.Usage(1, 1)), request_body(model, released(interface.Request("", ())))
print(*{"genai_prices", "httpx", "httpx2", "mistralrs", "PIL"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"
