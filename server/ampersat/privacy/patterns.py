"""Finds the matches of `privacy.mask_patterns`, within a time limit."""

import time
from collections.abc import Iterable

from ampersat.errors import PatternError
from ampersat.privacy.masks import Secret

PATTERN_SECONDS = 2
_CHARACTERS_PER_EXTRA_SECOND = 500_000
_REST_SECONDS = 60


class MaskPatterns:
    """The regular expressions of the user and the project. An invalid one raises PatternError.

    One that runs out of time raises it too, and for the next minute does so at once. Otherwise each of a long chat's
    texts could take the whole time limit.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        self._compiled = []
        self._stalled = ""
        self._stalled_until = 0.0
        for pattern in dict.fromkeys(patterns):
            import regex

            try:
                self._compiled.append(regex.compile(pattern, regex.MULTILINE))
            except (regex.error, RecursionError, OverflowError, ValueError) as error:
                cause = f"{pattern} is not a valid regular expression ({error})"
                raise PatternError(f"privacy.mask_patterns: {cause}; correct it") from None

    def find(self, text: str) -> list[Secret]:
        if time.monotonic() < self._stalled_until:
            raise PatternError(self._stalled)
        found: list[Secret] = []
        seconds = PATTERN_SECONDS + len(text) / _CHARACTERS_PER_EXTRA_SECOND
        for pattern in self._compiled:
            try:
                found += _joined(match.span() for match in pattern.finditer(text, timeout=seconds))
            except (TimeoutError, MemoryError):
                self._stalled = (
                    f"privacy.mask_patterns: {pattern.pattern} ran for over {PATTERN_SECONDS} s; simplify it"
                )
                self._stalled_until = time.monotonic() + _REST_SECONDS
                raise PatternError(self._stalled) from None
        return found


def _joined(spans: Iterable[tuple[int, int]]) -> list[Secret]:
    """Joins matches that touch, so that a pattern for one character gives a word one mask. Empty ones are dropped."""
    secrets: list[Secret] = []
    for start, end in spans:
        if start < end:
            secrets.append(
                Secret(secrets.pop().start if secrets and secrets[-1].end == start else start, end, "pattern")
            )
    return secrets
