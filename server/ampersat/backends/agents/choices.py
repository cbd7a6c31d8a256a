"""Reads the modes and the models that a session offers, in each of the ways that agents have of listing them."""

from dataclasses import dataclass

from acp import schema
from pydantic import BaseModel, Field

from ampersat.backends.agents.interface import Choice, ChoiceKind, ChoiceValue
from ampersat.backends.interface import Json


class _ListedModel(BaseModel):
    id: str = Field(alias="modelId")
    name: str
    description: str | None = None


class _ListedModels(BaseModel):
    current: str = Field(alias="currentModelId")
    available: list[_ListedModel] = Field(alias="availableModels")


class OpenedSession(schema.LoadSessionResponse):
    """The answer to opening a session. The protocol has dropped `models`, but Gemini lists its own in no other way."""

    session_id: str | None = Field(None, alias="sessionId")
    models: _ListedModels | None = None


@dataclass(frozen=True)
class Offer:
    """A Choice, with the id of its config option if it is one."""

    choice: Choice
    option_id: str | None = None

    def request_for(self, value: str) -> tuple[str, dict[str, Json]]:
        """Returns the method that picks a value, and its parameters apart from the session."""
        if self.option_id is not None:
            return "session/set_config_option", {"configId": self.option_id, "value": value}
        return f"session/set_{self.choice.kind}", {f"{self.choice.kind}Id": value}


def offers_in(opened: OpenedSession) -> dict[ChoiceKind, Offer]:
    """A config option wins over the older lists, which the protocol is giving up."""
    offers: dict[ChoiceKind, Offer] = {}
    if modes := opened.modes:
        values = tuple(ChoiceValue(each.id, each.name, each.description or "") for each in modes.available_modes)
        offers["mode"] = Offer(Choice("mode", modes.current_mode_id, values))
    if models := opened.models:
        values = tuple(ChoiceValue(each.id, each.name, each.description or "") for each in models.available)
        offers["model"] = Offer(Choice("model", models.current, values))
    for option in reversed(opened.config_options or ()):
        if isinstance(option, schema.SessionConfigOptionSelect) and (option.category or option.id) in ("mode", "model"):
            kind: ChoiceKind = "mode" if (option.category or option.id) == "mode" else "model"
            offers[kind] = Offer(Choice(kind, option.current_value, _values(option)), option.id)
    return offers


def _values(option: schema.SessionConfigOptionSelect) -> tuple[ChoiceValue, ...]:
    groups = (each.options if isinstance(each, schema.SessionConfigSelectGroup) else [each] for each in option.options)
    return tuple(ChoiceValue(each.value, each.name, each.description or "") for group in groups for each in group)
