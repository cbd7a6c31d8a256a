"""Which lines of which files the results of tools showed the model."""

import re
from collections.abc import Iterable

from ampersat.store.records import ToolExchange
from ampersat.tools.pages import STORED

_HEADING = re.compile(r"(.+):\d+-\d+ of \d+ lines")
_NUMBERED = re.compile(r"(\d+)\t(.*)")
_MATCH = re.compile(r"(.+?):(\d+): (.*)")


def lines_seen(exchanges: Iterable[ToolExchange]) -> dict[str, dict[int, str]]:
    """By relpath and one-based line number. Of a very long line the text is only the part that was shown."""
    seen: dict[str, dict[int, str]] = {}
    for exchange in exchanges:
        relpath = None
        for line in () if exchange.is_error or exchange.name == "explore" else exchange.result.split("\n"):
            if numbered := _NUMBERED.fullmatch(line):
                if relpath:
                    seen.setdefault(relpath, {})[int(numbered[1])] = numbered[2]
            elif match := _MATCH.fullmatch(line):
                seen.setdefault(match[1], {})[int(match[2])] = match[3]
            elif heading := _HEADING.fullmatch(line):
                relpath = None if heading[1].startswith(STORED) else heading[1]
    return seen
