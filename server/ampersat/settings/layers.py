"""Merges the layers of settings: the user's file, the project's file, the editor, front matter and flags.

A later layer overrides an earlier one. The project, the editor and front matter may have come with a cloned repository,
so they may set only the keys that are listed here.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import msgspec

from ampersat.decoding import decode, with_line_feeds
from ampersat.errors import BinaryError, SettingsError
from ampersat.notice import Fix, Notice, Span
from ampersat.settings.home import config_file
from ampersat.settings.known_agents import is_agent
from ampersat.settings.provider import STARTER_MODEL, Provider
from ampersat.settings.schema import Privacy, RecordLimits, Settings
from ampersat.settings.toml_text import load_toml
from ampersat.validation import WrongValue, converted, nearest
from ampersat.wording import spelled_out

FRONT_MATTER_KEYS = ("model", "agent", "effort", "budget", "mention_style", "mention_limit", "sources", "exclude")
SHARED_KEYS = (*FRONT_MATTER_KEYS, "automatic_limit", "tools", "web", "privacy")
"""The keys that a project's file and the editor may set."""
_MAX_BYTES = 1_000_000

Origin = Literal["user", "project", "editor", "front matter", "flags"]


@dataclass(frozen=True)
class Layer:
    """The settings from one origin, not yet validated."""

    origin: Origin
    values: Mapping[str, Any] = field(default_factory=dict)
    file: Path | None = None
    span: Span | None = None
    """Where the layer is written in the chat, if it is front matter."""
    guessed: str | None = None
    """The encoding of its file, if that was a guess."""
    picked: tuple[str, ...] = ()
    """The agents that the user has picked for the chat, which its front matter may therefore name."""

    @property
    def name(self) -> str:
        """What messages call this layer."""
        return str(self.file) if self.file else {"editor": "the editor's settings"}.get(self.origin, self.origin)

    def notice(self, message: str) -> Notice:
        return Notice("settings", f"{self.name}: {message}", span=self.span)


class LayerError(SettingsError):
    """A layer gives a setting a wrong value."""

    def __init__(self, layer: Layer, message: str) -> None:
        super().__init__(f"{layer.name}: {message}")
        self.span = layer.span


@dataclass(frozen=True)
class Merged:
    """The result of merging layers: the settings, and a warning for each key that was ignored."""

    settings: Settings
    notices: tuple[Notice, ...] = ()
    project_hooks: tuple[tuple[Path, tuple[str, ...]], ...] = ()
    """The redaction hooks that projects ask for, as (settings file, command). One runs only once it is trusted."""


def user_layer() -> Layer:
    return _read_layer("user", config_file())


def project_layer(root: Path) -> Layer:
    return _read_layer("project", root / ".ampersat" / "config.toml")


def _read_layer(origin: Origin, file: Path) -> Layer:
    try:
        if not file.is_file():
            return Layer(origin)
        if file.stat().st_size > _MAX_BYTES:
            raise SettingsError(f"{file} is over {_MAX_BYTES:,} bytes; it should hold settings only")
        decoded = decode(file.read_bytes(), str(file))
        return Layer(origin, load_toml(with_line_feeds(decoded.text), file), file, guessed=decoded.uncertain_encoding)
    except (OSError, BinaryError) as error:
        raise SettingsError(f"{file} cannot be read: {error}") from None


def merge(user: Layer, *later: Layer) -> Merged:
    """Merges the `later` layers over the user's, in order. Raises LayerError if one has a wrong value.

    A provider's `mention_style` overrides the user's general one, but not that of a later layer.
    """
    notices = [
        layer.notice(f"it is not UTF-8 and was read as {layer.guessed}, which is a guess; save it as UTF-8")
        for layer in (user, *later)
        if layer.guessed
    ]
    values = _validated(user, notices)
    by_user = msgspec.convert(values, Settings)
    hooks = []
    chosen_style = None
    for layer in later:
        given = _validated(layer, notices)
        if layer.origin != "flags":
            if layer.file and (hook := given.get("privacy", {}).pop("hook", None)):
                hooks.append((layer.file, tuple(hook)))
            given = _permitted(given, layer, values, by_user, notices)
        chosen_style = given.get("mention_style", chosen_style)
        values = {**values, **given}
    settings = msgspec.convert(values, Settings)
    provider = settings.providers.get((settings.model or "").partition("/")[0], Provider())
    style = chosen_style or provider.mention_style or settings.mention_style
    return Merged(msgspec.structs.replace(settings, mention_style=style), tuple(notices), tuple(hooks))


