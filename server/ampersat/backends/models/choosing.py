"""Adds a server and writes the chosen model to the user's settings. The terminal and the editors both use it."""

import re
from collections.abc import Iterator

from msgspec import structs

from ampersat.atomic import write_atomically
from ampersat.backends.agents.facts import absence, login_advice
from ampersat.backends.interface import Model, Usage
from ampersat.backends.keys import Keys
from ampersat.backends.models.prices import dollars, price
from ampersat.backends.providers import BUILT_IN, display_address, is_loopback, resolve
from ampersat.decoding import decode
from ampersat.errors import SettingsError
from ampersat.settings.home import config_file
from ampersat.settings.known_agents import ACP
from ampersat.settings.provider import Provider
from ampersat.settings.schema import Settings


def with_server(settings: Settings, name: str, url: str) -> Settings:
    """Returns the settings with a provider `name` at `url`. Raises SettingsError if either is unusable."""
    if name in BUILT_IN or (name == ACP and ACP not in settings.providers) or not re.fullmatch(r"[\w.-]+", name):
        raise SettingsError(
            f"a server cannot be called {name}; give it one word that is not the name of a built-in provider"
        )
    added = structs.replace(settings.providers.get(name, Provider()), base_url=url)
    settings = structs.replace(settings, providers={**settings.providers, name: added})
    resolve(name, settings)
    return settings


def with_model(settings: Settings, model: str) -> Settings:
    """Returns the settings with this model chosen. Raises SettingsError unless it has the form `provider/name`."""
    if not re.fullmatch(r"[^/\s]+/\S.*", model) or not model.isprintable():
        raise SettingsError(f'model "{model}" needs a provider and a name, as in "ollama/qwen3"')
    return structs.replace(settings, model=model)


def write_choice(model: str, url: str | None) -> None:
    """Writes the model, and its server's URL if given, to the user's settings. The rest, comments included, is kept."""
    import tomlkit

    file = config_file()
    document = tomlkit.parse(decode(file.read_bytes(), str(file)).text if file.exists() else "")
    document["model"] = model
    if url:
        providers = document.setdefault("providers", tomlkit.table(is_super_table=True))
        providers.setdefault(model.partition("/")[0], {})["base_url"] = url
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, tomlkit.dumps(document).encode())


def model_facts(keys: Keys, model: Model) -> Iterator[str]:
    """Yields what the user should know about a model: its window, its price, where prompts go and any missing key."""
    provider = model.settings
    if model.is_agent:
        yield f"{absence(model) or 'It is a coding agent with a login of its own'}; {login_advice(model)}."
        yield "It reads files and runs commands by itself, and your privacy settings cover only the prompt."
        return
    yield f"Its window is {model.window:,} tokens, from {model.window_from}."
    if model.assumed:
        yield f"If the name is right, set the real one as context_window under [providers.{model.provider}]."
    if not model.free:
        yield f"A question of 10,000 tokens with a reply of 1,000: {dollars(price(model, Usage(10_000, 1000)))}."
    if provider.base_url and not is_loopback(provider):
        yield f"What you send will go to {display_address(provider)}."
    if lacks_key(keys, model.provider, provider):
        yield f"It needs a key: set {provider.api_key_env}, or api_key_command under [providers.{model.provider}]."
    if model.caveat:
        yield model.caveat


def lacks_key(keys: Keys, name: str, provider: Provider) -> bool:
    return bool(provider.api_key_env and not provider.api_key_command and not keys.known(name, provider))
