"""Finds tokens by their form alone."""

import base64
import functools
import itertools
import re
from collections.abc import Iterator

from ampersat.privacy.masks import Secret
from ampersat.privacy.secrets.patterns import lazy
from ampersat.privacy.secrets.token_forms import FORMS, MARKED_FORMS
from ampersat.privacy.secrets.views import Views

# No token is a number, or short words with something between them as a name in code is.
_ORDINARY = lazy(
    r"[0-9.e+-]*+"
    r"|[^A-Za-z0-9]*+(?:(?:[A-Z]?[a-z]{1,15}+|(?:[A-Z]{2,15}+|[0-9]{1,4}+)(?![A-Za-z0-9]))[^A-Za-z0-9]*+)*+"
)
_SHORTEST_UNPREFIXED = 34
_MARKED = [(kind, mark, lazy(pattern)) for kind, mark, pattern in MARKED_FORMS]
_ENCODED = lazy(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{80,}+=*")


def tokens(views: Views) -> Iterator[Secret]:
    """Finds tokens of known forms, and private keys in base64."""
    text = views.text
    spans = views.long_words(0, len(text))
    words = [text[start:end] for start, end in spans]
    unusual = set(itertools.filterfalse(_ORDINARY.fullmatch, set(words)))
    for (start, end), word in zip(spans, words, strict=True) if unusual else ():
        if word in unusual:
            yield from _prefixed(text, start, end)
            yield from _unprefixed(word, start) if len(word) >= _SHORTEST_UNPREFIXED else ()


@functools.cache
def _forms() -> tuple[re.Pattern[str], dict[str, list[tuple[str, re.Pattern[str]]]]]:
    """Returns a search for any prefix, and the forms that have each prefix."""
    forms: dict[str, list[tuple[str, re.Pattern[str]]]] = {}
    for kind, prefixes, rest in FORMS:
        for prefix in prefixes.split():
            forms.setdefault(prefix, []).append((kind, lazy(rest)))
    longest_first = "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))
    return re.compile(f"(?<![A-Za-z0-9])(?:{longest_first})"), forms


def _prefixed(text: str, start: int, end: int) -> Iterator[Secret]:
    search, forms = _forms()
    while prefix := search.search(text, start, end):
        start = prefix.end()
        for kind, rest in forms[prefix[0]]:
            if (found := rest.match(text, start)) and not _inside_base64(text, prefix):
                yield Secret(prefix.start(), found.end(), kind)
                start = found.end()
                break


def _inside_base64(text: str, prefix: re.Match[str]) -> bool:
    """Returns whether a prefix is likely to be chance: any few letters turn up in a large image or font."""
    before = text[max(0, prefix.start() - 40) : prefix.start()]
    encoded = len(before) == 40 and before[-1] in "+/" and re.fullmatch(r"[A-Za-z0-9+/]+", before)
    return bool(encoded) and prefix[0].replace("/", "").isalnum() and sum(map(str.isupper, before)) > 8


def _unprefixed(word: str, offset: int) -> Iterator[Secret]:
    for kind, mark, pattern in _MARKED:
        if mark in word:
            yield from (Secret(offset + m.start(), offset + m.end(), kind) for m in pattern.finditer(word))
    # Base64 spells a row of dashes like this, wherever in the data the row starts.
    if "LS0t" in word:
        for found in _ENCODED.finditer(word):
            digits = found[0].rstrip("=")
            if b"PRIVATE KEY" in base64.b64decode(digits[: len(digits) // 4 * 4]):
                yield Secret(offset + found.start(), offset + found.end(), "private key")
