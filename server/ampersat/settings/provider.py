"""Defines the settings of one model provider. Only the user's own settings file may hold them."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

MentionStyle = Literal["inline", "numbered", "path", "read", "reference"]
Api = Literal["chat-completions", "responses", "anthropic", "ollama", "command", "acp"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]

STARTER_MODEL = "local/HuggingFaceTB/SmolLM2-360M-Instruct"
"""The small embedded model that works without an account or a server."""


class Provider(Struct, frozen=True):
    """One `[providers.NAME]` table of the settings."""

    api: Annotated[Api, Meta(description="The wire format.")] | None = None
    base_url: Annotated[str, Meta(description="The address, as that API's own SDK takes it.")] | None = None
    api_key_env: Annotated[str, Meta(description="The environment variable that holds the key.")] | None = None
    api_key_command: Annotated[tuple[str, ...], Meta(description="A command that prints the key.")] = ()
    command: Annotated[tuple[str, ...], Meta(description='The program, for `api = "command"` or `"acp"`.')] = ()
    context_window: Annotated[int, Meta(gt=0, description="The window in tokens.")] | None = None
    mention_style: Annotated[MentionStyle, Meta(description="This provider's mention style.")] | None = None
    max_output: Annotated[int, Meta(gt=0, description="The most tokens in one reply, reasoning included.")] | None = (
        None
    )
    tools: Annotated[bool, Meta(description="Whether its models can call tools; else as the server says.")] | None = (
        None
    )
    vision: Annotated[bool, Meta(description="Whether its models see images; else as the server says.")] | None = None
    extra_body: Annotated[dict[str, Any], Meta(description="More fields for each request, such as `temperature`.")] = {}
    extra_headers: Annotated[dict[str, str], Meta(description="More HTTP headers, kept as secret as a key.")] = {}
    input_price: Annotated[float, Meta(ge=0, description="Dollars for a million tokens in.")] | None = None
    cached_price: Annotated[float, Meta(ge=0, description="Dollars for a million cached tokens in.")] | None = None
    output_price: Annotated[float, Meta(ge=0, description="Dollars for a million tokens out.")] | None = None
    agent_mode: (
        Annotated[str, Meta(description="An agent's mode; else its asking mode, if it is a known one.")] | None
    ) = None
    agent_model: Annotated[str, Meta(description="An agent's model; else its own default.")] | None = None
    agent_loads: Annotated[
        tuple[str, ...], Meta(description="The instruction files that an agent reads by itself.")
    ] = ()
    agent_timeout: (
        Annotated[int, Meta(gt=0, description="Seconds that an agent may take to start, or be silent.")] | None
    ) = None

    def __hash__(self) -> int:
        return hash((self.api, self.base_url, self.command))

    def __repr__(self) -> str:
        """Leaves out the headers, whose values are as secret as keys."""
        shown = (name for name in self.__struct_fields__ if name != "extra_headers")
        return f"Provider({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"
