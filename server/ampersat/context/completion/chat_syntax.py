"""Completes slash commands, and the keys and values of a chat's front matter."""

import functools
import time
from collections.abc import Mapping

from ampersat.backends.client import ModelClient
from ampersat.chat.body import COMMANDS
from ampersat.chat.cursor import Typing
from ampersat.context.completion.option_help import KEYS, VALUES
from ampersat.context.kind import Completion
from ampersat.errors import AmpersatError
from ampersat.index.fuzzy.matcher import Matcher
from ampersat.project.scope import Scope
from ampersat.settings.layers import user_settings

_MODELS_FRESH_SECONDS = 60


def complete_command(typed: str) -> list[Completion]:
    """Offers the commands that start with `typed`. A complete command gets no popup, so that Enter ends its line."""
    names = {**COMMANDS, "compact fast": "Summarise the older turns without a model."}
    if typed[1:] in names:
        return []
    return [Completion(f"/{name}", names[name], "keyword") for name in sorted(names) if name.startswith(typed[1:])]


def complete_option(typing: Typing, scope: Scope, limit: int) -> list[Completion]:
    """Offers the front matter's keys, or the values of one key, except those that are already there."""
    if typing.what == "key":
        keys = (key for key in KEYS if key not in typing.taken and key.startswith(typing.text.lower()))
        return [Completion(f"{key}: ", KEYS[key], "keyword", key) for key in keys]
    try:
        values = {name: about for name, about in _values(typing.key, scope).items() if name not in typing.taken}
    except AmpersatError:
        return []
    names = Matcher(values).search(typing.text, limit) if typing.text else list(values)
    return [Completion(name, values[name]) for name in names]


def _values(key: str, scope: Scope) -> Mapping[str, str]:
    if key == "model":
        return _models(scope.project.models, repr(user_settings()), int(time.monotonic() / _MODELS_FRESH_SECONDS))
    if key == "agent":
        from ampersat.context.rules.agents import agents

        return {name: scope.workspace.roots.relpath(path) for name, path in agents(scope.project).items()}
    return VALUES.get(key, {})


@functools.lru_cache(maxsize=1)
def _models(client: ModelClient, _settings: str, _moment: int) -> dict[str, str]:
    """Asks the providers for their models, which is too slow to do at every keystroke.

    `_settings` and `_moment` are only part of the cache's key, so the list is renewed when either changes.
    """
    return dict(client.choices())
