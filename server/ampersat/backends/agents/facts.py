"""Describes an agent without starting it: from the settings, from PATH and from what it said when it last ran."""

from dataclasses import dataclass

from ampersat.backends import cache
from ampersat.backends.interface import Model, WindowSource
from ampersat.processes.programs import installed_program
from ampersat.settings.home import config_file
from ampersat.settings.known_agents import KNOWN_AGENTS, table_of
from ampersat.settings.provider import Provider

USUAL_WINDOW = 128_000
_REPLY_TOKENS = 16_384
# An agent that does not know its window may report a tiny one, in which no turn would fit.
_SMALLEST_WINDOW = 8192


@dataclass(frozen=True)
class _AgentImages:
    are_taken: bool


@dataclass(frozen=True)
class _AgentWindow:
    tokens: int


def record_images(model: Model, *, are_taken: bool) -> None:
    cache.store(_AgentImages(are_taken), model.id, model.settings.command)


def record_window(model: Model, tokens: int) -> None:
    if tokens >= _SMALLEST_WINDOW:
        cache.store(_AgentWindow(tokens), model.id, model.settings.command)


def agent_model(model: str, provider: Provider) -> Model:
    """Returns the Model that stands for an agent. One that has never run is taken to accept images."""
    images = cache.load(_AgentImages, model, provider.command)
    window, window_from = USUAL_WINDOW, WindowSource.AGENT_DEFAULT
    if provider.context_window:
        window, window_from = provider.context_window, WindowSource.SETTINGS
    elif reported := cache.load(_AgentWindow, model, provider.command):
        window, window_from = reported.tokens, WindowSource.AGENT
    name, _, rest = model.partition("/")
    vision = provider.vision is not False and (not images or images.are_taken)
    return Model(name, rest, window, window_from, _REPLY_TOKENS, vision=vision, settings=provider)


def installed_agents() -> list[str]:
    """Returns the ids of the known agents that are on PATH."""
    return [model for model, known in KNOWN_AGENTS.items() if installed_program(known.command[0])]


def settings_place(model: Model) -> str:
    """Says where an agent's settings go, as in "under [providers.mine] in FILE"."""
    return f"under {table_of(model.id if model.id in KNOWN_AGENTS else model.provider)} in {config_file()}"


def absence(model: Model) -> str | None:
    """Returns the message for an agent whose program is missing, or None if it is there."""
    program, known = model.settings.command[0], KNOWN_AGENTS.get(model.id)
    if installed_program(program):
        return None
    if known and program == known.command[0]:
        return f"{model.id} needs {program}, which is not on PATH; install it with `{known.install}`"
    return f"{model.id} needs {program}, which is missing or not executable; correct command {settings_place(model)}"


def login_advice(model: Model) -> str:
    known = KNOWN_AGENTS.get(model.id)
    return f"to log in, {known.login if known else f'run {model.settings.command[0]} in a terminal'}"
