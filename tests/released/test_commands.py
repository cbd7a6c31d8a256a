"""The commands with their flags and arguments, and the names of the settings."""

import re

import pytest

MODEL = "-m, --model PROVIDER/NAME"
COMMANDS = {
    "ask TEXT...": [MODEL],
    "send FILE": [MODEL, "--allow PATH"],
    "explain FILE": [MODEL, "--allow PATH", "--json", "--turn N", "--brief"],
    "chat": ["--last"],
    "search TEXT...": ["--json", "--limit INTEGER RANGE"],
    "index": [],
    "run CMD...": [],
    "expand FILE": ["--allow PATH"],
    "export FILE": [],
    "serve": ["--stdio"],
    "setup emacs": [],
    "setup helix": [],
    "setup model [MODEL]": ["--url URL", "--name TEXT"],
    "setup neovim": [],
    "setup vscode": ["--vsix FILE", "--editor PROGRAM"],
    "doctor": [],
    "trust": ["-y, --yes", "--revoke"],
    "eval TASKS.yaml": [MODEL, "--max-price FLOAT RANGE", "--estimate", "-y, --yes", "--fresh", "--json"],
}
SOURCES = ["rules", "memory", "search", "vectors", "graph", "codemap", "environment", "open_files", "recent_edits"]
APIS = ["chat-completions", "responses", "anthropic", "ollama", "command"]
STYLES = ["inline", "numbered", "path", "read", "reference"]


@pytest.mark.parametrize("usage", COMMANDS)
def test_a_command_keeps_its_arguments_and_flags(sandbox, usage):
    shown = sandbox.run(*(word for word in usage.split() if word.islower()), "--help").stdout
    assert shown.splitlines()[0].replace(" [OPTIONS]", "") == f"Usage: ampersat {usage}"
    assert set(re.findall(r"^  (-.+?)(?:  |$)", shown, re.MULTILINE)) >= {*COMMANDS[usage], "-h, --help"}


def test_the_program_tells_its_version(sandbox):
    assert re.fullmatch(r"ampersat, version \d+\.\d+\S*\n", sandbox.run("--version").stdout)


def test_every_released_setting_is_accepted(sandbox, model):
    provider = {"base_url": f"{model.url}/v1", "api_key_env": "NO_SUCH_KEY", "api_key_command": ["true"]}
    provider |= {"command": ["true"], "context_window": 64_000, "max_output": 100, "tools": True, "vision": True}
    provider |= {"extra_body": {"temperature": 0}, "input_price": 1, "cached_price": 1, "output_price": 1}
    providers = {api: provider | {"api": api, "mention_style": style} for api, style in zip(APIS, STYLES, strict=True)}
    providers["test"] = {"api": "chat-completions", "base_url": f"{model.url}/v1", "context_window": 64_000}
    chat = {"model": "test/scripted", "agent": "terse", "budget": 9000, "mention_style": "inline"}
    chat |= {"mention_limit": 500, "sources": [], "exclude": ["a"]}
    sandbox.settings(
        **chat | {"sources": SOURCES},
        automatic_limit=100,
        embeddings="test/embedder",
        tools=True,
        max_steps=3,
        max_turn_price=0.5,
        web=False,
        privacy={"deny": ["b"], "allow": ["c"], "mask": True, "mask_patterns": ["heron"], "hook": ["cat"]},
        records={"max_days": 1, "max_megabytes": 1},
        providers=providers,
        never_released=1,
    )
    shared = "automatic_limit = 100\ntools = false\nweb = false\nprivacy = {deny = ['d'], mask_patterns = ['stork']}"
    sandbox.write({".ampersat/agents/terse.md": "Be terse.\n", ".ampersat/config.toml": shared})
    front_matter = "".join(f"{name}: {value}\n" for name, value in chat.items())
    _window, *complaints = sandbox.explain(f"---\n{front_matter}---\nHi")["notes"]
    assert len(complaints) == 1 and "never_released is not a setting" in complaints[0], complaints
