"""Finds each file's patch in a text."""

from collections.abc import Iterator
from heapq import merge

from ampersat.privacy.git_output.headers import find_headers
from ampersat.privacy.git_output.hunks import Hunks
from ampersat.privacy.git_output.lines import Lines, Printed
from ampersat.privacy.git_output.range_diffs import range_diff_parts

# This limits how often one line is read, which keeps the time linear.
_MAX_NESTING = 4


def printed_patches(text: str) -> Iterator[Printed]:
    """Yields each file's patch, in the order of their starts.

    Parts overlap where one patch holds the header of another: it may be quoting that patch, or have been cut short.
    """
    if "@@" in text or "diff --" in text:
        lines = Lines(text)
        yield from merge(_patches(lines), range_diff_parts(lines))


def _patches(lines: Lines) -> Iterator[Printed]:
    headers = {header.first: header for header in find_headers(lines)}
    enclosing: list[int] = []
    for header in headers.values():
        enclosing = [end for end in enclosing if end > header.first]
        if len(enclosing) < _MAX_NESTING:
            end = Hunks(lines, header.margin, headers).end(header.stop)
            enclosing.append(end)
            yield lines.part(header.first, end, header.names)
