"""Lets a request go ahead of a long update of the index."""

import contextlib
import threading
from collections.abc import Callable, Iterator


class Precedence:
    """Coordinates the thread that updates the index with the requests that cannot wait for a long update.

    The updating thread calls `give_way` between the batches of a long update, and `end_update` after any. A request
    runs inside `request`, and calls `finishes_soon`.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._requests = 0
        self.is_long = False
        """Whether a long update is going on."""

    def give_way(self) -> None:
        """Marks the update as long, and pauses it until no request is left."""
        with self._changed:
            self.is_long = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._requests)

    def end_update(self) -> None:
        with self._changed:
            self.is_long = False

    @contextlib.contextmanager
    def request(self) -> Iterator[None]:
        with self._changed:
            self._requests += 1
        try:
            yield
        finally:
            with self._changed:
                self._requests -= 1
                self._changed.notify_all()

    def finishes_soon(self, update: Callable[[], None]) -> bool:
        """Runs `update` in a thread. Waits and returns True, unless an update turns out to be long; it then goes on."""
        finished = threading.Event()

        def run() -> None:
            try:
                update()
            finally:
                with self._changed:
                    finished.set()
                    self._changed.notify_all()

        threading.Thread(target=run, daemon=True).start()
        with self._changed:
            self._changed.wait_for(lambda: finished.is_set() or self.is_long)
        return finished.is_set()
