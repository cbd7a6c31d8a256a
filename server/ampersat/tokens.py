"""Counts tokens and cuts text to a number of tokens, using a bundled copy of the o200k vocabulary."""

import re
from collections.abc import Iterator

from ampersat.vocabulary import TOKENIZER

# No token spans such a line end, so the counts of blocks add up to the count of the whole.
_BLOCK_BOUNDARY = re.compile(r"\n(?=[ \t]+\S|[^\s/])")
_SHORTEST_BLOCK = 2048
# tiktoken panics on a very long run of one kind of character. A forced cut is off by a token at most.
_LONGEST_BLOCK = 32_768
_MAX_CACHED = 50_000
# A longer text has about a million tokens, which take a second to count and are almost never sent.
_LONGEST_COUNTED = 4_000_000
_SAMPLES = 256

_counts: dict[tuple[int, int], int] = {}


def _blocks(text: str) -> Iterator[str]:
    """Splits text into blocks whose tokens can be counted separately."""
    start = 0
    while start < len(text):
        boundary = _BLOCK_BOUNDARY.search(text, start + _SHORTEST_BLOCK, start + _LONGEST_BLOCK)
        end = boundary.end() if boundary else start + _LONGEST_BLOCK
        yield text[start:end]
        start = end


def _tags_and_content(text: str) -> list[str] | None:
    """Splits a text that lies between two tags on lines of their own. Its content has often been counted already."""
    if not (text.startswith("<") and text.endswith(">")):
        return None
    start, end = text.find("\n"), text.rfind("\n")
    if start < end and _BLOCK_BOUNDARY.match(text, start) and _BLOCK_BOUNDARY.match(text, end):
        return [text[: start + 1], text[start + 1 : end + 1], text[end + 1 :]]
    return None


def count(text: str) -> int:
    """Returns the number of tokens in `text`. Counts are cached by block, so a recount after a small edit is cheap."""
    key = hash(text), len(text)
    known = _counts.get(key)
    if known is None:
        blocks = _tags_and_content(text) or list(_blocks(text))
        known = TOKENIZER.count(text) if len(blocks) == 1 else sum(map(count, blocks))
        if len(_counts) >= _MAX_CACHED:
            _counts.clear()
        _counts[key] = known
    return known


def estimate(text: str) -> int:
    """Returns the same as `count` for a text of up to 4 million characters.

    For a longer one it counts samples from all over the text, and rounds the result to three digits.
    """
    if not is_estimated(text):
        return count(text)
    samples = [text[start : start + _SHORTEST_BLOCK] for start in range(0, len(text), len(text) // _SAMPLES)]
    return int(float(f"{len(text) * sum(map(count, samples)) / sum(map(len, samples)):.3g}"))


def is_estimated(text: str) -> bool:
    """Returns whether the text is so long that `estimate` samples it."""
    return len(text) > _LONGEST_COUNTED


def head(text: str, limit: int) -> str:
    """Returns the longest start of `text` within `limit` tokens.

    The result ends at a line end, unless that would lose half of it.
    """
    taken = 0
    for block in _blocks(text):
        if count(block) > limit:
            decoded = b"".join(TOKENIZER.split(block)[: max(limit, 0)])
            start = text[: taken + len(decoded.decode(errors="ignore"))]
            line_end = start.rfind("\n") + 1
            return start[:line_end] if line_end > len(start) // 2 else start
        limit -= count(block)
        taken += len(block)
    return text


def tail(text: str, limit: int) -> str:
    """Returns the longest end of `text` within `limit` tokens.

    The result begins at a line start, unless that would lose half of it.
    """
    taken = 0
    for block in reversed(list(_blocks(text))):
        if count(block) > limit:
            decoded = b"".join(TOKENIZER.split(block)[-limit:]) if limit > 0 else b""
            end = text[len(text) - taken - len(decoded.decode(errors="ignore")) :]
            line_start = end.find("\n") + 1
            return end[line_start:] if line_start < len(end) // 2 else end
        limit -= count(block)
        taken += len(block)
    return text


def omitted(amount: int) -> str:
    """Returns the mark that shows the model and the user where text was cut."""
    return f"[... {amount} tokens omitted ...]"


OMISSION = re.compile(r"\[\.\.\. \d[\d,]* tokens omitted \.\.\.\]")
"""Matches the mark that `omitted` writes."""


def brief(amount: int) -> str:
    """Formats a count in a few characters: 950, 1.2k, 48k, 1.1M."""
    if amount < 1000:
        return str(amount)
    if amount < 999_500:
        return f"{amount / 1000:.1f}k" if amount < 9950 else f"{amount / 1000:.0f}k"
    return f"{amount / 1e6:.1f}M"
