"""Shows crashes in the editor, wherever in the server's process they happen."""

import asyncio
import logging
import threading
import traceback
from typing import Any

from ampersat import crashes
from ampersat.lsp.client import Client
from ampersat.processes.threads import from_any_thread


class _ShowOnce(logging.Handler):
    """A log handler that shows each distinct crash once, since a faulty feature may crash at every keystroke.

    Crashes are the same if they have the same type and were raised on the same line. The log still gets them all.
    """

    def __init__(self, client: Client) -> None:
        super().__init__()
        self._show_message = from_any_thread(asyncio.get_running_loop(), client.show_message)
        self._seen: set[object] = set()

    def emit(self, record: logging.LogRecord) -> None:
        kind, _, stack = record.exc_info or (None, None, None)
        origin = kind, *((frame.f_code, line) for frame, line in list(traceback.walk_tb(stack))[-1:])
        if origin not in self._seen:
            self._seen.add(origin)
            self._show_message(record.getMessage(), "error")


def show_crashes(client: Client) -> None:
    """Sends reported crashes to the editor and to standard error, and reports uncaught ones in threads and timers."""

    def in_thread(details: threading.ExceptHookArgs) -> None:
        if details.exc_value:
            crashes.report_crash(details.exc_value, "working in the background")

    def in_callback(loop: asyncio.AbstractEventLoop, details: dict[str, Any]) -> None:
        if "handle" in details and "exception" in details:
            crashes.report_crash(details["exception"], "working in the background")
        else:
            loop.default_exception_handler(details)

    crashes.log.addHandler(logging.StreamHandler())
    crashes.log.addHandler(_ShowOnce(client))
    threading.excepthook = in_thread
    asyncio.get_running_loop().set_exception_handler(in_callback)
