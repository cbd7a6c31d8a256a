"""Finds the data of Kubernetes Secrets, whose keys can be called anything."""

from collections.abc import Iterator

from ampersat.privacy.masks import Secret
from ampersat.privacy.secrets.judging import Expect, is_placeholder, is_secret
from ampersat.privacy.secrets.patterns import MARGIN, lazy
from ampersat.privacy.secrets.views import Views

_KIND = lazy(r"""kind["']?:[ \t]*["']?secret["']?[ \t]*(?:[,}#\r\n]|\Z)""")
_LINE = lazy(rf"(?m)^{MARGIN}(?P<indent>[ \t]*(?:- )?)(?P<content>[^\r\n]*)")
_ENTRY = lazy(r"""["']?(?P<key>[\w./-]+)["']?:(?:[ \t]+|$)""")
_SCALAR = lazy(r""""((?:[^"\\]|\\.)*+)"|'((?:[^']|'')*+)'|((?:(?! #).)*+)""")
_BASE64 = lazy(r"[A-Za-z0-9+/]{4,}={0,2}")
_INLINE_DATA = lazy(r"""\b(?:data|stringData)["']?: ?\{([^{}\n]*)\}""")
_INLINE_VALUE = lazy(r""": ?["']?([^\s"',]+)""")


def manifest_secrets(views: Views) -> Iterator[Secret]:
    """Finds the values under `data` and `stringData` in each object whose kind is Secret, in YAML or JSON."""
    text, lowered = views.text, views.lowered
    if not _KIND.search(lowered):
        return
    yield from _in_blocks(text, lowered)
    for data in _INLINE_DATA.finditer(text):
        if _KIND.search(lowered, max(0, data.start() - 200), data.end() + 200):
            values = _INLINE_VALUE.finditer(text, *data.span(1))
            yield from (Secret(*value.span(1), "secret") for value in values if _is_data(value[1], encoded=True))


def _in_blocks(text: str, lowered: str) -> Iterator[Secret]:
    # The kind may come after the data, so the values of each object are held until its depth is left.
    held: dict[int, list[Secret]] = {}
    secret_at: set[int] = set()
    data_depth, encoded = None, False
    for line in _LINE.finditer(text):
        content, depth, start = line["content"].rstrip(), len(line["indent"]), line.start("content")
        if not content or content.startswith(("#", "{{")):
            continue
        entry = _ENTRY.match(content)
        if data_depth is not None and depth > data_depth:
            value = _SCALAR.match(content, entry.end() if entry else 0)
            if value and _is_data(value[value.lastindex or 0], encoded=encoded):
                first, last = value.span(value.lastindex or 0)
                held.setdefault(data_depth, []).append(Secret(start + first, start + last, "secret"))
            continue
        data_depth = None
        left = -1 if content.startswith("--") else depth - ("-" in line["indent"])
        for ended in [each for each in {*held, *secret_at} if each > left]:
            values = held.pop(ended, [])
            yield from values if ended in secret_at else ()
            secret_at.discard(ended)
        if entry and entry["key"] in ("data", "stringData"):
            data_depth, encoded = depth, entry["key"] == "data"
        elif entry and entry["key"] == "kind" and _KIND.search(lowered, start, line.end()):
            secret_at.add(depth)
    for depth in secret_at:
        yield from held.get(depth, ())


def _is_data(value: str, *, encoded: bool) -> bool:
    if encoded and _BASE64.fullmatch(value):
        return not is_placeholder(value[:40]) and value != "null"
    return is_secret(value, Expect.PASSWORD) if " " not in value else is_secret(value, Expect.MIXED)
