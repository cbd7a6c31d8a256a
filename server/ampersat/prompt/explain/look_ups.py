"""Sums up in one line what the model looked up for a reply."""

from collections.abc import Sequence

from ampersat import tools
from ampersat.store.records import ToolExchange
from ampersat.wording import list_some, shortened

_SUBJECT_LENGTH = 30


def look_ups(exchanges: Sequence[ToolExchange]) -> str:
    """Returns a line such as "Read a.py, b.py · Searched retry", which is empty if no tool was called."""
    subjects: dict[str, list[str]] = {}
    for exchange in exchanges:
        verb, subject = tools.done(exchange.name, exchange.arguments)
        subjects.setdefault("Failed:" if exchange.is_error else verb, []).append(shortened(subject, _SUBJECT_LENGTH))
    return " · ".join(f"{verb} {list_some(list(dict.fromkeys(names)), 2)}" for verb, names in subjects.items())
