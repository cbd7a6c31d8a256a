"""What one turn may use up: requests, money and room in the window."""

import json
from collections.abc import Iterable

from ampersat import tokens
from ampersat.backends.interface import Image, Model, Part, Request, RequestMessage, Text, ToolCall, ToolResult, Usage
from ampersat.settings.schema import Settings

_MESSAGE_TOKENS = 8


class TurnLimits:
    """Shared by a turn and its helpers. A request whose server gave no usage counts by its estimate."""

    def __init__(self, settings: Settings, model: Model) -> None:
        self._settings, self._model = settings, model
        self._usages: list[Usage] = []

    def spend(self, usage: Usage) -> None:
        self._usages.append(usage)

    def refusal(self, requests: int) -> str | None:
        """Why that many more requests cannot be made, taking each to cost what the last one did. It blocks."""
        from ampersat.backends.models.prices import dollars, price

        settings = self._settings
        if len(self._usages) + requests > settings.max_steps:
            return f"the turn reached its {settings.max_steps} steps (max_steps)"
        prices = [price(self._model, usage) or 0 for usage in self._usages]
        if prices and sum(prices) + prices[-1] * (requests - 1) >= settings.max_turn_price:
            return f"the turn reached its spending cap of {dollars(settings.max_turn_price)} (max_turn_price)"
        return None


def request_size(model: Model, request: Request) -> int:
    """An estimate in the model's tokens, as are the other sizes."""
    tools = "".join(json.dumps([tool.name, tool.description, dict(tool.schema)]) for tool in request.tools)
    front = RequestMessage("user", (Text(request.system), Text(tools)))
    return sum(size(model, message.parts) for message in (front, *request.messages))


def size(model: Model, parts: Iterable[Part]) -> int:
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
