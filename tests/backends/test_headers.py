"""Extra headers, and the environment variables that the vendors' SDKs read."""

import json

import pytest

from ampersat.backends.http import connection
from ampersat.backends.providers import resolve
from ampersat.errors import ModelError, SettingsError
from ampersat.settings.layers import Layer, merge
from ampersat.settings.schema import Settings
from tests.backends.streams import reply
from tests.support.model_server import Answer
from tests.support.wire import HTTP_APIS, Played, client, hear, settings_for

SECRET = "made-up-value-0123456789"


def sent_by(wire, api, name, **provider):
    wire.script = [Played(reply(api, "Fine"))]
    hear(wire.model(api, f"{name}/smol", **provider))
    return wire.posts[-1].headers


@pytest.mark.parametrize("api", HTTP_APIS)
def test_extra_headers_go_with_every_request_and_replace_our_own(wire, api):
    headers = sent_by(wire, api, "test", extra_headers={"X-Team": " blue ", "USER-AGENT": "mine"}, online=True)
    assert (headers["x-team"], headers.get_all("user-agent")) == ("blue", ["mine"])
    received = [each.headers["x-team"] for each in (*wire.questions, *wire.posts)]
    assert len(received) > 1 and set(received) == {"blue"}


def test_anthropics_variables_are_read_as_its_sdk_reads_them(wire, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "anthropic-workspace-id: wrkspc_1\r\nX-Team: a:b\nX-Own: lost\n")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "token")
    headers = sent_by(wire, "anthropic", "anthropic", extra_headers={"x-own": "kept"})
    names = ("anthropic-workspace-id", "x-team", "x-own", "authorization", "x-api-key")
    assert [headers[name] for name in names] == ["wrkspc_1", "a:b", "kept", "Bearer token", None]
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
    assert [sent_by(wire, "anthropic", "anthropic")[name] for name in names[3:]] == [None, "key"]
    assert not any(sent_by(wire, "anthropic", "other")[name] for name in names)


def test_openais_variables_are_read_as_its_sdk_reads_them(wire, monkeypatch):
    for name, value in {"ORG_ID": "org-1", "PROJECT_ID": "proj_1", "CUSTOM_HEADERS": "X-Team: blue"}.items():
        monkeypatch.setenv(f"OPENAI_{name}", value)
    headers = sent_by(wire, "responses", "openai")
    assert [headers[name] for name in ("OpenAI-Organization", "OpenAI-Project", "X-Team")] == [
        "org-1",
        "proj_1",
        "blue",
    ]


def test_ollama_gets_a_key_only_if_there_is_one(wire, monkeypatch):
    assert sent_by(wire, "ollama", "ollama")["authorization"] is None
    monkeypatch.setenv("OLLAMA_API_KEY", "key")
    assert sent_by(wire, "ollama", "ollama")["authorization"] == "Bearer key"


def test_bedrocks_token_is_a_bearer_token_on_anthropics_api(wire, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "token")
    headers = sent_by(wire, "anthropic", "bedrock", api_key_env="AWS_BEARER_TOKEN_BEDROCK")
    assert (headers["authorization"], headers["x-api-key"]) == ("Bearer token", None)


def test_a_header_may_be_the_only_key():
    provider = resolve("openai", settings_for("openai/x", extra_headers={"Authorization": "Basic abc"}))
    assert connection.headers(client().keys, "openai", provider)["authorization"] == "Basic abc"


def test_a_missing_workspace_header_names_the_setting(wire):
    message = "anthropic-workspace-id is required when authenticating with an identity-linked API key"
    wire.script = [Played({"error": {"type": "invalid_request_error", "message": message}}, 400)]
    with pytest.raises(ModelError, match=r"set extra_headers = \{ anthropic-workspace-id = "):
        hear(wire.model("anthropic"))


@pytest.mark.parametrize(
    "headers", [{"X-Key": f"{SECRET}\nX-More: 1"}, {"X-Key": f"{SECRET}é"}, {f"X-Key: {SECRET}": ""}]
)
def test_a_header_that_cannot_be_sent_is_refused_unseen(headers):
    with pytest.raises(SettingsError, match="correct extra_headers") as refused:
        resolve("openai", settings_for("openai/x", extra_headers=headers))
    assert SECRET not in str(refused.value)


@pytest.mark.parametrize("origin", ["project", "editor", "front matter"])
def test_only_the_users_own_settings_give_headers(origin):
    given = {"providers": {"openai": {"extra_headers": {"X-Key": SECRET}}}}
    merged = merge(Layer("user", {"model": "openai/x"}), Layer(origin, given))
    assert merged.settings == Settings("openai/x") and "providers is ignored" in merged.notices[0].message
    assert SECRET not in repr(merged)


def test_a_headers_value_is_in_no_output_and_no_stored_file(sandbox, model, home, monkeypatch):
    monkeypatch.setenv("AMPERSAT_DEBUG", "1")
    sandbox.settings(provider={"base_url": f"{model.url}/v1", "extra_headers": {"X-Key": f"Token {SECRET}"}})
    model.answers = [Answer(), Answer(finish=f"no {SECRET}"), Answer(status=400, error=f"{SECRET} is wrong")]
    runs = [sandbox.send("One"), sandbox.send("Two"), sandbox.run("explain", "a.chat.md", "--turn", "1", "--json")]
    runs += [sandbox.run(*command, fails=None) for command in (["ask", "Three"], ["doctor"], ["export", "a.chat.md"])]
    assert "(no [key])" in runs[1].stderr and "[key] is wrong" in runs[3].stderr
    stored = [file.read_bytes() for file in home.rglob("*") if file.is_file() and file.name != "config.toml"]
    shown = [(run.stdout, run.stderr) for run in runs], sandbox.project().configure().settings
    assert SECRET not in repr((stored, shown)) + json.dumps(model.requests)
