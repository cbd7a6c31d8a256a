"""Works out the chosen model's window, what it can do, and how it counts tokens."""

import os
import re
from dataclasses import replace

from ampersat.backends.embedded import weights
from ampersat.backends.interface import Model, WindowSource
from ampersat.backends.json_values import number
from ampersat.backends.models import calibration
from ampersat.backends.models.discovery import ModelInfo
from ampersat.backends.models.discovery_cache import DiscoveryCache
from ampersat.backends.models.price_table import Listing, listing
from ampersat.backends.providers import display_address, is_loopback, resolve, vendor
from ampersat.errors import SettingsError
from ampersat.processes.programs import installed_program
from ampersat.settings.provider import STARTER_MODEL, Provider
from ampersat.settings.schema import Settings

ASSUMED_WINDOW = 8192
# No current model of a built-in hosted provider has less.
ASSUMED_HOSTED_WINDOW = 128_000
# Ollama sets memory aside for the whole window, so a model's maximum may not fit the machine.
OLLAMA_WINDOW = 16_384
# Many models refuse a limit above MAX_OUTPUT. Those that reason at length are known to accept the larger one.
MAX_OUTPUT = 16_384
MAX_REASONING_OUTPUT = 32_000
# OpenAI's large windows include this much that only a reply can use.
_OPENAI_REPLY_ROOM = 128_000

_O200K = re.compile(r"(openai/)?(gpt-(4o|4\.\d|[5-9]|oss)|o[134]\b|chatgpt-|codex-)")
_VISION_MODELS = re.compile(
    r"claude-|gemini-|\bgpt-(4o|4\.\d|[5-9])|^o[134](?!-mini)|^o4-mini|glm-[\d.]+v|[-\d]vl\b|vision"
)
_OLLAMA_CAVEAT = '{} is Ollama, which silently cuts a long prompt on this API; set api = "ollama" for it.'
# Claude's tokens for each o200k token, until a reply has given a real count.
_CLAUDE_SCALE = 1.25


def describe(discovery: DiscoveryCache, settings: Settings, *, online: bool) -> Model:
    """Returns the model that the settings choose. It blocks. Unless `online`, it uses only servers' cached answers."""
    name, _, model = (settings.model or _default_model(discovery, settings, online=online)).partition("/")
    provider = resolve(name, settings)
    if provider.api is None:
        found = weights.embedded_model(model, provider)
    else:
        info = None if provider.api == "command" else discovery.model_info(name, provider, model, online=online)
        found = _provider_model(name, model, provider, info or ModelInfo(model))
    found = calibration.corrected(found)
    limit = min(provider.max_output, found.window // 2) if provider.max_output else found.window // 4
    return replace(found, max_output=max(min(provider.max_output or found.max_output, limit), 1))


def expects_ollama() -> bool:
    """Whether Ollama is installed or its address is set."""
    return bool(os.environ.get("OLLAMA_HOST") or installed_program("ollama"))


def _default_model(discovery: DiscoveryCache, settings: Settings, *, online: bool) -> str:
    """Picks a model for a user who has chosen none: one of a running Ollama, or else the starter model.

    It never picks a model that Ollama forwards to its cloud.
    """
    if expects_ollama():
        try:
            provider = resolve("ollama", settings)
        except SettingsError:
            return STARTER_MODEL
        if provider.api == "ollama" and "ollama.com" not in display_address(provider):
            own = (
                f"ollama/{found.name}"
                for found in discovery.list_models("ollama", provider, online=online)
                if found.free
            )
            return next(own, STARTER_MODEL)
    return STARTER_MODEL


def _provider_model(name: str, model: str, provider: Provider, info: ModelInfo) -> Model:
    """Describes a model that is not embedded. The settings win over what its server says."""
    listed = Listing() if is_loopback(provider) else listing(provider.base_url, model)
    window, window_from = _window(provider, info, listed)
    is_reasoning_model = vendor(provider) in ("anthropic", "openai", "gemini", "kimi") and window >= 200_000
    is_http = provider.api != "command"
    return Model(
        name,
        model,
        window,
        window_from,
        max_output=min(MAX_REASONING_OUTPUT if is_reasoning_model else MAX_OUTPUT, info.max_output or window),
        tools=is_http and _first_known(provider.tools, info.tools, True),
        vision=is_http and _first_known(provider.vision, info.vision, bool(_VISION_MODELS.search(model.lower()))),
        exact=bool(_O200K.match(model)),
        scale=_CLAUDE_SCALE if "claude" in model.lower() else 1.0,
        caveat=_OLLAMA_CAVEAT.format(name) if info.is_ollama else None,
        settings=provider,
        free=info.free,
    )


def _first_known(*answers: bool | None) -> bool:
    return next(answer for answer in answers if answer is not None)


def _window(provider: Provider, info: ModelInfo, listed: Listing) -> tuple[int, WindowSource]:
    """Returns the window's size and its source, trying the settings, the server and the price table in that order."""
    if provider.api == "ollama":
        own = number(provider.extra_body, "options", "num_ctx") or provider.context_window
        window = own or info.window or OLLAMA_WINDOW
        if info.max_window and window >= info.max_window:
            return info.max_window, WindowSource.MODEL_MAXIMUM
        if own or info.window:
            return window, WindowSource.SETTINGS if own else WindowSource.MODEL_FILE
        return (window, WindowSource.OLLAMA_DEFAULT) if info.max_window else (ASSUMED_WINDOW, WindowSource.ASSUMED)
    if provider.context_window:
        return provider.context_window, WindowSource.SETTINGS
    if info.window:
        return info.window, WindowSource.SERVER
    if listed.window:
        split = vendor(provider) == "openai" and listed.window >= 400_000
        return listed.window - (_OPENAI_REPLY_ROOM - MAX_REASONING_OUTPUT if split else 0), WindowSource.PRICE_TABLE
    return ASSUMED_WINDOW if vendor(provider) in (None, "openrouter") else ASSUMED_HOSTED_WINDOW, WindowSource.ASSUMED
