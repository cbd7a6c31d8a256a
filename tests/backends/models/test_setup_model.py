import tomllib

import pytest

from ampersat.settings.provider import STARTER_MODEL


def written(home):
    return tomllib.loads((home / "config.toml").read_text())


@pytest.fixture
def own(sandbox, home, wire, monkeypatch):
    """Settings with a comment and a table but no model, and an Ollama with two."""
    (home / "config.toml").write_text("# mine\n[privacy]\nmask = true  # keep\n")
    monkeypatch.setenv("OLLAMA_HOST", wire.url)
    wire.pages["/api/tags"] = {"models": [{"name": "qwen3:latest"}, {"name": "gemma3:4b"}]}


def test_it_offers_what_it_finds_and_writes_the_choice(sandbox, home, own):
    shown = sandbox.run("setup", "model", feed="9\n2\n").stdout
    assert all(part in shown for part in ("ollama/qwen3", STARTER_MODEL, "ANTHROPIC_API_KEY", "9 is not on the list"))
    assert written(home) == {"model": "ollama/gemma3:4b", "privacy": {"mask": True}}
    assert "# mine" in (text := (home / "config.toml").read_text()) and "mask = true  # keep" in text


def test_with_no_answer_nothing_is_written(sandbox, home, own):
    assert "Nothing was changed" in sandbox.run("setup", "model").stdout and "model" not in written(home)


def test_a_hosted_model_is_told_with_its_price_its_address_and_the_missing_key(sandbox, home):
    (home / "config.toml").unlink()
    shown = sandbox.run("setup", "model", "anthropic/claude-haiku-4-5").stdout
    assert all(part in shown for part in ("200,000 tokens", "$0.0", "https://api.anthropic.com", "ANTHROPIC_API_KEY"))
    assert written(home) == {"model": "anthropic/claude-haiku-4-5"}


def test_a_server_is_added_beside_the_other_providers(sandbox, home, wire):
    wire.pages["/v1/models"] = {"data": [{"id": "Qwen/Coder", "max_model_len": 32_000}]}
    assert "32,000" in sandbox.run("setup", "model", "--url", f"{wire.url}/v1", "--name", "team", feed="1\n").stdout
    assert written(home)["model"] == "team/Qwen/Coder" and list(written(home)["providers"]) == ["test", "team"]


def test_the_remedy_for_no_choice_of_a_servers_models_works(sandbox, home, wire):
    wire.pages["/v1/models"] = {"data": [{"id": "coder"}]}
    remedy = sandbox.run("setup", "model", "--url", f"{wire.url}/v1").stdout.split("`")[-2]
    sandbox.run(*remedy.replace("NAME", "coder").replace("URL", f"{wire.url}/v1").split()[1:])
    assert written(home)["model"] == "server/coder"


@pytest.mark.parametrize(
    "arguments, remedy",
    [(["qwen3"], "needs a provider"), (["olama/x"], "did you mean ollama"), (["--url", "host:80"], "base_url")],
)
def test_a_choice_that_cannot_work_changes_nothing(sandbox, home, arguments, remedy):
    before = written(home)
    assert remedy in sandbox.run("setup", "model", *arguments, fails=True).stderr and written(home) == before
