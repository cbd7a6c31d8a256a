"""Explains slash commands, and the keys and values of the front matter, on hover."""

import re

from ampersat import tokens
from ampersat.chat.body import COMMANDS
from ampersat.chat.cursor import typing_at
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.markdown import fenced, plain
from ampersat.notice import Span
from ampersat.prompt.plan import Plan

_WORD = re.compile(r"""[^\s,"'\[\]]+""")
_MAX_SYSTEM_PROMPT_CHARACTERS = 4000


def register(server: Server) -> None:
    server.hover_providers += [_command_hover, _option_hover]


def _command_hover(chat: OpenChat, plan: Plan, offset: int) -> tuple[str, Span] | None:
    message = plan.chat.message_at(offset)
    for command in message.body.commands if message and message.role == "user" and not chat.is_external_prompt else ():
        start = message.span(*command.span)[0] if message else 0
        if start <= offset <= (end := start + 1 + len(command.name)):
            return f"**/{command.name}** · {COMMANDS[command.name]}", (start, end)
    return None


def _option_hover(chat: OpenChat, plan: Plan, offset: int) -> tuple[str, Span] | None:
    from ampersat.context.completion.option_help import KEYS

    if offset >= plan.chat.front_end or chat.is_external_prompt:
        return None
    start, end = chat.document.line_span(chat.document.line_of(offset))
    word = next((w for w in _WORD.finditer(plan.chat.text, start, end) if w.start() <= offset <= w.end()), None)
    if word and word.start() == start and (key := word[0].partition(":")[0]) in KEYS:
        return f"**{key}** · {KEYS[key]}", (start, start + len(key))
    value = typing_at(plan.chat, start, word.end()) if word else None
    description = _describe_value(value.key, value.text, plan) if value else None
    return (f"**{plain(value.text)}** · {description}", word.span()) if description and value and word else None


def _describe_value(key: str, value: str, plan: Plan) -> str | None:
    """Returns the description of a value in the front matter, or None if there is none."""
    from ampersat.context.completion.option_help import KEYS, VALUES

    model, settings = plan.model, plan.snapshot.settings
    if key == "model" and value in (model.id, settings.model):
        abilities = [name for name, can in (("uses tools", model.tools), ("sees images", model.vision)) if can]
        return " · ".join([f"{tokens.brief(model.window)} window", f"{tokens.brief(plan.budget)} budget", *abilities])
    if key == "agent" and value == settings.agent:
        return f"the system prompt\n\n{fenced(plan.snapshot.system[:_MAX_SYSTEM_PROMPT_CHARACTERS])}"
    return VALUES[key].get(value) if key in VALUES else KEYS.get(key)