def _validated(layer: Layer, notices: list[Notice]) -> dict[str, Any]:
    """Returns the layer's known keys. An unknown key adds a warning to `notices`; a wrong value raises LayerError."""

    def known(table: Any, names: Iterable[str], prefix: str = "") -> Any:
        if not isinstance(table, Mapping):
            return table
        for key in (key for key in table if key not in names):
            near = nearest(key, names)
            advice = f"did you mean {near}?" if near else "it is ignored"
            if not near and prefix and key in Settings.__struct_fields__:
                advice = "move it above the first [table]"
            notices.append(layer.notice(f"{prefix}{spelled_out(str(key))} is not a setting; {advice}"))
        return {key: value for key, value in table.items() if key in names and value is not None}

    values: dict[str, Any] = known(layer.values, Settings.__struct_fields__)
    for key, table in (("privacy", Privacy), ("records", RecordLimits)):
        if key in values:
            values[key] = known(values[key], table.__struct_fields__, f"{key}.")
    if isinstance(providers := values.get("providers"), Mapping):
        fields = Provider.__struct_fields__
        values["providers"] = {name: known(table, fields, f"providers.{name}.") for name, table in providers.items()}
    try:
        model = converted(values, Settings).model
    except WrongValue as error:
        raise LayerError(layer, str(error)) from None
    if model is not None and not re.fullmatch(r"[^/\s]+/\S.*", model):
        raise LayerError(layer, f'model "{model}" needs its provider, as in "ollama/{model}"')
    return values


def _permitted(
    given: dict[str, Any], layer: Layer, so_far: dict[str, Any], by_user: Settings, notices: list[Notice]
) -> dict[str, Any]:
    """Returns the settings in `given` that an untrusted layer may change, and adds a warning for each other one.

    Such a layer can add restrictions but cannot remove them, and can choose only a model that `names_model` accepts.
    An agent runs commands, so the layer may only repeat the user's own choice of one.
    """

    def ignore(what: str, remedy: str = "set it in") -> None:
        notices.append(layer.notice(f"{what} is ignored here; {remedy} {config_file()}"))

    permitted: dict[str, Any] = {}
    for key, value in given.items():
        if key not in (FRONT_MATTER_KEYS if layer.origin == "front matter" else SHARED_KEYS):
            ignore(key)
        elif key == "model" and is_agent(by_user, value) and value not in (by_user.model, *layer.picked):
            notices.append(_agent_refusal(layer, value))
        elif key == "model" and not is_agent(by_user, value) and not names_model(by_user, value):
            provider = value.partition("/")[0]
            ignore(f"model {value}", "choose it in" if provider == "local" else f"add a line [providers.{provider}] to")
        elif key in ("tools", "web") and value and not so_far.get(key, True):
            ignore(f"{key} = true")
        elif key == "exclude":
            permitted[key] = [*so_far.get(key, ()), *value]
        elif key == "privacy":
            permitted[key] = privacy = dict(so_far.get(key, {}))
            for name, setting in value.items():
                if name in ("deny", "mask_patterns"):
                    privacy[name] = [*privacy.get(name, ()), *setting]
                elif name == "mask" and setting:
                    privacy[name] = True
                else:
                    ignore(f"privacy.{name}")
        else:
            permitted[key] = value
    return permitted


def _agent_refusal(layer: Layer, model: str) -> Notice:
    ways = f"pick it in the editor, pass --model {model}, or run `ampersat setup model {model}`"
    notice = layer.notice(f"model {model} is ignored here, since only you may choose an agent; {ways}")
    return replace(notice, fixes=(Fix(f"Use {model} in this chat", command="ampersat.setModel", arguments=(model,)),))


def user_settings() -> Settings:
    """Returns the settings from the user's own file alone."""
    return merge(user_layer()).settings


def names_model(own: Settings, model: str) -> bool:
    """Whether the user's own settings name this model's provider, or this very model if it is local."""
    provider = model.partition("/")[0]
    if provider == "local":
        return model in (own.model, STARTER_MODEL)
    return provider in own.providers or provider == (own.model or "").partition("/")[0]
