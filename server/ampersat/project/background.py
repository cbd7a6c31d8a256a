"""Works out values in threads, for readers that must not wait for them."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from ampersat.crashes import report_crash
from ampersat.errors import AmpersatError

T = TypeVar("T")


class Background:
    """The latest result of each function. `on_change` is called from a thread when one has changed."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._starting = threading.Lock()
        self._results: dict[Callable[..., Any], Any] = {}
        self._runs: dict[Callable[..., Any], tuple[Hashable, threading.Thread]] = {}

    def latest(self, function: Callable[..., T], *arguments: object, state: Hashable, patience: float = 0) -> T | None:
        """Returns the function's latest result, and calls it again in a thread if `state` has changed since.

        While there is no result at all, it waits for `patience` seconds.
        """
        with self._starting:
            then, thread = self._runs.get(function, (None, None))
            if thread is None or (then != state and not thread.is_alive()):
                thread = threading.Thread(target=self._run, args=(function, arguments), daemon=True)
                self._runs[function] = state, thread
                thread.start()
        if function not in self._results:
            thread.join(patience)
        return self._results.get(function)

    def _run(self, function: Callable[..., Any], arguments: tuple[object, ...]) -> None:
        before = self._results.get(function)
        try:
            self._results[function] = function(*arguments)
        except AmpersatError:
            # A reader that waits meets the same error, and reports it.
            return
        except Exception as error:
            report_crash(error, "looking at the installed libraries")
        if self._results.get(function) != before:
            self._on_change()
