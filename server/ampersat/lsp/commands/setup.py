"""The commands that choose a provider, a key and a model in the editor's own dialogs."""

from collections.abc import Iterator

from ampersat.backends.providers import EMBEDDED, HOSTED, display_address, resolve
from ampersat.chat import edits
from ampersat.errors import RefusedError, SettingsError
from ampersat.lsp import dialogs
from ampersat.lsp.commands.model_and_context import set_chat_model
from ampersat.lsp.server import Server
from ampersat.processes.threads import in_thread
from ampersat.settings.known_agents import KNOWN_AGENTS
from ampersat.settings.layers import user_settings
from ampersat.settings.provider import STARTER_MODEL
from ampersat.settings.schema import Settings

_ANOTHER_SERVER = "Another server…"
_ANOTHER_MODEL = "Another model…"
_AGENT = "A coding agent…"
_STARTER = "The starter model"


def register(server: Server) -> None:
    @server.file_command("ampersat.chooseModel")
    async def choose_model(uri: str) -> None:
        _require_dialogs(server)
        if not (model := await _set_up(server)):
            return
        # A model in the front matter would hide the one that was just chosen.
        chat = server.chats.get(uri)
        if chat and edits.option_span(chat.chat, "model"):
            await set_chat_model(server, chat, model)
        _forget_failures(server)

    @server.file_command("ampersat.askKey")
    async def ask_key(_uri: str, provider: str | None = None) -> None:
        _require_dialogs(server)
        if not provider:
            options = list(_providers(server, await in_thread(user_settings)))
            provider = await dialogs.pick(server.client, "Whose API key?", options)
        if provider and await _ask_key(server, provider):
            _forget_failures(server)
            server.client.show_message(f"the key for {provider} is set")


def _require_dialogs(server: Server) -> None:
    if not server.client.has_dialogs:
        raise RefusedError("this editor cannot show the choices; run `ampersat setup model` in a terminal")


def _forget_failures(server: Server) -> None:
    """Clears the drafts' failures, which the new model or key may have mended, and reads the settings again."""
    for chat in server.chats.values():
        chat.send_notices = [(key, notice) for key, notice in chat.send_notices if key or notice.code != "send-failed"]
        chat.refresh_soon(0)


async def _set_up(server: Server) -> str | None:
    """Asks for a provider, its key if it lacks one, and a model. Writes the choice, and returns the model."""
    from ampersat.backends.models import choosing
    from ampersat.backends.models.menu import STARTER

    client, models, settings, url = server.client, server.app.models, await in_thread(user_settings), None
    others = [(_ANOTHER_SERVER, "llama.cpp, vLLM, LM Studio or any like them"), (_STARTER, STARTER[1])]
    others.insert(0, (_AGENT, "Claude, Codex, Copilot, Gemini, opencode or Qwen, with its own login"))
    name = await dialogs.pick(client, "Where does your model run?", [*_providers(server, settings), *others])
    if name == _ANOTHER_SERVER:
        url = await dialogs.line(client, "The server's address", "For example, http://127.0.0.1:8080/v1")
        name = url and await dialogs.line(client, "A name for the server", "One word, such as work")
        settings = choosing.with_server(settings, name, url) if name else settings
    if not name:
        return None
    if name == _AGENT:
        model = await dialogs.pick(client, "Which agent?", await in_thread(_known_agents))
    else:
        model = STARTER_MODEL if name == _STARTER else await _ask_model(server, settings, name)
    if not model:
        return None
    chosen = await in_thread(lambda: models.describe(choosing.with_model(settings, model), online=True))
    await in_thread(choosing.write_choice, model, url)
    client.show_message(
        " ".join([f"your model is {model}.", *await in_thread(list, choosing.model_facts(models.keys, chosen))])
    )
    return model


def _known_agents() -> list[dialogs.Option]:
    """Lists the installed agents, and then the others with the command that installs each."""
    from ampersat.backends.models.menu import installed_agent_choices

    installed = dict(installed_agent_choices())
    absent = (
        (model, f"not installed: {known.install}") for model, known in KNOWN_AGENTS.items() if model not in installed
    )
    return [*installed.items(), *absent]


async def _ask_model(server: Server, settings: Settings, name: str) -> str | None:
    from ampersat.backends.models.choosing import lacks_key
    from ampersat.backends.models.menu import provider_choices

    client, models = server.client, server.app.models
    if lacks_key(models.keys, name, resolve(name, settings)) and not await _ask_key(server, name):
        return None
    with client.progress(f"Asking {name} for its models"):
        found = await in_thread(provider_choices, models.discovery, [name], settings)
    model = await dialogs.pick(client, "Which model?", [*found, (_ANOTHER_MODEL, "")]) if found else _ANOTHER_MODEL
    if model != _ANOTHER_MODEL:
        return model
    prompt = f"As {name} spells it" if found else f"{name} lists no model; start it first, or type a name"
    typed = await dialogs.line(client, "The model's name", prompt)
    return typed and f"{name}/{typed.removeprefix(f'{name}/')}"


async def _ask_key(server: Server, provider: str) -> bool:
    """Asks for a key, uses it from now on, and has the editor keep it. Returns whether the user gave one."""
    key = await dialogs.line(server.client, f"API key for {provider}", "It is sent only to that provider", secret=True)
    if key:
        server.app.models.keys.add_from_editor(provider, key)
        await server.client.request("ampersat/storeKey", {"provider": provider, "key": key})
    return bool(key)


def _providers(server: Server, settings: Settings) -> Iterator[dialogs.Option]:
    """Yields the user's own providers and then the built-in ones, each with its address and the state of its key."""
    for name in dict.fromkeys([*settings.providers, *HOSTED, "ollama"]):
        try:
            provider = resolve(name, settings)
        except SettingsError:
            continue
        if name != EMBEDDED and name not in KNOWN_AGENTS:
            has_key = provider.api_key_command or server.app.models.keys.known(name, provider)
            state = "has a key" if has_key else "needs a key" if provider.api_key_env else ""
            yield name, " · ".join(filter(None, (provider.base_url and display_address(provider), state)))
