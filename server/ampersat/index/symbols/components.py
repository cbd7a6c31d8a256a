"""Finds the code in a Vue or Svelte component.

Each function blanks the rest of the file, so that every byte of code keeps its line and offset.
"""

import re
from collections.abc import Iterable, Iterator

_ATTRIBUTES = rb"""(?:[^<>"']++|"[^"]*+"|'[^']*+')*+"""
_BLOCK = re.compile(
    rb"<!--.*?(?:-->|\Z)|(?<![\"'`])<(?P<tag>script|style)(?=[\s>])(?P<attributes>%s)(?<!/)>(?P<text>.*?)(?:</(?P=tag)\s*>|\Z)"
    % _ATTRIBUTES,
    re.S,
)
_NOT_CODE = re.compile(
    rb"""\btype=["']?(?!module|text/(?:java|type)script)\w|\blang=["']?(?![jt]sx?\b|(?:java|type)script)\w"""
)
_JSX = re.compile(rb"""\blang=["']?[jt]sx""")
# A component's name, the value of a Vue directive, or an expression in braces.
_MARKUP_CODE = re.compile(
    rb"""<([A-Z][\w.]*+)|\s(?:v-|[:@#])[\w.:\[\]-]*+=(?:"([^"]*+)"|'([^']*+)')|\{\{?+((?:[^{}]++|\{[^{}]*+\})*+)\}"""
    rb"|\s(?:use|transition|in|out|animate):([\w$]++)"
)
_MARKUP = re.compile(rb"\A\s*<|^<script\b", re.M)
_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def scripts(source: bytes) -> bytes:
    """Returns only what is in the `<script>` elements."""
    return _only(source, (block.span("text") for block in _scripts(source)))


def has_jsx(source: bytes) -> bool:
    return any(_JSX.search(block["attributes"]) for block in _scripts(source))


def code(source: bytes) -> bytes:
    """Returns the scripts, and the markup's expressions and components. Part of a script is returned as it is."""
    if not _MARKUP.search(source):
        return source
    markup = _BLOCK.sub(lambda block: block[0].translate(_BLANKS), source)
    spans = [found.span(found.lastindex or 0) for found in _MARKUP_CODE.finditer(markup)]
    return _only(source, [*spans, *(block.span("text") for block in _scripts(source))])


def _scripts(source: bytes) -> Iterator[re.Match[bytes]]:
    blocks = _BLOCK.finditer(source)
    return (block for block in blocks if block["tag"] == b"script" and not _NOT_CODE.search(block["attributes"]))


def _only(source: bytes, spans: Iterable[tuple[int, int]]) -> bytes:
    kept = bytearray(source.translate(_BLANKS))
    for start, end in spans:
        kept[start:end] = source[start:end]
    return bytes(kept)
