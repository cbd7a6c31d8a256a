"""Noticing a model that goes round in circles."""

import json
from collections import Counter

from ampersat.backends.interface import ToolCall

SAME_CALLS = 3
"""How often a turn may make one call and get one result before that is a loop. Twice may be a fresh look."""

_COPIES = 6
_LONGEST_UNIT = 2000
_PROSE_CHARACTERS = 1500
# Tables of zeros, rules and padding repeat for good reasons, so they get more rope.
_DATA_CHARACTERS = 12_000
_PROBE = 40
_CHECK_EVERY = 200


class CallRepeats:
    """The calls of one turn. Counting them all catches a cycle of any length."""

    def __init__(self) -> None:
        self._seen: Counter[tuple[str, str, str]] = Counter()

    def repeats(self, call: ToolCall, result: str) -> bool:
        key = call.name, json.dumps(dict(call.arguments), sort_keys=True), result
        self._seen[key] += 1
        return self._seen[key] >= SAME_CALLS


class TextRepeats:
    """The text of one response, as it streams."""

    def __init__(self) -> None:
        self.text = ""
        self._checked = 0

    def repeats(self, delta: str) -> bool:
        self.text += delta
        if len(self.text) - self._checked < _CHECK_EVERY:
            return False
        self._checked = len(self.text)
        return _ends_in_a_loop(self.text)


def _ends_in_a_loop(text: str) -> bool:
    probe, before = text[-_PROBE:], len(text) - 1
    while (found := text.rfind(probe, max(0, len(text) - _LONGEST_UNIT - _PROBE), before)) >= 0:
        before = found + _PROBE - 1
        period = len(text) - _PROBE - found
        if _periodic(text, period, _PROSE_CHARACTERS):
            is_prose = len(set(text[-period:].split())) >= 4 and text.count("```") % 2 == 0
            return is_prose or _periodic(text, period, _DATA_CHARACTERS)
    return False


def _periodic(text: str, period: int, characters: int) -> bool:
    length = max(period * _COPIES, characters)
    return len(text) >= length and text[-length:-period] == text[period - length :]
