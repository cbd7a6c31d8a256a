"""Collects reports of changes on disk, from the system and from the editor, and hands them on in batches."""

import sys
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path

from ampersat.index.paths.watch import ChangeCallback, Polling, Recursive, Watch


def start_watch(roots: Sequence[Path], report: ChangeCallback) -> Watch:
    """Starts the best kind of watch that this system has."""
    polling = Polling(report)
    if sys.platform != "linux":
        return Recursive(roots, report, polling)
    from ampersat.index.paths.inotify import Inotify

    try:
        return Inotify(report, polling)
    except OSError:
        return polling


class DiskEvents:
    """The paths at which something has happened since the last `take`. Any thread may add to them."""

    def __init__(self) -> None:
        self.closed = threading.Event()
        self._arrived = threading.Condition()
        self._changed: set[str] | None = set()
        self._hinted: set[Path] = set()

    def report(self, paths: Iterable[str] | None) -> None:
        """Adds what a watch saw. None means that anything may have changed."""
        with self._arrived:
            if paths is None:
                self._changed = None
            elif self._changed is not None:
                self._changed.update(paths)
            self._arrived.notify()

    def hint(self, paths: Iterable[Path]) -> None:
        """Adds what the editor saw."""
        with self._arrived:
            self._hinted.update(paths)
            self._arrived.notify()

    def take(self, gather_seconds: float) -> tuple[set[str] | None, set[Path]] | None:
        """Waits for an event, and `gather_seconds` for more. Returns the reports and the hints, or None once closed."""
        with self._arrived:
            self._arrived.wait_for(lambda: self._changed != set() or self._hinted or self.closed.is_set())
        if self.closed.wait(gather_seconds):
            return None
        with self._arrived:
            taken, self._changed, self._hinted = (self._changed, self._hinted), set(), set()
        return taken

    def close(self) -> None:
        with self._arrived:
            self.closed.set()
            self._arrived.notify()
