"""Tracks what one turn may use: the number of requests, their price, and room in the context window."""

import json
from collections.abc import Iterable

from ampersat import tokens
from ampersat.backends.interface import Image, Model, Part, Request, RequestMessage, Text, ToolCall, ToolResult, Usage
from ampersat.settings.schema import Settings

_MESSAGE_TOKENS = 8


class TurnLimits:
    """TurnLimits counts the requests and the spending of a turn, including those of its `explore` helpers."""

    def __init__(self, settings: Settings, model: Model) -> None:
        self._settings, self._model = settings, model
        self._usages: list[Usage] = []

    def spend(self, usage: Usage) -> None:
        """Counts one request. If its server reported no usage, the caller passes an estimate."""
        self._usages.append(usage)

    def refusal(self, requests: int) -> str | None:
        """Returns why that many more requests cannot be made, or None if they can. It blocks.

        Each is assumed to cost what the last one did. If a price is unknown, tokens are counted instead of dollars.
        """
        from ampersat.backends.models.prices import dollars

        settings = self._settings
        if len(self._usages) + requests > settings.max_steps:
            return f"the turn reached its {settings.max_steps} steps (max_steps)"
        if (prices := self._prices()) is not None:
            if sum(prices) + sum(prices[-1:]) * (requests - 1) >= settings.max_turn_price:
                return f"the turn reached its spending cap of {dollars(settings.max_turn_price)} (max_turn_price)"
            return None
        amounts = [usage.input - usage.cached + usage.output for usage in self._usages]
        if sum(amounts) + amounts[-1] * (requests - 1) >= settings.max_turn_tokens:
            return f"the turn reached {settings.max_turn_tokens:,} tokens of unknown price (max_turn_tokens)"
        return None

    def unknown_price_note(self) -> str | None:
        """Returns a note for the user if a token limit stands in for the spending cap. It blocks."""
        if self._prices() is not None:
            return None
        return (
            f"the price of {self._model.id} is unknown, so a turn is capped at {self._settings.max_turn_tokens:,} "
            f"tokens, not in dollars; set input_price and output_price under [providers.{self._model.provider}]"
        )

    def _prices(self) -> list[float] | None:
        """Returns the price of each request so far, or None if any is unknown."""
        from ampersat.backends.models.prices import price

        prices = [amount for usage in self._usages if (amount := price(self._model, usage)) is not None]
        return prices if len(prices) == len(self._usages) else None


def request_size(model: Model, request: Request) -> int:
    """Estimates the size of a request in the model's tokens."""
    tools = "".join(json.dumps([tool.name, tool.description, dict(tool.schema)]) for tool in request.tools)
    front = RequestMessage("user", (Text(request.whole_system), Text(tools)))
    return sum(size(model, message.parts) for message in (front, *request.messages))


def size(model: Model, parts: Iterable[Part]) -> int:
    """Estimates the size of some message parts in the model's tokens."""
    return sum(_part_size(model, part) for part in parts)


def _part_size(model: Model, part: Part) -> int:
    if isinstance(part, Image):
        from ampersat.backends.images import image_tokens

        return image_tokens(model, part)
    if isinstance(part, Text | ToolResult):
        text = part.text
    else:
        text = json.dumps([part.id, part.name, dict(part.arguments)] if isinstance(part, ToolCall) else part.data)
    return round(tokens.count(text) * model.scale) + _MESSAGE_TOKENS
