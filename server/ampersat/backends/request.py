"""Builds the body of a request in the wire format of its model."""

import datetime
from dataclasses import replace

from ampersat.backends.embedded import model as embedded
from ampersat.backends.formats.wire_format import HttpFormat, format_of
from ampersat.backends.interface import Image, Json, Model, Opaque, Request, Text
from ampersat.backends.json_values import fix_surrogates
from ampersat.privacy.gate import Released

_IMAGE_PLACEHOLDER = Text("[An image is left out here: this model cannot see images.]")


def request_body(model: Model, released: Released[Request], *, reasoning: bool = True) -> Json:
    """Returns exactly the JSON that is sent, with the provider's `extra_body` merged in. It holds no key.

    This is the only way to a wire format. Without `reasoning`, the model's earlier reasoning data is left out.
    """
    request = released.value
    messages = []
    for message in request.messages:
        kept = (part for part in message.parts if reasoning or not isinstance(part, Opaque))
        parts = (_IMAGE_PLACEHOLDER if isinstance(part, Image) and not model.vision else part for part in kept)
        messages.append(replace(message, parts=tuple(parts)))
    request = replace(request, system=request.whole_system, instructions=(), messages=tuple(messages))
    wire = None if model.embedded else format_of(model.settings.api)
    body = _merged((wire.body if wire else embedded.body)(model, request), model.settings.extra_body)
    if model.effort and isinstance(wire, HttpFormat):
        # It comes last, so that a chat's effort wins over one in `extra_body`.
        body = _merged(body, wire.effort(model, model.effort))
    return _encodable(body)


def _merged(base: Json, overrides: Json) -> Json:
    if isinstance(base, dict) and isinstance(overrides, dict):
        return base | {key: _merged(base.get(key), value) for key, value in overrides.items()}
    return overrides


def _encodable(value: Json) -> Json:
    """Replaces what JSON in UTF-8 cannot hold: lone surrogates from file names, and dates from TOML settings."""
    if isinstance(value, str):
        return fix_surrogates(value)
    if isinstance(value, dict):
        return {fix_surrogates(key): _encodable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encodable(item) for item in value]
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else value
