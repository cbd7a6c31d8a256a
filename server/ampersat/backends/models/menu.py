"""Lists the models that a user can choose from."""

import re
from concurrent.futures import ThreadPoolExecutor

from ampersat import tokens
from ampersat.backends.agents.facts import installed_agents
from ampersat.backends.embedded.engines import CHAT_ENGINE
from ampersat.backends.models.discovery_cache import DiscoveryCache
from ampersat.backends.models.price_table import listed_models
from ampersat.backends.providers import HOSTED, resolve, vendor
from ampersat.errors import SettingsError
from ampersat.settings.known_agents import KNOWN_AGENTS, is_agent
from ampersat.settings.layers import names_model, user_settings
from ampersat.settings.provider import STARTER_MODEL
from ampersat.settings.schema import Settings

Choice = tuple[str, str]
"""A model's id and a short description of it."""

STARTER = (STARTER_MODEL, CHAT_ENGINE.absence or "the small starter model, on this machine")

_NOT_FOR_CHAT = re.compile(
    r"embed|whisper|tts|transcribe|audio|realtime|\blive\b|image|dall-e|moderation|^ft:|ocr|sora|^veo|rerank"
)
# These pick a vendor's current models. The price table also has old ones, and other makers' that it serves elsewhere.
_CURRENT = {"anthropic": r"claude-[a-z]+-\d", "openai": r"gpt-[5-9]", "gemini": r"gemini-[2-9]"}


def chat_choices(discovery: DiscoveryCache) -> list[Choice]:
    """Lists the models that a chat may pick: those of the providers in the user's own settings, and the agents."""
    settings = user_settings()
    chosen = [(settings.model, "the model in your settings")] if settings.model else []
    names = dict.fromkeys([*(model.partition("/")[0] for model, _ in chosen), *settings.providers])
    found = dict(chosen)
    for model, detail in [*provider_choices(discovery, list(names), settings), *installed_agent_choices(), STARTER]:
        found.setdefault(model, detail)
    return [
        (model, detail) for model, detail in found.items() if names_model(settings, model) or is_agent(settings, model)
    ]


def installed_agent_choices() -> list[Choice]:
    """Lists the known agents that are installed."""
    return [(model, f"{KNOWN_AGENTS[model].title}, a coding agent") for model in installed_agents()]


def provider_choices(discovery: DiscoveryCache, names: list[str], settings: Settings) -> list[Choice]:
    """Lists the chat models of the named providers, asking their servers in parallel. It blocks."""
    with ThreadPoolExecutor() as pool:
        return [
            choice for found in pool.map(lambda name: _offered(discovery, name, settings), names) for choice in found
        ]


def _offered(discovery: DiscoveryCache, name: str, settings: Settings) -> list[Choice]:
    """Lists one provider's chat models. If a vendor's server lists none, they come from the price table."""
    try:
        provider = resolve(name, settings)
    except SettingsError:
        return []
    if provider.api is None:
        return []
    if provider.api == "command":
        return [(f"{name}/default", f"the command {provider.command[0]}")]
    if provider.api == "acp":
        return [(name if name in KNOWN_AGENTS else f"{name}/default", f"the coding agent {provider.command[0]}")]
    host = vendor(provider)
    listed = listed_models(provider.base_url or "") if host in HOSTED else {}
    windows = {
        found.name: found.window or listed.get(found.name)
        for found in discovery.list_models(name, provider, online=True)
    }
    if not windows:
        current = re.compile(_CURRENT.get(host or "", ""))
        windows = {model: window for model, window in reversed(listed.items()) if current.match(model)}
    return [
        (f"{name}/{model}", f"{tokens.brief(window)} window" if window else name)
        for model, window in windows.items()
        if not _NOT_FOR_CHAT.search(model)
    ]
