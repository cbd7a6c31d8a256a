"""Chooses the files to index first, by scanning their bytes for what is wanted. It runs in a child process.

A scan is over ten times as fast as indexing. Only relpaths leave it, so the text need not be masked.
"""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ampersat.errors import UnreadableError
from ampersat.index.build.staleness import MAX_INDEXED_BYTES, ReadSettings
from ampersat.index.build.wanted import Wanted
from ampersat.index.roles import Role, role_of
from ampersat.index.search.file_names import FileNames
from ampersat.index.search.query import QuotedPath
from ampersat.processes.worker import send_message
from ampersat.workspace.files import Workspace, read_regular

FIRST_BYTES = 1_200_000
_FIRST_FILES = 150
# Each word takes a pass over the text. The more text there is, the fewer words are looked for.
_MAX_SCANNED_BYTES = 100_000_000
_MAX_SEARCHED_BYTES = 500_000_000
_MAX_WORDS = 24
_OTHER_ROLES = 0.6
_SATURATION = 1.2
_USUAL_BYTES = 10_000
_FILES_BETWEEN_MESSAGES = 1000


@dataclass(frozen=True)
class _Match:
    """`counts` says how often the file's text has each word."""

    relpath: str
    counts: list[int]


def files_to_index_first(read_settings: ReadSettings, sizes: Mapping[str, int], wanted: Wanted) -> list[str]:
    """Returns those of the files in `sizes` that are wanted."""
    workspace = read_settings.workspace()
    sizes = {relpath: size for relpath, size in sizes.items() if size <= MAX_INDEXED_BYTES}
    best = [*_at_places(list(sizes), wanted.places), *_best_matches(workspace, sizes, wanted)]
    first = _within(FIRST_BYTES, list(dict.fromkeys(best))[:_FIRST_FILES], sizes)
    return list(dict.fromkeys([*first, *_with_names(workspace, sizes, wanted.names)]))


def _at_places(relpaths: Sequence[str], places: Sequence[QuotedPath]) -> list[str]:
    names = FileNames(relpaths if places else ())
    return [relpaths[file] for place in places for file in names.meant(place)]


def _best_matches(workspace: Workspace, sizes: Mapping[str, int], wanted: Wanted) -> list[str]:
    """Ranks whole files by BM25, best first. In a huge project it reads the likeliest roles only."""
    if not wanted.words:
        return []
    roles = {relpath: role_of(relpath, "") for relpath in sizes}
    roles = {relpath: Role.SOURCE if role in wanted.roles else role for relpath, role in roles.items()}
    written = sorted((relpath for relpath in sizes if roles[relpath] != Role.GENERATED), key=roles.__getitem__)
    searched = _within(_MAX_SCANNED_BYTES, written, sizes)
    affordable = _MAX_SEARCHED_BYTES // (sum(map(sizes.__getitem__, searched)) + 1)
    # Of words with the same weight, the longer is usually the rarer.
    words = sorted(wanted.words, key=lambda word: (-wanted.words[word], -len(word), word))
    words = words[: min(_MAX_WORDS, affordable)]
    needles = [word.encode() for word in words]
    matches = [_Match(relpath, list(map(text.count, needles))) for relpath, text in _texts(workspace, searched)]
    having = [sum(match.counts[n] > 0 for match in matches) for n in range(len(words))]
    weights = [
        wanted.words[word] * math.log(1 + (len(matches) - count + 0.5) / (count + 0.5))
        for word, count in zip(words, having, strict=True)
    ]

    def score(match: _Match) -> float:
        length, path = _SATURATION * math.sqrt(max(1, sizes[match.relpath] / _USUAL_BYTES)), match.relpath.lower()
        total = sum(
            weight * (count / (count + length) + (word in path) / 2)
            for word, weight, count in zip(words, weights, match.counts, strict=True)
        )
        return total if roles[match.relpath] == Role.SOURCE else _OTHER_ROLES * total

    scores = {match.relpath: score(match) for match in matches}
    return sorted(filter(scores.__getitem__, scores), key=lambda relpath: -scores[relpath])


def _with_names(workspace: Workspace, relpaths: Iterable[str], names: Sequence[Sequence[str]]) -> Iterator[str]:
    # The pattern begins with the word, since a search for fixed letters is much faster.
    patterns = [[re.compile(rf"{word}(?<!\w{word})(?!\w)".encode()) for word in name] for name in names]
    for relpath, text in _texts(workspace, relpaths if names else ()):
        if any(all(pattern.search(text) for pattern in name) for name in patterns):
            yield relpath


def _texts(workspace: Workspace, relpaths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """Yields the bytes of each file that the gate allows, with ASCII letters in lower case."""
    for count, relpath in enumerate(relpaths):
        if not count % _FILES_BETWEEN_MESSAGES:
            # The parent stops a child that has been silent for long.
            send_message(None)
        path = workspace.roots.path(relpath)
        if workspace.gate.refusal(path) or path.is_symlink():
            continue
        try:
            data = read_regular(path, relpath, MAX_INDEXED_BYTES)
        except UnreadableError:
            continue
        # Without its NULs, UTF-16 spells ASCII words as the other encodings do.
        yield relpath, data.replace(b"\0", b"").lower()


def _within(limit: int, relpaths: Sequence[str], sizes: Mapping[str, int]) -> Sequence[str]:
    """Returns the first files, up to the one with which their sizes reach the limit."""
    totals = itertools.accumulate(map(sizes.__getitem__, relpaths))
    return relpaths[: next((count for count, total in enumerate(totals, 1) if total >= limit), len(relpaths))]
