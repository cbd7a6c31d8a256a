"""The text of an open document, with conversions between offsets and LSP positions.

It is used in place of pygls's own document, which splits lines at characters that no editor treats as line ends.
"""

import bisect
import re

from lsprotocol import types

from ampersat.notice import Span

_LINE_END = re.compile(r"\r\n?|\n")
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2)}


class Document:
    """An open document's text and version, with an index of where its lines start.

    An offset is an index into `text`. A position is a line and a column, counted in units of the negotiated `encoding`.
    Lines count from 0.
    """

    def __init__(self, uri: str, text: str, version: int = 0, encoding: str = "utf-16") -> None:
        self.uri, self.text, self.version = uri, text, version
        self._codec = _CODECS.get(encoding)
        self._starts = [0, *(end.end() for end in _LINE_END.finditer(text))]

    def apply(self, change: types.TextDocumentContentChangeEvent) -> int:
        """Applies a change from the editor, and returns the offset up to which the text is unchanged."""
        start, end = (
            self.span(change.range)
            if isinstance(change, types.TextDocumentContentChangePartial)
            else (0, len(self.text))
        )
        new = change.text
        text = self.text[:start] + new + self.text[end:]
        # An editor that counts in UTF-16 can type or delete half of a surrogate pair, and complete it later.
        if not text.isascii() and re.search("[\ud800-\udfff]", text[max(start - 1, 0) : start + len(new) + 1]):
            joined = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
            if joined != text:
                text, new, start, end = joined, joined, 0, len(self.text)
        # The change may join or split a CRLF at either of its edges, so the scan includes the neighbouring characters.
        low, high = max(start - 1, 0), start + len(new) + 1
        found = [line.end() for line in _LINE_END.finditer(text, low, high + 1) if line.end() <= high]
        first, after = bisect.bisect_right(self._starts, low), bisect.bisect_right(self._starts, end + 1)
        shift = len(text) - len(self.text)
        self._starts[first:] = found + [each + shift for each in self._starts[after:]]
        self.text = text
        return start

    def line_of(self, offset: int) -> int:
        return bisect.bisect_right(self._starts, offset) - 1

    def line_span(self, line: int) -> Span:
        """Returns a line's span without its line end. A line past the last is empty, at the end of the text."""
        if line + 1 >= len(self._starts):
            return self._starts[line] if line < len(self._starts) else len(self.text), len(self.text)
        end = self._starts[line + 1]
        return self._starts[line], end - (2 if end > 1 and self.text[end - 2 : end] == "\r\n" else 1)

    def units(self, start: int, end: int) -> int:
        """Returns the length of `text[start:end]` in the units that columns are counted in."""
        text = self.text[start:end]
        if not self._codec or text.isascii():
            return len(text)
        return len(text.encode(self._codec[0], "surrogatepass")) // self._codec[1]

    def offset(self, position: types.Position) -> int:
        """Returns the offset of a position.

        A column past the end of its line means the line's end, and a column inside a character means its start.
        """
        start, end = self.line_span(position.line)
        end = min(end, start + position.character)
        if self.units(start, end) <= position.character:
            return end
        return (
            start + bisect.bisect_right(range(start, end), position.character, key=lambda at: self.units(start, at)) - 1
        )

    def position(self, offset: int) -> types.Position:
        line = self.line_of(offset)
        return types.Position(line=line, character=self.units(self._starts[line], offset))

    def span(self, range_: types.Range) -> Span:
        start, end = self.offset(range_.start), self.offset(range_.end)
        return min(start, end), max(start, end)

    def range(self, span: Span) -> types.Range:
        return types.Range(start=self.position(span[0]), end=self.position(span[1]))
