"""Defines requests, reply events and models, in terms that belong to no one provider."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ampersat.privacy.fields import FileNames, Quoting, Verbatim
from ampersat.progress import Progress
from ampersat.settings.provider import Api, Provider

Json = Any
WITHHELD = "[withheld by the user's privacy settings]"


@dataclass(frozen=True)
class Text(Quoting):
    """A piece of text in a request or a reply. `cache` marks the end of a prefix that later requests will repeat.

    `files` are the relpaths of the files that it quotes. They are not sent.
    """

    text: str
    cache: bool = False
    files: FileNames[tuple[str, ...]] = ()

    def withheld(self) -> "Text":
        return Text(WITHHELD, self.cache)


@dataclass(frozen=True)
class Image(Quoting):
    """An encoded image that is ready to send. Its size is in pixels, and `files` is as in Text."""

    media_type: Verbatim[str]
    data: bytes
    width: int
    height: int
    files: FileNames[tuple[str, ...]] = ()

    def withheld(self) -> Text:
        return Text(WITHHELD)


@dataclass(frozen=True)
class ToolCall:
    """A model's request to run a tool. If its JSON was broken, `arguments` is empty and `error` says why."""

    id: Verbatim[str]
    name: Verbatim[str]
    arguments: Mapping[str, Json]
    error: str | None = None


@dataclass(frozen=True)
class ToolResult(Quoting):
    """The output of a tool call, to send back to the model. `cache` and `files` are as in Text."""

    call_id: Verbatim[str]
    name: Verbatim[str]
    text: str
    is_error: bool = False
    cache: bool = False
    files: FileNames[tuple[str, ...]] = ()

    def withheld(self) -> "ToolResult":
        return replace(self, text=WITHHELD, files=())


@dataclass(frozen=True)
class Opaque:
    """Reasoning data that only the `api` which made it can read. It must be sent back unchanged within its turn."""

    api: Api
    data: Verbatim[Json]


Part = Text | Image | ToolCall | ToolResult | Opaque


@dataclass(frozen=True)
class RequestMessage:
    """One message of a request.

    Tool results belong in messages whose role is `tool`. A format that needs one string joins texts with a blank line.
    """

    role: Literal["user", "assistant", "tool"]
    parts: tuple[Part, ...]


@dataclass(frozen=True)
class ToolSpec:
    """A tool as it is described to the model. `schema` is the JSON Schema of its arguments."""

    name: str
    description: str
    schema: Mapping[str, Json]


@dataclass(frozen=True)
class Request:
    """Everything that is sent to a model for one reply.

    `system` and `tools` come first and stay the same between turns, so a provider can cache them. `cache_key` is the
    same for every turn of a chat. `instructions` come from the project's files, and are sent at the end of `system`.
    """

    system: str
    messages: tuple[RequestMessage, ...]
    tools: Verbatim[tuple[ToolSpec, ...]] = ()
    max_output: int = 4096
    cache_key: Verbatim[str] = ""
    instructions: tuple[Text, ...] = ()

    @property
    def whole_system(self) -> str:
        return "\n\n".join([self.system, *(part.text for part in self.instructions)])


@dataclass(frozen=True)
class Usage:
    """The token counts of a request. `input` includes those read from the cache (`cached`) or `written` to it."""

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
    """A piece of the model's thinking, which is not part of its reply."""

    text: str


@dataclass(frozen=True)
class Finished:
    """The last event of a reply. It says why the reply ended, and gives the token counts if the server did."""

    reason: Literal["stop", "length", "refusal"]
    usage: Usage | None = None


Event = Text | Reasoning | ToolCall | Opaque | Progress | Finished
"""One item of a streamed reply.

A stream ends with one `Finished`, or raises `ModelError`. Cancelling its reader closes the connection.
"""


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
    """A model, with all that is known about it from the settings, its server and earlier replies.

    `window` is the number of tokens that the prompt and the reply share, and `window_from` says how it is known.
    `max_output` is the room kept for the reply. A count in the o200k vocabulary, times `scale`, estimates the model's
    own count; `exact` is true if the model uses that vocabulary. `caveat` is a warning to show with each draft.
    `settings` has the built-in provider's values filled in. A `free` model runs on the user's own hardware.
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

    @property
    def short_name(self) -> str:
        """The last part of the name, for a heading or a status line."""
        return self.name.rstrip("/").rpartition("/")[2]
