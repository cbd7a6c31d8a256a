"""Finds the files that a quoted path or module name means."""

import os
from collections.abc import Iterator, Sequence

from ampersat.index.search.query import QuotedPath

_MAX_NAMESAKES = 4
# A file with such a name is imported by the name of its folder.
_ENTRY_POINTS = frozenset({"__init__", "index", "mod", "init"})


class FileNames:
    """Some files, by the last part of the name under which each is imported. A file is its position in `relpaths`."""

    def __init__(self, relpaths: Sequence[str]) -> None:
        self._relpaths = relpaths
        self._by_name: dict[str, list[int]] = {}
        for number, relpath in enumerate(relpaths):
            self._by_name.setdefault(module_parts(relpath)[-1], []).append(number)

    def meant(self, place: QuotedPath) -> list[int]:
        """Returns the files whose paths end most like this one. A trace from another machine starts differently."""
        for parts, ending, fewest in _interpretations(place):
            shared = {
                file: _shared(parts, module_parts(self._relpaths[file]))
                for file in self._by_name.get(parts[-1], ())
                if self._relpaths[file].lower().endswith(ending)
            }
            most = max(shared.values(), default=0)
            best = [file for file, count in shared.items() if count == most]
            if most >= fewest and len(best) <= _MAX_NAMESAKES:
                # `other/utils.py` is not our `lib/utils.py`, unless ours lies at the top or theirs names no folder.
                return [file for file in best if most > 1 or len(parts) == 1 or "/" not in self._relpaths[file]]
        return []


def module_parts(relpath: str) -> list[str]:
    """Returns the parts of the name by which a file is imported, in lower case."""
    parts = os.path.splitext(relpath.lower())[0].split("/")
    return parts[:-1] if len(parts) > 1 and parts[-1] in _ENTRY_POINTS else parts


def _interpretations(place: QuotedPath) -> Iterator[tuple[list[str], str, int]]:
    """Reads a quoted text as a path, and then as ever shorter module names.

    Each result has the parts, the extension, and how many parts must agree with a file's.
    """
    if not place.parts:
        return
    last = place.parts[-1].lower()
    yield module_parts("/".join(place.parts)), last[last.rfind(".") :] if "." in last else "", 1 if "." in last else 2
    dotted = last.split(".")
    for end in range(len(dotted), max(1, len(dotted) - 3), -1):
        yield dotted[:end], "", 2


def _shared(ours: Sequence[str], theirs: Sequence[str]) -> int:
    """Returns how many parts two paths have in common at their ends."""
    pairs = zip(reversed(ours), reversed(theirs), strict=False)
    return next((count for count, (a, b) in enumerate(pairs) if a != b), min(len(ours), len(theirs)))
