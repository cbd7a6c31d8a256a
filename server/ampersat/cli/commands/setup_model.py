"""The `ampersat setup model` command, which writes the chosen model to the user's settings."""

import itertools

import click

from ampersat.app import App
from ampersat.backends.client import ModelClient
from ampersat.backends.models.choosing import model_facts, with_model, with_server, write_choice
from ampersat.backends.models.describe import expects_ollama
from ampersat.backends.models.menu import STARTER, Choice, installed_agent_choices, provider_choices
from ampersat.backends.providers import HOSTED, display_address, resolve
from ampersat.cli.running import pass_app
from ampersat.errors import SettingsError
from ampersat.settings.home import config_file
from ampersat.settings.known_agents import KNOWN_AGENTS
from ampersat.settings.layers import merge, user_layer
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
        settings = with_server(settings, name, url)
    model = model or _ask_for_model(
        _models_on_server(app.models, name, settings) if url else _available_models(app.models, settings),
        settings.model,
    )
    if not model:
        words = f"NAME --url URL --name {name}" if url else "PROVIDER/NAME"
        click.echo(f"Nothing was changed. To choose, run `ampersat setup model {words}`.")
        return
    if url and not model.startswith(f"{name}/"):
        model = f"{name}/{model}"
    chosen = app.models.describe(with_model(settings, model), online=True)
    write_choice(model, url)
    click.echo(f'Wrote model = "{model}" to {config_file()}')
    for line in model_facts(app.models.keys, chosen):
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
    found = list(dict([*provider_choices(models.discovery, list(names), settings), *installed_agent_choices()]).items())
    if not any(model.startswith("ollama/") for model, _ in found):
        click.echo("Ollama has no model running here. With it installed and started, `ollama pull qwen3` gets one.")
    if missing_variables := [provider.api_key_env or "" for name, provider in HOSTED.items() if name not in names]:
        click.echo(f"For a hosted model, set one of {', '.join(missing_variables)}.")
    if absent := [model for model in KNOWN_AGENTS if model not in dict(found)]:
        click.echo(f"For a coding agent that is not installed yet, type one of {', '.join(absent)} to see how.")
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
