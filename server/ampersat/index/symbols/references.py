"""Finds the names that code uses.

A scan that skips comments and strings is far faster than a syntax query, and is safe to run in the server's own
process.
"""

import functools
import itertools
import re
from collections.abc import Iterator

from ampersat.index.symbols import components
from ampersat.index.symbols.languages import Language

# Every byte outside ASCII counts as a letter. Nothing here looks inside a multi-byte character.
_WORD = r"[A-Za-z_\x80-\xff][\w\x80-\xff]*+"
_WORDS = {
    "javascript": r"[A-Za-z_$\x80-\xff][\w$\x80-\xff]*+",
    "bash": r"[A-Za-z_\x80-\xff][\w\x80-\xff]*+(?:-\w++)*+",
}
_SEPARATORS = {"c": r"\.|::|->", "php": "::|->", "rust": r"\.|::", "ruby": r"\.|::", "lua": "[.:]", "bash": "::"}
_QUOTE = re.compile(rb"[\"'`]")
_KEYWORDS = frozenset(
    b"and as class const def else false False fn for from func function if import in int is let None not null or "
    b"private public return self static this true True var void while with".split()
)


@functools.cache
def _patterns(language: Language) -> tuple[re.Pattern[bytes], re.Pattern[bytes], re.Pattern[bytes]]:
    """Returns the expressions for the next token, for a dotted name, and for the code inside a string."""
    word, separator = _WORDS.get(language.family, _WORD), _SEPARATORS.get(language.family, r"\.")
    chain = f"(?:{separator})?{word}(?:(?:{separator}){word})*+"
    wanted = f"{language.template}|{chain}" if language.template else chain
    # Leading blanks are taken in one step, since trying every branch at each of them doubles the time.
    scan = rf"[\s(),=]*+(?:{language.prose}|({wanted})|\d\w*+|\.\.++|[\s\S]|\Z)"
    return re.compile(scan.encode()), re.compile(chain.encode()), re.compile(language.interpolation.encode())


def names_in(language: Language, source: bytes, spans: list[tuple[int, int]]) -> str:
    """Returns the dotted names in those byte spans, once each, separated by spaces.

    A name that follows a call starts with a dot: `a().b` gives `a .b`.
    """
    scan, chain, interpolation = _patterns(language)
    tokens: list[bytes] = []
    for start, end in spans:
        tokens += scan.findall(source, start, end)
    found = dict.fromkeys(itertools.filterfalse(_KEYWORDS.__contains__, filter(None, tokens)))
    joined = b" ".join(found)
    if _is_string(joined):
        pieces = (piece for name in found for piece in (interpolation.findall(name) if _is_string(name) else [name]))
        joined = b" ".join({name: None for piece in pieces for name in chain.findall(piece) if name not in _KEYWORDS})
    if language.family in _SEPARATORS:
        joined = joined.replace(b"::", b".").replace(b"->", b".").replace(b":", b".")
    return joined.decode(errors="replace")


def _is_string(token: bytes) -> bool:
    return _QUOTE.search(token) is not None


def lines_using(language: Language, text: str, name: str) -> Iterator[int]:
    """Yields the one-based line of each use of the undotted `name` in code, in order."""
    source, wanted = text.encode(errors="replace"), name.rstrip("?!=").encode(errors="replace")
    source = components.code(source) if language.component else source
    scan, _, interpolation = _patterns(language)
    word = re.compile(_WORDS.get(language.family, _WORD).encode())
    line, counted = 1, 0
    for token in scan.finditer(source):
        if not token[1] or wanted not in token[1]:
            continue
        code_parts = interpolation.finditer(source, *token.span(1)) if _is_string(token[1]) else [token]
        for code in code_parts:
            for found in word.finditer(source, *code.span(1)):
                if found[0] == wanted:
                    line += source.count(b"\n", counted, found.start())
                    counted = found.start()
                    yield line
