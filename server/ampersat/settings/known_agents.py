"""Lists the coding agents that `acp/NAME` names, and tells an agent's id from a model's."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ampersat.settings.schema import Settings

ACP = "acp"


@dataclass(frozen=True)
class KnownAgent:
    """An agent that needs no settings. `package` is its name on npm, and `login` completes "to log in,".

    `asking_mode` is its mode that asks before an edit or a command. One without such a mode is told by `variables`.
    `loads` are the instruction files that it reads by itself, and `follows_imports` says that it reads their imports.
    """

    title: str
    command: tuple[str, ...]
    package: str
    login: str
    asking_mode: str | None
    loads: tuple[str, ...]
    follows_imports: bool = False
    variables: Mapping[str, str] = field(default_factory=dict)

    @property
    def install(self) -> str:
        return f"npm install -g {self.package}"


KNOWN_AGENTS = {
    "acp/claude": KnownAgent(
        "Claude",
        ("claude-agent-acp",),
        "@agentclientprotocol/claude-agent-acp",
        "run `claude` and type /login, or set ANTHROPIC_API_KEY",
        "default",
        ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"),
        follows_imports=True,
    ),
    "acp/codex": KnownAgent(
        "Codex",
        ("codex-acp",),
        "@agentclientprotocol/codex-acp",
        "run `codex-acp login`",
        "read-only",
        ("AGENTS.md", "AGENTS.override.md"),
    ),
    "acp/copilot": KnownAgent(
        "GitHub Copilot",
        ("copilot", "--acp"),
        "@github/copilot",
        "run `copilot` and type /login",
        "https://agentclientprotocol.com/protocol/session-modes#agent",
        ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md"),
    ),
    "acp/gemini": KnownAgent(
        "Gemini CLI",
        ("gemini", "--acp"),
        "@google/gemini-cli",
        "run `gemini` and type /auth",
        "default",
        ("GEMINI.md",),
        follows_imports=True,
    ),
    "acp/opencode": KnownAgent(
        "opencode",
        ("opencode", "acp"),
        "opencode-ai",
        "run `opencode auth login`",
        None,
        ("AGENTS.md",),
        variables={"OPENCODE_PERMISSION": '{"edit": "ask", "bash": "ask"}'},
    ),
    "acp/qwen": KnownAgent(
        "Qwen Code",
        ("qwen", "--acp"),
        "@qwen-code/qwen-code",
        "run `qwen` and type /auth",
        "default",
        ("AGENTS.md", "QWEN.md"),
        follows_imports=True,
    ),
}


def provider_name(settings: Settings, model: str) -> str:
    """Returns the name of the table that holds a model's settings. Each known agent has its own, named by its id."""
    name = model.partition("/")[0]
    return model if name == ACP and ACP not in settings.providers else name


def is_agent(settings: Settings, model: str) -> bool:
    """Whether this id names an agent."""
    name = provider_name(settings, model)
    return "/" in name or (name in settings.providers and settings.providers[name].api == ACP)


def table_of(name: str) -> str:
    """Returns a provider's heading in the settings file."""
    return f'[providers."{name}"]' if "/" in name else f"[providers.{name}]"
