"""Builds the body of a request in the wire format of its model."""

import datetime
from dataclasses import replace

from ampersat.backends.embedded import model as embedded
from ampersat.backends.formats.think_tags import valid
from ampersat.backends.formats.wire_format import format_of
from ampersat.backends.interface import Image, Json, Model, Request, Text

_UNSEEN = Text("[An image is left out here: this model cannot see images.]")


def request_body(model: Model, request: Request) -> Json:
    """Returns exactly what is sent. It holds no key."""
    if not model.vision:
        blind = (
            replace(m, parts=tuple(_UNSEEN if isinstance(p, Image) else p for p in m.parts)) for m in request.messages
        )
        request = replace(request, messages=tuple(blind))
    build = embedded.body if model.embedded else format_of(model.settings.api).body
    return _encodable(_merged(build(model, request), model.settings.extra_body))


def _merged(ours: Json, theirs: Json) -> Json:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours | {key: _merged(ours.get(key), value) for key, value in theirs.items()}
    return theirs


def _encodable(value: Json) -> Json:
    """A file name that is not UTF-8 leaves lone surrogates in text, and TOML has dates."""
    if isinstance(value, str):
        return valid(value)
    if isinstance(value, dict):
        return {valid(key): _encodable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encodable(item) for item in value]
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else value
