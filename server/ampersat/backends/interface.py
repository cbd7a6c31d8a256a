"""What every wire format takes and gives, in no provider's terms."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ampersat.progress import Progress
from ampersat.settings.provider import Api, Provider

Json = Any


@dataclass(frozen=True)
class Text:
    """`cache` marks the end of a prefix that later requests will repeat."""

    text: str
    cache: bool = False


@dataclass(frozen=True)
class Image:
    media_type: str
    data: bytes
    width: int
    height: int


@dataclass(frozen=True)
class ToolCall:
    """`arguments` is empty and `error` says why when the model's JSON was broken."""

    id: str
    name: str
    arguments: Mapping[str, Json]
    error: str | None = None


@dataclass(frozen=True)
class ToolResult:
    call_id: str
    name: str
    text: str
    is_error: bool = False
    cache: bool = False


@dataclass(frozen=True)
class Opaque:
    """Reasoning data that must go back unchanged, within its turn, to the `api` that made it."""

    api: Api
    data: Json


Part = Text | Image | ToolCall | ToolResult | Opaque


@dataclass(frozen=True)
class RequestMessage:
    """Tool results stand in messages of role `tool`. A format that wants one string joins texts by a blank line."""

    role: Literal["user", "assistant", "tool"]
    parts: tuple[Part, ...]


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    schema: Mapping[str, Json]


@dataclass(frozen=True)
class Request:
    """`system` and `tools` are the stable front. `cache_key` is the same for every turn of a chat."""

    system: str
    messages: tuple[RequestMessage, ...]
    tools: tuple[ToolSpec, ...] = ()
    max_output: int = 4096
    cache_key: str = ""


@dataclass(frozen=True)
class Usage:
    """`input` includes the `cached` tokens and those `written` to the cache."""

    input: int = 0
    output: int = 0
    cached: int = 0
    written: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cached + other.cached,
            self.written + other.written,
        )


@dataclass(frozen=True)
class Reasoning:
    text: str


@dataclass(frozen=True)
class Finished:
    reason: Literal["stop", "length", "refusal"]
    usage: Usage | None = None


Event = Text | Reasoning | ToolCall | Opaque | Progress | Finished
"""A stream ends with one `Finished`, or raises `ModelError`. Cancelling its reader closes the connection."""


class WindowSource(enum.StrEnum):
    """Where the size of a model's window came from. Each value completes the phrase "a window of N tokens, from"."""

    SETTINGS = "your settings"
    SERVER = "the server"
    PRICE_TABLE = "the price table"
    MODEL_MAXIMUM = "the model's maximum"
    MODEL_FILE = "the model file"
    OLLAMA_DEFAULT = "the default for Ollama"
    EMBEDDED_DEFAULT = "the default"
    OVERFLOW = "an overflow"
    ASSUMED = "an assumption"
    BAD_SETTINGS = "nothing, since the settings are wrong"


@dataclass(frozen=True)
class Model:
    """A model as it is in force.

    `window` holds the prompt and the reply; `window_from` says how its size is known.
    `max_output` is the room kept for the reply. An o200k count times `scale` estimates the model's own count,
    which is `exact` only for that vocabulary. `caveat` is shown with each draft. `settings` has the built-in
    provider's values filled in. A `free` model runs on the user's own hardware.
    """

    provider: str
    name: str
    window: int
    window_from: WindowSource
    max_output: int
    tools: bool = False
    vision: bool = False
    exact: bool = False
    scale: float = 1.0
    embedded: bool = False
    caveat: str | None = None
    settings: Provider = field(default_factory=Provider, repr=False)
    free: bool = False

    @property
    def assumed(self) -> bool:
        """Whether the window's size is a guess."""
        return self.window_from is WindowSource.ASSUMED

    @property
    def id(self) -> str:
        return f"{self.provider}/{self.name}"
