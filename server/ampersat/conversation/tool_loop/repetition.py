"""Detects a model that keeps repeating a tool call or its own text."""

import json
from collections import Counter

from ampersat.backends.interface import ToolCall

SAME_CALLS = 3
"""The same call with the same result this many times is a loop. A second time may just be a check."""

_COPIES = 6
_LONGEST_UNIT = 2000
_PROSE_CHARACTERS = 1500
# Tables of zeros, rules and padding repeat for good reasons, so they may run for longer.
_DATA_CHARACTERS = 12_000
_PROBE = 40
_CHECK_EVERY = 200


class CallRepeats:
    """CallRepeats counts identical tool calls over a whole turn, which catches a cycle of any length."""

    def __init__(self) -> None:
        self._seen: Counter[tuple[str, str, str]] = Counter()

    def repeats(self, call: ToolCall, result: str) -> bool:
        """Counts the call, and returns whether it has now had this same result SAME_CALLS times."""
        key = call.name, json.dumps(dict(call.arguments), sort_keys=True), result
        self._seen[key] += 1
        return self._seen[key] >= SAME_CALLS


class TextRepeats:
    """TextRepeats watches the text of one response as it streams. It keeps only as much as a loop needs to show."""

    def __init__(self) -> None:
        self._tail = self._unchecked = ""
        self._fences = 0

    def repeats(self, delta: str) -> bool:
        """Adds `delta` to the text, and returns whether the text ends in many copies of one passage."""
        self._unchecked += delta
        if len(self._unchecked) < _CHECK_EVERY:
            return False
        text, self._unchecked = self._tail + self._unchecked, ""
        self._fences += text.count("```") - self._tail.count("```")
        self._tail = text[-max(_DATA_CHARACTERS, _LONGEST_UNIT * _COPIES) :]
        return _ends_in_a_loop(self._tail, in_code=self._fences % 2 == 1)


def _ends_in_a_loop(text: str, *, in_code: bool) -> bool:
    probe, before = text[-_PROBE:], len(text) - 1
    while (found := text.rfind(probe, max(0, len(text) - _LONGEST_UNIT - _PROBE), before)) >= 0:
        before = found + _PROBE - 1
        period = len(text) - _PROBE - found
        if _periodic(text, period, _PROSE_CHARACTERS):
            is_prose = len(set(text[-period:].split())) >= 4 and not in_code
            return is_prose or _periodic(text, period, _DATA_CHARACTERS)
    return False


def _periodic(text: str, period: int, characters: int) -> bool:
    length = max(period * _COPIES, characters)
    return len(text) >= length and text[-length:-period] == text[period - length :]
