"""What the popup offers for a mention of any kind, for a command and for the front matter."""

import functools
import re
import time
from collections.abc import Mapping

from ampersat.chat.body import COMMANDS
from ampersat.chat.cursor import Typing
from ampersat.context.completion.option_help import KEYS, VALUES
from ampersat.context.kind import Completion
from ampersat.context.mentions import MODULES, kind_of
from ampersat.errors import AmpersatError
from ampersat.index.fuzzy.matcher import Matcher
from ampersat.index.fuzzy.words import fold
from ampersat.project.scope import Scope
from ampersat.settings.layers import names_model, own_settings

_FILES_BEFORE_KINDS = 6
_MODELS_FRESH_SECONDS = 60
_SIGIL = re.compile(r"@([#:>$?!]|~(?![/\\]))?")


def complete_mention(typed: str, scope: Scope, limit: int) -> list[Completion]:
    """`typed` starts with its `@`."""
    found = _SIGIL.match(typed)
    sigil = (found and found[1]) or ""
    rest = typed[1 + len(sigil) :]
    try:
        completions = list(kind_of(sigil).complete(rest, scope, limit if typed != "@" else _FILES_BEFORE_KINDS))
    except AmpersatError:
        completions = []
    if typed == "@":
        kinds = map(kind_of, filter(None, MODULES))
        return completions + [Completion(f"@{k.sigil}", k.help, "keyword", f"@{k.sigil} {k.name}") for k in kinds]
    # Such a mark usually ends the sentence. With a menu still open, the Enter after it would change the mention.
    if rest.endswith((*",;!?)'*", *"." * (sigil != "#"))):
        return [completion for completion in completions if fold(rest.lstrip('"')) in fold(completion.text)]
    return completions


def complete_command(typed: str) -> list[Completion]:
    """A command that is typed in full is offered no more, so that Enter ends its line."""
    names = {**COMMANDS, "compact fast": "Summarise the older turns without a model."}
    if typed[1:] in names:
        return []
    return [Completion(f"/{name}", names[name], "keyword") for name in sorted(names) if name.startswith(typed[1:])]


def complete_option(typing: Typing, scope: Scope, limit: int) -> list[Completion]:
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
        return _models(repr(own_settings()), int(time.monotonic() / _MODELS_FRESH_SECONDS))
    if key == "agent":
        from ampersat.context.rules.agents import agents

        return {name: scope.workspace.roots.relpath(path) for name, path in agents(scope.project).items()}
    return VALUES.get(key, {})


@functools.lru_cache(maxsize=1)
def _models(_settings: str, _moment: int) -> dict[str, str]:
    """The providers are asked for their models, which is too slow for every keystroke."""
    from ampersat.backends.models.describe import choices

    own = own_settings()
    return {model: about for model, about in choices(own) if names_model(own, model)}
