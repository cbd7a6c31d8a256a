"""Splits a response's bytes into JSON events. It reads server-sent events, JSON lines, or one whole document."""

import json
import re
from collections.abc import Iterator

from ampersat.backends.interface import Json

MAX_BYTES = 32 * 2**20
# An event of many lines is parsed again whenever it may have ended. This bounds the bytes parsed for one.
MAX_PARSED_BYTES = 8 * MAX_BYTES
DONE = {"type": "[DONE]"}

# Only these end a line. `str.splitlines`, which httpx uses, also cuts at U+2028 inside a JSON string.
_LINE_END = re.compile(rb"\r\n?|\n")
_IGNORED = (b":", b"event:", b"id:", b"retry:")


class EventParser:
    """An incremental parser of a response's body.

    An event is yielded as soon as it parses. That is safe because no prefix of a JSON object is itself an object.
    """

    def __init__(self) -> None:
        self._line = bytearray()
        self._event = bytearray()
        self._parsed = 0
        self._after_return = False

    @property
    def unparsed(self) -> str:
        """The text that has not become an event."""
        return (self._event + self._line).decode(errors="replace").strip()

    def feed(self, data: bytes) -> Iterator[Json]:
        """Yields the events that `data` completes. Raises ValueError on reaching one that is broken or too large."""
        if data:
            # A CRLF may be split between two pieces of data.
            paired, self._after_return = self._after_return, data.endswith(b"\r")
            data = data.removeprefix(b"\n") if paired else data
        *ends, rest = _LINE_END.split(data)
        for end in ends:
            line, self._line = bytes(self._line + end), bytearray()
            if (event := self._parse_line(line.removeprefix(b"\xef\xbb\xbf"))) is not None:
                yield event
        self._line += rest
        if len(self._line) + len(self._event) > MAX_BYTES:
            raise ValueError(f"an event of over {MAX_BYTES // 2**20} MB")

    def finish(self) -> Iterator[Json]:
        """Yields the last event of a body that does not end with a line break."""
        self._after_return = False
        return self.feed(b"\n" if self._line else b"")

    def _parse_line(self, line: bytes) -> Json:
        if (not line and self._event.startswith(b"{")) or self._parsed > MAX_PARSED_BYTES:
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
        self._parsed += len(self._event)
        try:
            event = json.loads(self._event.decode(errors="replace"), strict=False)
        except (ValueError, RecursionError):
            return None
        self._event.clear()
        self._parsed = 0
        return event
