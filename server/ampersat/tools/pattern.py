"""Compiles a model's regular expression within safe limits, and finds the literal text that a match must contain."""

import math
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ampersat.tools.tool import CallError

if TYPE_CHECKING:
    import regex

MAX_CHARACTERS = 1000
MAX_REPEATS = 100_000
_SHORTEST_LITERAL = 3

_PIECE = re.compile(
    r"""(?: (?P<plain>[ !"\#%&',\-/0-9:;<=>@A-Z_`a-z~]|\\[!-/:-@\[-`{-~ ])
          | (?P<open>\((?:\?:|(?![?*])))
          | (?P<close>\))
          | (?P<bar>\|)
          | \\[bBdDsSwWnt] | [.^$] | [^\x00-\x7f] | \(\?<?[=!]\\w\)
          | \[\^?(?:[^\[\]\\]|\\.)+\]
        ) (?P<times>(?:[*+?]|\{\d+,?\d*\})[?+]?)?""",
    re.VERBOSE,
)


def compiled(pattern: str) -> "regex.Pattern[str]":
    """Compiles a pattern. Raises CallError if it is invalid or could be too costly.

    A search's time limit covers neither recursion nor compiling, which expands counted repeats such as `a{999}`.
    """
    import regex

    if not pattern or len(pattern) > MAX_CHARACTERS:
        raise CallError(f"a pattern has 1 to {MAX_CHARACTERS} characters")
    repeats = math.prod(max(int(least), 1) for least in re.findall(r"(?<!\\)\{(\d+)", pattern.replace("\\\\", "")))
    if repeats > MAX_REPEATS or re.search(r"\(\?(?:R|[+-]?\d|&|P[>&]|[a-zA-Z01]*x)", pattern):
        raise CallError("the pattern repeats too much, recurses or is verbose; simplify it")
    try:
        return regex.compile(pattern, regex.MULTILINE, cache_pattern=False)
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        advice = r"put a backslash before ( [ { * + ? to match them, as in \("
        raise CallError(f"the pattern is not a valid regular expression ({error}); {advice}") from None


def required_literals(pattern: str) -> tuple[str, ...]:
    """Returns lower-case ASCII texts of which every match contains at least one: `("foo", "bar")` for `Foo.|bar`.

    The result is empty if there are none, or if the syntax is unusual.
    """
    pieces, at = [], 4 if pattern.startswith("(?i)") else 0
    while at < len(pattern):
        if not (piece := _PIECE.match(pattern, at)):
            return ()
        pieces.append(piece)
        at = piece.end()
    return _of_group(iter(pieces))


def _of_group(pieces: Iterator[re.Match[str]]) -> tuple[str, ...]:
    """Returns the literals for one group, consuming `pieces` up to its closing bracket."""
    branches: list[list[tuple[str, ...]]] = [[]]
    run = ""
    for piece in pieces:
        if piece["plain"] and not piece["times"]:
            run += piece["plain"][-1].lower()
            branches[-1].append((run,))
            continue
        run = ""
        if piece["open"]:
            branches[-1].append(_of_group(pieces))
        elif piece["bar"]:
            branches.append([])
        elif piece["close"]:
            if piece["times"]:
                return ()
            break
    best = [max(branch, key=_shortest, default=()) for branch in branches]
    if min(map(_shortest, best)) < _SHORTEST_LITERAL:
        return ()
    return tuple(literal for found in best for literal in found)


def _shortest(found: tuple[str, ...]) -> int:
    return min(map(len, found), default=0)
