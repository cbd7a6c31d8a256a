"""Cutting a response's bytes into JSON events, be they server-sent events, one a line, or one whole document."""

import json
import re
from collections.abc import Iterator

from ampersat.backends.interface import Json

MAX_BYTES = 32 * 2**20
DONE = {"type": "[DONE]"}

# Only these end a line. `str.splitlines`, which httpx uses, also cuts at U+2028 inside a JSON string.
_LINE_END = re.compile(rb"\r\n?|\n")
_IGNORED = (b":", b"event:", b"id:", b"retry:")


class EventParser:
    """No start of a JSON object is an object itself, so an event is given out as soon as it parses."""

    def __init__(self) -> None:
        self._line = bytearray()
        self._event = bytearray()
        self._after_return = False

    @property
    def left_over(self) -> str:
        """What has made no event."""
        return (self._event + self._line).decode(errors="replace").strip()

    def feed(self, data: bytes) -> Iterator[Json]:
        """Raises ValueError at an event that is too large or broken, once those before it are out."""
        if data:
            paired, self._after_return = self._after_return, data.endswith(b"\r")
            data = data.removeprefix(b"\n") if paired else data
        *ends, rest = _LINE_END.split(data)
        for end in ends:
            line, self._line = bytes(self._line + end), bytearray()
            if (event := self._take(line.removeprefix(b"\xef\xbb\xbf"))) is not None:
                yield event
        self._line += rest
        if len(self._line) + len(self._event) > MAX_BYTES:
            raise ValueError(f"an event of over {MAX_BYTES // 2**20} MB")

    def finish(self) -> Iterator[Json]:
        self._after_return = False
        return self.feed(b"\n" if self._line else b"")

    def _take(self, line: bytes) -> Json:
        if not line and self._event.startswith(b"{"):
            raise ValueError(f"an event that is not JSON ({self._event[:80].decode(errors='replace')})")
        if line.startswith(_IGNORED):
            return None
        payload = line.removeprefix(b"data:").strip()
        # Some gateways keep the connection alive with data that is a bare word.
        if not payload or (line.startswith(b"data:") and not self._event and payload.isalpha()):
            return None
        if payload == b"[DONE]" and not self._event:
            return DONE
        self._event += payload + b"\n"
        if not (self._event.startswith(b"{") and payload.endswith(b"}")):
            return None
        try:
            event = json.loads(self._event.decode(errors="replace"), strict=False)
        except (ValueError, RecursionError):
            return None
        self._event.clear()
        return event
