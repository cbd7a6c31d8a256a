"""Defines what a wire format provides. The module of each `api` in the settings has one, named `FORMAT`."""

import importlib
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from dataclasses import dataclass

from ampersat.backends.interface import Event, Json, Model, Request
from ampersat.backends.keys import Keys
from ampersat.settings.provider import Api, Effort


class ErrorEvent(Exception):
    """A format's `read` raises this when the server reports an error in mid-stream. `answer` is what it sent."""

    def __init__(self, answer: Json) -> None:
        self.answer = answer


@dataclass(frozen=True)
class HttpFormat:
    """An API over HTTP. `body` builds the JSON to post to `url`, and `read` translates the response's events.

    `effort` returns the fields that ask a model for an effort.
    """

    body: Callable[[Model, Request], dict[str, Json]]
    url: Callable[[Model], str]
    read: Callable[[Model, AsyncIterator[Json]], AsyncIterator[Event]]
    effort: Callable[[Model, Effort], dict[str, Json]]


@dataclass(frozen=True)
class ProgramFormat:
    """A program on this machine. `run` starts it with the result of `body`, and redacts `keys` from its errors."""

    body: Callable[[Model, Request], dict[str, Json]]
    run: Callable[[Keys, Model, Json], AsyncGenerator[Event, None]]


@dataclass(frozen=True)
class AgentFormat:
    """The prompt of a coding agent. It takes a whole turn to send one, so this format gives no stream of its own."""

    body: Callable[[Model, Request], dict[str, Json]]


def format_of(api: Api | None) -> HttpFormat | ProgramFormat | AgentFormat:
    """Returns an API's format, importing it on first use. The module has the API's name, with `_` for `-`."""
    module = importlib.import_module(f"{__package__}.{(api or 'chat-completions').replace('-', '_')}")
    found: HttpFormat | ProgramFormat | AgentFormat = module.FORMAT
    return found
