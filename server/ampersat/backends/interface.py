"""Defines requests, reply events and models, in terms that belong to no one provider."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ampersat.privacy.fields import FileNames, Quoting, Verbatim
from ampersat.progress import Progress
from ampersat.settings.provider import Api, Effort, Provider

Json = Any
WITHHELD = "[withheld by the user's privacy settings]"
# In base64 this is 27 MB, which leaves room for text within the 32 MB that Anthropic accepts.
MAX_IMAGE_BYTES = 20_000_000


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
class PricedUsage(Usage):
    """The Usage of one request, with the dollars that the provider says it charged. A sum has only the counts."""

    price: float = 0.0


@dataclass(frozen=True)
class Reasoning:
    """A piece of the model's thinking, which is not part of its reply. It is empty if the thinking is kept secret."""

    text: str


@dataclass(frozen=True)
class Retracted:
    """The last so many characters of text have turned out to be thinking, and are not part of the reply."""

    characters: int


@dataclass(frozen=True)
class Abandoned:
    """An attempt broke off while the model was thinking. It is paid for, though the server has reported no usage."""


FinishReason = Literal["stop", "length", "refusal", "other"]
"""Why a reply ended. Only "stop" means that it is complete."""


@dataclass(frozen=True)
class Finished:
    """The last event of a reply. It says why the reply ended, and gives the token counts if the server did.

    `detail` is the server's own word on an early ending, where that says more than `reason`.
    """

    reason: FinishReason
    usage: Usage | None = None
    detail: str = ""


Event = Text | Reasoning | Retracted | Abandoned | ToolCall | Opaque | Progress | Finished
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
    AGENT = "the agent"
    AGENT_DEFAULT = "the default for agents"
    OVERFLOW = "an overflow"
    ASSUMED = "an assumption"
    BAD_SETTINGS = "nothing, since the settings are wrong"


Rate = tuple[tuple[int, float], ...]
"""A price in tiers of (prompt size, dollars per million tokens), smallest first. It is empty if unknown.

For example, ((0, 3.0), (200_000, 6.0)) is $3, or $6 once the prompt has over 200,000 tokens.
"""


@dataclass(frozen=True)
class Rates:
    """A model's prices. `cached` and `written` are the rates for reading and writing the cache."""

    input: Rate = ()
    cached: Rate = ()
    written: Rate = ()
    output: Rate = ()


@dataclass(frozen=True)
class Model:
    """A model, with all that is known about it from the settings, its server and earlier replies.

    `window` is the number of tokens that the prompt and the reply share, and `window_from` says how it is known.
    `max_output` is the room kept for the reply. A count in the o200k vocabulary, times `scale`, estimates the model's
    own count; `exact` is true if the model uses that vocabulary. `caveat` is a warning to show with each draft.
    `settings` has the built-in provider's values filled in. A `free` model runs on the user's own hardware.
    `rates` are the prices that its server lists, and `effort` is the one to ask for.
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
    rates: Rates | None = None
    effort: Effort | None = None
    thinks: bool = False
    """Whether it is known to think before it answers."""
    starts_thinking: bool = False
    """Whether its chat template opens a thinking block, so that its text has only the closing tag."""
    max_image_bytes: int = MAX_IMAGE_BYTES
    """The most that the images of one request may take together."""

    @property
    def assumed(self) -> bool:
        """Whether the window's size is a guess."""
        return self.window_from is WindowSource.ASSUMED

    @property
    def is_agent(self) -> bool:
        """Whether it is a coding agent, which has its own tools and history."""
        return self.settings.api == "acp"

    @property
    def id(self) -> str:
        return f"{self.provider}/{self.name}"

    @property
    def short_name(self) -> str:
        """The last part of the name, for a heading or a status line."""
        return self.name.rstrip("/").rpartition("/")[2]
