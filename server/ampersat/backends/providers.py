"""Lists the built-in providers, and combines them with the user's settings."""

import difflib
import ipaddress
import os
import re
from urllib.parse import urlsplit

from msgspec import structs

from ampersat.errors import SettingsError
from ampersat.settings.home import config_file
from ampersat.settings.known_agents import ACP, KNOWN_AGENTS
from ampersat.settings.provider import Provider
from ampersat.settings.schema import Settings

EMBEDDED = "local"

HOSTED = {
    "anthropic": Provider("anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "openai": Provider("responses", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    "gemini": Provider("chat-completions", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    "openrouter": Provider("chat-completions", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "kimi": Provider("chat-completions", "https://api.moonshot.ai/v1", "MOONSHOT_API_KEY"),
    "glm": Provider("chat-completions", "https://api.z.ai/api/paas/v4", "ZAI_API_KEY"),
}
BUILT_IN = (EMBEDDED, "ollama", *HOSTED)

_ADDRESS_VARIABLES = {"anthropic": "ANTHROPIC_BASE_URL", "openai": "OPENAI_BASE_URL"}
# The vendors' SDKs read these. The first kind holds one header's value, and the second has lines of `name: value`.
_HEADER_VARIABLES = {"openai": {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}}
_HEADER_LIST_VARIABLES = {"anthropic": "ANTHROPIC_CUSTOM_HEADERS", "openai": "OPENAI_CUSTOM_HEADERS"}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_VENDORS = {
    **{urlsplit(provider.base_url or "").hostname: name for name, provider in HOSTED.items()},
    "api.moonshot.cn": "kimi",
    "open.bigmodel.cn": "glm",
}
_OLLAMA_PORT = 11434


def resolve(name: str, settings: Settings) -> Provider:
    """Returns a provider's settings with the built-in defaults, and the environment's address and headers, filled in.

    The embedded provider has no `api`. Every other has one, and has a `base_url` too unless it is a program.
    """
    own = settings.providers.get(name)
    if name.startswith(f"{ACP}/"):
        return _known_agent(name, own or Provider())
    if name == EMBEDDED and not (own and (own.api or own.base_url or own.command)):
        return own or Provider()
    if own is None and name not in BUILT_IN:
        similar = difflib.get_close_matches(name.lower(), [*BUILT_IN, *settings.providers], n=1)
        advice = f"did you mean {similar[0]}?" if similar else f"add [providers.{name}] to {config_file()}"
        raise SettingsError(f"there is no provider {name} (built in: {', '.join(BUILT_IN)}); {advice}")
    own = own or Provider()
    defaults = HOSTED.get(name, Provider(api="ollama" if name == "ollama" else "chat-completions"))
    api = own.api or ("command" if own.command else defaults.api)
    if api in ("command", "acp"):
        if not own.command:
            example = '["llm"]' if api == "command" else '["goose", "acp"]'
            raise SettingsError(f"providers.{name} in {config_file()} needs a line such as command = {example}")
        return structs.replace(own, api=api)
    address = own.base_url or os.environ.get(_ADDRESS_VARIABLES.get(name, "")) or defaults.base_url
    address = _checked_address(name, address or (_ollama_address() if api == "ollama" else ""))
    variable, headers = own.api_key_env or defaults.api_key_env, _extra_headers(name, own)
    return structs.replace(own, api=api, base_url=address, api_key_env=variable, extra_headers=headers)


def _known_agent(name: str, own: Provider) -> Provider:
    if not (known := KNOWN_AGENTS.get(name)):
        remedy = f'for another, add a provider with api = "acp" and a command to {config_file()}'
        raise SettingsError(f"there is no agent {name} (known: {', '.join(KNOWN_AGENTS)}); {remedy}")
    mode, loads = own.agent_mode or known.asking_mode, own.agent_loads or known.loads
    return structs.replace(own, api="acp", command=own.command or known.command, agent_mode=mode, agent_loads=loads)


def _extra_headers(name: str, own: Provider) -> dict[str, str]:
    """Returns the headers from the environment and then the settings, by their names in lower case."""
    named = _HEADER_VARIABLES.get(name, {}).items()
    given = [(variable, header, os.environ[variable]) for header, variable in named if os.environ.get(variable)]
    if variable := _HEADER_LIST_VARIABLES.get(name):
        lines = (line.partition(":") for line in os.environ.get(variable, "").splitlines())
        given += [(variable, header, value) for header, colon, value in lines if colon]
    place = f"extra_headers under [providers.{name}] in {config_file()}"
    given += [(place, header, value) for header, value in own.extra_headers.items()]
    headers = {}
    for origin, header, value in ((origin, header.strip(), value.strip()) for origin, header, value in given):
        # Neither message quotes the mistake, since a value may have been pasted into a name.
        if not _HEADER_NAME.fullmatch(header):
            raise SettingsError(f"a header's name is empty or has a space, colon or the like; correct {origin}")
        if not (value.isascii() and value.isprintable()):
            raise SettingsError(f"the header {header} has a line break or a character outside ASCII; correct {origin}")
        headers[header.lower()] = value
    return headers


def _checked_address(name: str, address: str) -> str:
    try:
        parts = urlsplit(address.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise SettingsError(f'providers.{name} in {config_file()} needs a base_url such as "http://127.0.0.1:8000/v1"')
    return parts._replace(path=parts.path.rstrip("/")).geturl()


def _ollama_address() -> str:
    """Reads `OLLAMA_HOST`. It is also where the server listens, so it may lack any part or name every interface."""
    given = os.environ.get("OLLAMA_HOST", "").strip().strip("\"'")
    try:
        parts = urlsplit(given if "://" in given else f"//{given}")
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme, _OLLAMA_PORT)
    except ValueError:
        raise SettingsError(f"OLLAMA_HOST is not an address; set it like 127.0.0.1:{_OLLAMA_PORT}") from None
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(parts.hostname or "", parts.hostname or "")
    return f"{parts.scheme or 'http'}://{f'[{host}]' if ':' in host else host}:{port}{parts.path}"


def endpoint(provider: Provider, path: str, *, under: str = "") -> str:
    """Returns the URL of `path` at the provider, keeping any query in `base_url`.

    If `base_url` ends with `under`, that is removed first: `http://host/v1` with the path `/api/chat` and under="/v1"
    gives `http://host/api/chat`.
    """
    parts = urlsplit(provider.base_url or "")
    return parts._replace(path=parts.path.removesuffix(under) + path).geturl()


def display_address(provider: Provider) -> str:
    """Returns the provider's address for display, without a password or query, which may be secret."""
    parts = urlsplit(provider.base_url or "")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def vendor(provider: Provider) -> str | None:
    """Returns the built-in hosted provider that the address belongs to, whatever name the user has given it."""
    return _VENDORS.get(urlsplit(provider.base_url or "").hostname or "")


def without_variant(model: str) -> str:
    """Returns a model's name without OpenRouter's endings, such as `:nitro`, which only say how it is served."""
    return re.sub(r"(:(nitro|floor|online|exacto))+$", "", model)


def is_ollama_cloud(provider: Provider, model: str) -> bool:
    """Whether an Ollama model's name or address shows that it runs in Ollama's cloud."""
    return model.endswith((":cloud", "-cloud")) or urlsplit(provider.base_url or "").hostname == "ollama.com"


def is_loopback(provider: Provider) -> bool:
    """Whether the provider's server is on this machine."""
    host = urlsplit(provider.base_url or "").hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified
