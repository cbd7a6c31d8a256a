"""Works out the chosen model's window, what it can do, and how it counts tokens."""

import os
import re
from dataclasses import replace

from ampersat.backends.agents.facts import agent_model
from ampersat.backends.embedded import weights
from ampersat.backends.interface import Model, WindowSource
from ampersat.backends.json_values import number
from ampersat.backends.models import calibration
from ampersat.backends.models.discovery import ModelInfo
from ampersat.backends.models.discovery_cache import DiscoveryCache
from ampersat.backends.models.price_table import Listing, listing
from ampersat.backends.providers import is_loopback, is_ollama_cloud, resolve, vendor
from ampersat.errors import SettingsError
from ampersat.processes.programs import installed_program
from ampersat.settings.known_agents import provider_name
from ampersat.settings.provider import STARTER_MODEL, Effort, Provider
from ampersat.settings.schema import Settings

ASSUMED_WINDOW = 8192
# No current model of a built-in hosted provider has less.
ASSUMED_HOSTED_WINDOW = 128_000
# Ollama sets memory aside for the whole window, so a model's maximum may not fit the machine.
OLLAMA_WINDOW = 16_384
# The limit of a reply where the model's own is unknown. Many refuse more, but those that think accept the second.
USUAL_OUTPUT = 16_384
THINKING_OUTPUT = 32_000
# Some listings give nearly the whole window as the limit, which would leave one request's price unbounded.
MAX_OUTPUT = 128_000
# The limits of models whose vendors list none.
_OUTPUT_LIMITS = {
    r"gpt-.*chat|gpt-4o": USUAL_OUTPUT,
    r"gpt-[5-9]|glm-(4\.[67]|[5-9])(?![\d.]*v)|kimi-k[3-9]": MAX_OUTPUT,
    r"o[134]\b": 100_000,
    r"gpt-4\.1|kimi-k2": 32_768,
}
# The large windows of these models include MAX_OUTPUT tokens that only a reply can use.
_SPLIT_WINDOW = re.compile(r"(openai/)?gpt-[5-9]")

_O200K = re.compile(r"(openai/)?(gpt-(4o|4\.\d|[5-9]|oss)|o[134]\b|chatgpt-|codex-)")
_VISION_MODELS = re.compile(
    r"claude-|gemini-|\bgpt-(4o|4\.\d|[5-9])|^o[134](?!-mini)|^o4-mini|glm-[\d.]+v|[-\d]vl\b|vision"
    r"|glm-5\.[3-9]-flash|kimi-k(2\.[5-9]|[3-9])"
)
_OLLAMA_CAVEAT = '{} is Ollama, which silently cuts a long prompt on this API; set api = "ollama" for it.'
# Claude's tokens for each o200k token, until a reply has given a real count.
_CLAUDE_SCALE = 1.25


def describe(discovery: DiscoveryCache, settings: Settings, *, online: bool) -> Model:
    """Returns the model that the settings choose. It blocks. Unless `online`, it uses only servers' cached answers."""
    chosen = settings.model or _default_model(discovery, settings, online=online)
    name, _, model = chosen.partition("/")
    provider, info = resolve(provider_name(settings, chosen), settings), ModelInfo(model, takes_effort=False)
    if provider.api is None:
        found = weights.embedded_model(model, provider)
    elif provider.api == "acp":
        found = agent_model(chosen, provider)
    else:
        if provider.api != "command":
            info = discovery.model_info(name, provider, model, online=online) or ModelInfo(model)
        found = _provider_model(name, model, provider, info)
    found = calibration.corrected(_with_effort(found, settings.effort, info))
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
        if provider.api == "ollama" and not is_ollama_cloud(provider, ""):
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
    max_output = _max_output(model, provider, info, window)
    if _SPLIT_WINDOW.match(model) and window >= 400_000 and window_from is not WindowSource.SETTINGS:
        most_input = window - MAX_OUTPUT
        max_output = min(provider.max_output or most_input // 3, MAX_OUTPUT)
        window = most_input + max_output
    is_http = provider.api != "command"
    return Model(
        name,
        model,
        window,
        window_from,
        max_output=max_output,
        tools=is_http and _first_known(provider.tools, info.tools, True),
        vision=is_http and _first_known(provider.vision, info.vision, bool(_VISION_MODELS.search(model.lower()))),
        exact=bool(_O200K.match(model)),
        scale=_CLAUDE_SCALE if "claude" in model.lower() else 1.0,
        caveat=_OLLAMA_CAVEAT.format(name) if info.is_ollama else None,
        settings=provider,
        free=info.free,
        rates=info.rates,
    )


def _max_output(model: str, provider: Provider, info: ModelInfo, window: int) -> int:
    """Returns the most that the model can write, as far as that is known. Thinking counts towards it."""
    if info.max_output:
        return min(info.max_output, MAX_OUTPUT)
    # Other hosts of the open models set lower limits of their own.
    known = _OUTPUT_LIMITS if vendor(provider) or _O200K.match(model) else {}
    large = vendor(provider) and window >= 200_000
    usual = THINKING_OUTPUT if large or info.takes_effort or "claude" in model.lower() else USUAL_OUTPUT
    return next((limit for pattern, limit in known.items() if re.match(pattern, model.lower())), usual)


def _with_effort(model: Model, effort: Effort | None, info: ModelInfo) -> Model:
    """Sets the effort. One setting serves many models, so one that is known to refuse it gets a caveat instead."""
    if info.takes_effort is not False:
        return replace(model, effort=effort, thinks=effort != "none" and bool(effort or info.takes_effort))
    if effort in (None, "none"):
        return model
    ignored = f"{model.id} cannot be told how hard to think, so effort is ignored."
    return replace(model, caveat=f"{model.caveat} {ignored}" if model.caveat else ignored)


def _first_known(*answers: bool | None) -> bool:
    return next(answer for answer in answers if answer is not None)


def _window(provider: Provider, info: ModelInfo, listed: Listing) -> tuple[int, WindowSource]:
    """Returns the window's size and its source, trying the settings, the server and the price table in that order."""
    if provider.api == "ollama":
        own = number(provider.extra_body, "options", "num_ctx") or provider.context_window
        in_cloud = is_ollama_cloud(provider, info.name) or bool(info.max_window and not info.free)
        window = own or info.window or (in_cloud and info.max_window) or OLLAMA_WINDOW
        if info.max_window and window >= info.max_window:
            return info.max_window, WindowSource.MODEL_MAXIMUM
        if own or info.window:
            return window, WindowSource.SETTINGS if own else WindowSource.MODEL_FILE
        if info.max_window:
            return window, WindowSource.OLLAMA_DEFAULT
        return ASSUMED_HOSTED_WINDOW if in_cloud else ASSUMED_WINDOW, WindowSource.ASSUMED
    if provider.context_window:
        return provider.context_window, WindowSource.SETTINGS
    if info.window:
        return info.window, WindowSource.SERVER
    if listed.window:
        return listed.window, WindowSource.PRICE_TABLE
    return ASSUMED_WINDOW if vendor(provider) in (None, "openrouter") else ASSUMED_HOSTED_WINDOW, WindowSource.ASSUMED
