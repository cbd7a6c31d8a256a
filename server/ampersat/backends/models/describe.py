"""The model in force: its window, what it can do, and how it counts."""

import os
import re
import shutil
from dataclasses import replace

from ampersat.backends.embedded import weights
from ampersat.backends.interface import Model, WindowSource
from ampersat.backends.json_values import number
from ampersat.backends.models import calibration
from ampersat.backends.models.discovery import ModelInfo
from ampersat.backends.models.discovery_cache import DiscoveryCache
from ampersat.backends.models.price_table import Listing, listing
from ampersat.backends.providers import is_loopback, resolve, shown, vendor
from ampersat.errors import SettingsError
from ampersat.settings.provider import STARTER_MODEL, Provider
from ampersat.settings.schema import Settings

ASSUMED_WINDOW = 8192
# No current model of a built-in hosted provider has less.
ASSUMED_HOSTED_WINDOW = 128_000
# Ollama sets memory aside for the whole window, so a model's maximum may not fit the machine.
OLLAMA_WINDOW = 16_384
# Many models refuse a higher limit. Those that reason at length are known to take the second.
MAX_OUTPUT = 16_384
MAX_REASONING_OUTPUT = 32_000
# OpenAI's large windows include this much that only a reply can use.
_OPENAI_REPLY_ROOM = 128_000

_O200K = re.compile(r"(openai/)?(gpt-(4o|4\.\d|[5-9]|oss)|o[134]\b|chatgpt-|codex-)")
_SEEING = re.compile(r"claude-|gemini-|\bgpt-(4o|4\.\d|[5-9])|^o[134](?!-mini)|^o4-mini|glm-[\d.]+v|[-\d]vl\b|vision")
_SILENT_CUTS = '{} is Ollama, which silently cuts a long prompt on this API; set api = "ollama" for it.'
# Until a reply has shown better.
_CLAUDE_SCALE = 1.25


def describe(discovery: DiscoveryCache, settings: Settings, *, online: bool) -> Model:
    """It blocks. Unless `online`, it goes by what servers said before."""
    name, _, model = (settings.model or _default_model(discovery, settings, online=online)).partition("/")
    provider = resolve(name, settings)
    if provider.api is None:
        found = weights.embedded_model(model, provider)
    else:
        said = None if provider.api == "command" else discovery.model_info(name, provider, model, online=online)
        found = _served(name, model, provider, said or ModelInfo(model))
    found = calibration.corrected(found)
    most = min(provider.max_output, found.window // 2) if provider.max_output else found.window // 4
    return replace(found, max_output=max(min(provider.max_output or found.max_output, most), 1))


def expects_ollama() -> bool:
    return bool(os.environ.get("OLLAMA_HOST") or shutil.which("ollama"))


def _default_model(discovery: DiscoveryCache, settings: Settings, *, online: bool) -> str:
    """A running Ollama, but never a model that it only passes on to its cloud."""
    if expects_ollama():
        try:
            provider = resolve("ollama", settings)
        except SettingsError:
            return STARTER_MODEL
        if provider.api == "ollama" and "ollama.com" not in shown(provider):
            own = (
                f"ollama/{found.name}"
                for found in discovery.list_models("ollama", provider, online=online)
                if found.free
            )
            return next(own, STARTER_MODEL)
    return STARTER_MODEL


def _served(name: str, model: str, provider: Provider, said: ModelInfo) -> Model:
    listed = Listing() if is_loopback(provider) else listing(provider.base_url, model)
    window, window_from = _window(provider, said, listed)
    reasons = vendor(provider) in ("anthropic", "openai", "gemini", "kimi") and window >= 200_000
    runs = provider.api != "command"
    return Model(
        name,
        model,
        window,
        window_from,
        max_output=min(MAX_REASONING_OUTPUT if reasons else MAX_OUTPUT, said.max_output or window),
        tools=runs and _decided(provider.tools, said.tools, True),
        vision=runs and _decided(provider.vision, said.vision, bool(_SEEING.search(model.lower()))),
        exact=bool(_O200K.match(model)),
        scale=_CLAUDE_SCALE if "claude" in model.lower() else 1.0,
        caveat=_SILENT_CUTS.format(name) if said.is_ollama else None,
        settings=provider,
        free=said.free,
    )


def _decided(*answers: bool | None) -> bool:
    return next(answer for answer in answers if answer is not None)


def _window(provider: Provider, said: ModelInfo, listed: Listing) -> tuple[int, WindowSource]:
    if provider.api == "ollama":
        own = number(provider.extra_body, "options", "num_ctx") or provider.context_window
        window = own or said.window or OLLAMA_WINDOW
        if said.max_window and window >= said.max_window:
            return said.max_window, WindowSource.MODEL_MAXIMUM
        if own or said.window:
            return window, WindowSource.SETTINGS if own else WindowSource.MODEL_FILE
        return (window, WindowSource.OLLAMA_DEFAULT) if said.max_window else (ASSUMED_WINDOW, WindowSource.ASSUMED)
    if provider.context_window:
        return provider.context_window, WindowSource.SETTINGS
    if said.window:
        return said.window, WindowSource.SERVER
    if listed.window:
        split = vendor(provider) == "openai" and listed.window >= 400_000
        return listed.window - (_OPENAI_REPLY_ROOM - MAX_REASONING_OUTPUT if split else 0), WindowSource.PRICE_TABLE
    return ASSUMED_WINDOW if vendor(provider) in (None, "openrouter") else ASSUMED_HOSTED_WINDOW, WindowSource.ASSUMED
