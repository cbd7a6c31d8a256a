"""Shows the progress of indexing in the editor."""

import asyncio
import contextlib

from ampersat.lsp.client import Client
from ampersat.processes.threads import from_any_thread
from ampersat.progress import Progress, ProgressCallback


class IndexProgressBar:
    """A ProgressCallback that opens a progress bar at the first report, and closes it when indexing has caught up."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._show_on_loop = from_any_thread(asyncio.get_running_loop(), self._show)
        self._open_bar = contextlib.ExitStack()
        self._update_bar: ProgressCallback | None = None

    def __call__(self, progress: Progress | None) -> None:
        self._show_on_loop(progress)

    def _show(self, progress: Progress | None) -> None:
        if progress is None:
            self._open_bar.close()
            self._update_bar = None
        elif self._update_bar:
            self._update_bar(progress)
        else:
            self._update_bar = self._open_bar.enter_context(self._client.progress("Ampersat", first=progress))
