"""Works out the settings in force for a chat, whose front matter and the command's flags are the last two layers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ampersat.chat.file import FORMAT, Chat
from ampersat.errors import SettingsError
from ampersat.notice import Notice
from ampersat.project.project import Project
from ampersat.settings.layers import Layer, LayerError
from ampersat.settings.schema import Settings
from ampersat.store.agent_picks import picks_of
from ampersat.yaml_text import YamlError

ChatSettings = tuple[Settings, tuple[Notice, ...]]


def chat_settings(project: Project, chat: Chat, flags: Mapping[str, Any], path: Path | None) -> ChatSettings:
    """Returns the settings, and a notice for each mistake in them.

    If the front matter is wrong, the other layers still apply. If those are wrong too, the defaults apply.
    """
    span, notices = (0, chat.front_end), []
    try:
        options = chat.options()
    except YamlError as error:
        notices.append(Notice("settings", f"front matter, line {error.line + 1}: {error}", "error", span))
        options = {}
    options.pop("title", None)
    version = options.pop("format", FORMAT)
    if not isinstance(version, int | float) or version > FORMAT:
        message = f"this chat has format {version} and this Ampersat reads format {FORMAT}; upgrade it"
        notices.append(Notice("format", message, "error", span))
    picked = picks_of(project.store, path).agents if "model" in options else ()
    picked += (flags["model"],) if flags.get("model") else ()
    for layers in ((Layer("front matter", options, span=span, picked=picked), Layer("flags", flags)), ()):
        try:
            merged = project.configure(*layers)
        except SettingsError as error:
            notices.append(
                Notice("settings", str(error), "error", error.span if isinstance(error, LayerError) else None)
            )
        else:
            return merged.settings, (*notices, *merged.notices)
    return Settings(sources=()), tuple(notices)
