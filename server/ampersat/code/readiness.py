"""Waits for as much of the index as a read mode allows."""

import enum
from collections.abc import Callable

from ampersat.index.build.wanted import Wanted
from ampersat.project.scope import ProjectScope


class Readiness(enum.Enum):
    """How much of the index a reader can use."""

    PENDING = enum.auto()
    """None of it. The reader is asked again when the index has been updated."""
    PARTIAL = enum.auto()
    """The files that it wanted, and some others. The catalog's `notes` say so."""
    WHOLE = enum.auto()


def readiness(scope: ProjectScope, wanted: Callable[[], Wanted]) -> Readiness:
    """Brings the `wanted` files into the index, if the read mode may wait. Some modes wait for all the files.

    `wanted` is called only if much of the index is missing.
    """
    if scope.mode.waits_for_index and not scope.mode.waits_for_whole_index:
        return Readiness.WHOLE if scope.project.catalog.wait_for(wanted) else Readiness.PARTIAL
    return Readiness.WHOLE if is_ready(scope) else Readiness.PENDING


def is_ready(scope: ProjectScope) -> bool:
    """Whether the whole index is ready. It first waits for all of it, if the read mode may wait."""
    if scope.mode.waits_for_index:
        scope.project.catalog.wait()
    elif scope.workspace.roots.library:
        scope.project.catalog.start()
    return scope.mode.waits_for_index or scope.project.catalog.ready
