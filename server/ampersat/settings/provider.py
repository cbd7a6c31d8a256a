"""The settings of one provider. Only the user's own file can hold them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

MentionStyle = Literal["inline", "numbered", "path", "read", "reference"]
Api = Literal["chat-completions", "responses", "anthropic", "ollama", "command"]

STARTER_MODEL = "local/HuggingFaceTB/SmolLM2-360M-Instruct"


class Provider(Struct, frozen=True):
    api: Annotated[Api, Meta(description="The wire format.")] | None = None
    base_url: Annotated[str, Meta(description="The address, as that API's own SDK takes it.")] | None = None
    api_key_env: Annotated[str, Meta(description="The environment variable that holds the key.")] | None = None
    api_key_command: Annotated[tuple[str, ...], Meta(description="A command that prints the key.")] = ()
    command: Annotated[tuple[str, ...], Meta(description='The program that is the model, for `api = "command"`.')] = ()
    context_window: Annotated[int, Meta(gt=0, description="The window in tokens.")] | None = None
    mention_style: Annotated[MentionStyle, Meta(description="This provider's mention style.")] | None = None
