"""Writes a request as the prompt of an agent. `backends/agents/` sends it.

Files go as text, and not as embedded resources: of those, Copilot drops the masked text and names the file on disk.
"""

import base64
import itertools
from collections.abc import Iterator

from ampersat.backends.formats.wire_format import AgentFormat
from ampersat.backends.interface import Image, Json, Model, Request, Text


def body(model: Model, request: Request) -> dict[str, Json]:
    """Joins neighbouring texts into one block, since agents differ in what they put between two."""
    blocks: list[Json] = []
    for is_image, group in itertools.groupby(filter(None, _parts(request)), lambda part: isinstance(part, Image)):
        if is_image:
            blocks += (_image(part) for part in group if isinstance(part, Image))
        else:
            blocks.append({"type": "text", "text": "\n\n".join(map(str, group))})
    return {"prompt": blocks}


def _parts(request: Request) -> Iterator[str | Image]:
    """A prompt has no roles, so the messages get tags if some are not the user's."""
    yield request.system.strip()
    is_tagged = len(request.messages) > 1
    for message in request.messages:
        yield f"<{message.role}>" * is_tagged
        yield from (p.text if isinstance(p, Text) else p for p in message.parts if isinstance(p, Text | Image))
        yield f"</{message.role}>" * is_tagged


def _image(image: Image) -> Json:
    return {"type": "image", "mimeType": image.media_type, "data": base64.b64encode(image.data).decode()}


FORMAT = AgentFormat(body)
