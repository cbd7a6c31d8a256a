"""Pairs deleted files with new ones that hold the same, or much the same."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rapidfuzz.distance import Indel

from ampersat.readers.work_tree.checkpoint import Difference, Version

_MIN_SIMILARITY = 0.5
_MAX_COMPARISONS = 2500


def with_renames(differences: Sequence[Difference]) -> list[Difference]:
    """Returns the differences with each renamed file as one, under its new name."""
    gone = {each.name: each.before for each in differences if each.before and each.before.state.size and not each.after}
    new = {each.name: each.after for each in differences if each.after and not each.before}
    origins: dict[str, str] = {}
    taken: set[str] = set()
    for origin, name in itertools.chain(_equal(gone, new), _alike(gone, new)):
        if name not in origins and origin not in taken:
            origins[name] = origin
            taken.add(origin)
    return [
        replace(each, before=gone[origins[each.name]], origin=origins[each.name]) if each.name in origins else each
        for each in differences
        if each.name not in taken
    ]


def _equal(gone: Mapping[str, Version], new: Mapping[str, Version]) -> Iterator[tuple[str, str]]:
    """A file that has no copy, such as a denied one, is known by the size and the time, which a rename keeps."""
    known = {old.state.digest or old.state[:2]: origin for origin, old in gone.items()}
    for name, version in new.items():
        if origin := known.get(version.state[:2]) or known.get(version.state.digest or ""):
            yield origin, name


def _alike(gone: Mapping[str, Version], new: Mapping[str, Version]) -> list[tuple[str, str]]:
    """Returns the pairs that share enough lines, the most alike first."""
    if not 0 < len(gone) * len(new) <= _MAX_COMPARISONS:
        return []
    lines = {name: version.data.splitlines() for name, version in {**gone, **new}.items() if version.data}
    pairs = (pair for pair in itertools.product(gone, new) if lines.keys() >= {*pair})
    scores = {(origin, name): Indel.normalized_similarity(lines[origin], lines[name]) for origin, name in pairs}
    return sorted((pair for pair in scores if scores[pair] >= _MIN_SIMILARITY), key=lambda pair: -scores[pair])
