"""Defines every setting, with its type, default and help text. The settings reference is generated from this."""

from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct

from ampersat.settings.provider import Effort, MentionStyle, Provider
from ampersat.settings.sources import SOURCE_NAMES

if TYPE_CHECKING:
    SourceName = str
else:
    # msgspec validates a name against this Literal, but mypy accepts no Literal that is built at run time.
    SourceName = Literal[SOURCE_NAMES]
Texts = tuple[str, ...]


class Privacy(Struct, frozen=True):
    """The `[privacy]` table, which configures the privacy gate."""

    deny: Annotated[Texts, Meta(description="More files to refuse, as `.gitignore` patterns.")] = ()
    allow: Annotated[Texts, Meta(description="Files to let past the built-in deny list.")] = ()
    mask: Annotated[bool, Meta(description="Whether secret-looking values are masked.")] = True
    mask_patterns: Annotated[Texts, Meta(description="More regular expressions to mask.")] = ()
    hook: Annotated[Texts, Meta(description="A command that filters outgoing text, from stdin to stdout.")] = ()


class RecordLimits(Struct, frozen=True):
    """The `[records]` table, which says when the records of deleted chats are removed."""

    max_days: Annotated[
        int, Meta(gt=0, description="Records of deleted chats are removed when they are this many days old.")
    ] = 90
    max_megabytes: Annotated[
        int, Meta(gt=0, description="Above this size, records of deleted chats are removed sooner.")
    ] = 500


class Settings(Struct, frozen=True):
    """All the settings. `ampersat.settings.layers.merge` builds the ones that are in force."""

    model: Annotated[str, Meta(description="The model, as `provider/name`.")] | None = None
    agent: Annotated[str, Meta(description="The system prompt in `.ampersat/agents/NAME.md`.")] | None = None
    effort: Annotated[Effort, Meta(description="How hard the model thinks; else its own default.")] | None = None
    budget: Annotated[int, Meta(gt=0, description="The most tokens to send, if below the model's budget.")] | None = (
        None
    )
    mention_style: Annotated[MentionStyle, Meta(description="The form in which mentions are sent.")] = "inline"
    mention_limit: Annotated[int, Meta(ge=100, description="The most tokens that one mention sends.")] = 30_000
    sources: Annotated[tuple[SourceName, ...], Meta(description="The automatic sources; `[]` is none.")] = SOURCE_NAMES
    automatic_limit: Annotated[int, Meta(ge=0, description="The most tokens that they add to a turn.")] = 6000
    exclude: Annotated[Texts, Meta(description="Paths kept out of automatic context, as `.gitignore` patterns.")] = ()
    embeddings: Annotated[str, Meta(description="The model for `vectors`, as `provider/name`.")] = (
        "local/Xenova/all-MiniLM-L6-v2"
    )
    tools: Annotated[bool, Meta(description="Whether the model may use the read-only tools.")] = True
    max_steps: Annotated[int, Meta(gt=0, description="The most requests that one turn makes with tools.")] = 20
    max_turn_price: Annotated[float, Meta(gt=0, description="Dollars after which a turn calls no more tools.")] = 2.0
    max_turn_tokens: Annotated[
        int, Meta(gt=0, description="Uncached tokens that stand in for `max_turn_price` if the price is unknown.")
    ] = 400_000
    web: Annotated[bool, Meta(description="Whether `@!URL` is fetched.")] = True
    privacy: Privacy = Privacy()
    records: RecordLimits = RecordLimits()
    providers: dict[str, Provider] = {}
