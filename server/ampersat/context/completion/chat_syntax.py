"""Completes slash commands and prompt files, and the keys and values of a chat's front matter."""

import functools
import re
import time
from collections.abc import Mapping

from ampersat import tokens
from ampersat.backends.client import ModelClient
from ampersat.chat.body import COMMANDS
from ampersat.chat.cursor import Typing
from ampersat.context.completion.option_help import KEYS, VALUES
from ampersat.context.kind import Completion
from ampersat.context.prompts.catalog import PromptFile, folded, prompt_files
from ampersat.context.prompts.template import read_template
from ampersat.errors import AmpersatError
from ampersat.index.fuzzy.matcher import Matcher
from ampersat.project.scope import Scope
from ampersat.settings.layers import user_settings
from ampersat.wording import shortened

_MODELS_FRESH_SECONDS = 60
_DESCRIPTION_LENGTH = 60


def complete_command(typed: str, scope: Scope, limit: int) -> list[Completion]:
    """Offers the commands that start with `typed`, and the prompt files in which a word does.

    A complete name gets no popup, so that Enter ends its line.
    """
    commands = {**COMMANDS, "compact fast": "Summarise the older turns without a model."}
    wanted, files = folded(typed[1:]), prompt_files(scope)
    if typed[1:] in commands or wanted in files:
        return []
    found = [Completion(f"/{name}", commands[name], "keyword") for name in sorted(commands) if name.startswith(wanted)]
    names = [name for name in files if re.search(rf"(?:^|[-_.:]){re.escape(wanted)}", name)]
    # Sorting is stable, so the project's files stay ahead of the user's.
    names.sort(key=lambda name: not name.startswith(wanted))
    return found + [_prompt_completion(files[name], scope) for name in names[: limit - len(found)]]


def _prompt_completion(file: PromptFile, scope: Scope) -> Completion:
    """Shows the cost of the file's own text. The item's preview adds that of its mentions, which are slow to read."""
    try:
        template = read_template(file, scope)
    except AmpersatError as error:
        return Completion(f"/{file.name}", shortened(str(error)), "file")
    size = f"{'' if scope.model.exact else '~'}{tokens.brief(int(tokens.estimate(template.text) * scope.model.scale))}"
    about = shortened(template.description or template.text.lstrip("# "), _DESCRIPTION_LENGTH)
    return Completion(f"/{file.name}", f"{size} tok · {about}", "file")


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
