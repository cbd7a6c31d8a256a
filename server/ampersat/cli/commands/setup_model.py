"""The `ampersat setup model` command, which writes the chosen model to the user's settings."""

import itertools
import re
from collections.abc import Iterator

import click
from msgspec import structs

from ampersat.app import App
from ampersat.atomic import write_atomically
from ampersat.backends.client import ModelClient
from ampersat.backends.interface import Model, Usage
from ampersat.backends.models.describe import expects_ollama
from ampersat.backends.models.menu import STARTER, Choice, provider_choices
from ampersat.backends.models.prices import dollars, price
from ampersat.backends.providers import BUILT_IN, HOSTED, display_address, is_loopback, resolve
from ampersat.cli.running import pass_app
from ampersat.decoding import decode
from ampersat.errors import SettingsError
from ampersat.settings.home import config_file
from ampersat.settings.layers import merge, user_layer
from ampersat.settings.provider import Provider
from ampersat.settings.schema import Settings

MAX_SHOWN_PER_PROVIDER = 8


@click.command("model")
@click.argument("model", required=False)
@click.option("--url", metavar="URL", help="Add a server such as llama.cpp or vLLM: http://127.0.0.1:8080/v1.")
@click.option("--name", default="server", show_default=True, help="What to call the server of --url.")
@pass_app
def command(app: App, model: str | None, url: str | None, name: str) -> None:
    """Choose the model: MODEL, as provider/name, or one of those that are found."""
    settings = merge(user_layer()).settings
    if url:
        if name in BUILT_IN or not re.fullmatch(r"[\w.-]+", name):
            raise SettingsError(
                f"a server cannot be called {name}; give --name one word that is not the name of a built-in provider"
            )
        added = structs.replace(settings.providers.get(name, Provider()), base_url=url)
        settings = structs.replace(settings, providers={**settings.providers, name: added})
        resolve(name, settings)
    model = model or _ask_for_model(
        _models_on_server(app.models, name, settings) if url else _available_models(app.models, settings),
        settings.model,
    )
    if not model:
        click.echo("Nothing was changed. To choose, run `ampersat setup model PROVIDER/NAME`.")
        return
    if url and not model.startswith(f"{name}/"):
        model = f"{name}/{model}"
    if not re.fullmatch(r"[^/\s]+/\S.*", model) or not model.isprintable():
        raise SettingsError(f'model "{model}" needs a provider and a name, as in "ollama/qwen3"')
    chosen = app.models.describe(structs.replace(settings, model=model), online=True)
    _write_settings(model, name, url)
    click.echo(f'Wrote model = "{model}" to {config_file()}')
    for line in _model_facts(app.models, chosen):
        click.echo(line)


def _models_on_server(models: ModelClient, name: str, settings: Settings) -> list[Choice]:
    """Returns the models that the provider `name` lists. Raises SettingsError if it lists none."""
    if found := provider_choices(models.discovery, [name], settings):
        return found
    address = display_address(resolve(name, settings))
    raise SettingsError(f"{address}/models lists no model; start the server, end the address in /v1, or give MODEL")


def _available_models(models: ModelClient, settings: Settings) -> list[Choice]:
    """Returns the models that can be used from this machine, and prints how to get more."""
    with_key = [name for name, provider in HOSTED.items() if models.keys.known(name, provider)]
    names = dict.fromkeys([*(["ollama"] if expects_ollama() else []), *settings.providers, *with_key])
    found = provider_choices(models.discovery, list(names), settings)
    if not any(model.startswith("ollama/") for model, _ in found):
        click.echo("Ollama has no model running here. With it installed and started, `ollama pull qwen3` gets one.")
    if missing_variables := [provider.api_key_env or "" for name, provider in HOSTED.items() if name not in names]:
        click.echo(f"For a hosted model, set one of {', '.join(missing_variables)}.")
    click.echo("For llama.cpp, vLLM or SGLang, add --url.\n")
    groups = itertools.groupby(found, lambda choice: choice[0].partition("/")[0])
    return [*(choice for _, group in groups for choice in itertools.islice(group, MAX_SHOWN_PER_PROVIDER)), STARTER]


def _ask_for_model(found: list[Choice], current: str | None) -> str | None:
    """Prints a numbered list, and returns the model that the user chooses.

    The result is empty or None for no choice.
    """
    width = max(len(model) for model, _ in found)
    for number, (model, detail) in enumerate(found, 1):
        click.echo(f"{number:3}  {model:{width}}  {detail}{' (in use)' if model == current else ''}")
    while True:
        try:
            answer: str = click.prompt("\nA number, or any provider/name", default="", show_default=False).strip()
        except click.Abort:
            click.echo()
            return None
        if not answer or "/" in answer:
            return answer
        if answer in map(str, range(1, len(found) + 1)):
            return found[int(answer) - 1][0]
        click.echo(f"{answer} is not on the list; type a number from 1 to {len(found)}, or nothing to leave.")


def _write_settings(model: str, name: str, url: str | None) -> None:
    """Writes the model, and the server's URL if given, to the user's settings. The rest, comments included, is kept."""
    import tomlkit

    file = config_file()
    document = tomlkit.parse(decode(file.read_bytes(), str(file)).text if file.exists() else "")
    document["model"] = model
    if url:
        document.setdefault("providers", tomlkit.table(is_super_table=True)).setdefault(name, {})["base_url"] = url
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, tomlkit.dumps(document).encode())


def _model_facts(models: ModelClient, model: Model) -> Iterator[str]:
    """Yields what the user should know about a model: its window, its price, where prompts go and any missing key."""
    provider = model.settings
    yield f"Its window is {model.window:,} tokens, from {model.window_from}."
    if model.assumed:
        yield f"If the name is right, set the real one as context_window under [providers.{model.provider}]."
    if not model.free:
        yield f"A question of 10,000 tokens with a reply of 1,000: {dollars(price(model, Usage(10_000, 1000)))}."
    if provider.base_url and not is_loopback(provider):
        yield f"What you send will go to {display_address(provider)}."
    if provider.api_key_env and not provider.api_key_command and not models.keys.known(model.provider, provider):
        yield f"It needs a key: set {provider.api_key_env}, or api_key_command under [providers.{model.provider}]."
    if model.caveat:
        yield model.caveat
