"""Shows the progress of one piece of work in the editor."""

import uuid
from collections.abc import Callable

from lsprotocol import types
from pygls.protocol import LanguageServerProtocol

from ampersat.progress import Progress


class ProgressBar:
    """A bar that appears when it is first shown something. It never waits for the client.

    LSP fixes at a bar's beginning whether it has percentages, and they may only rise. So the editor gets a new bar when
    the work goes from waiting to counting, or back, or counts afresh. `token` names the one that it shows now.
    """

    def __init__(self, protocol: LanguageServerProtocol, title: str, cancel: Callable[[], object] | None) -> None:
        self.token: str | None = None
        self.cancel = cancel
        self._protocol = protocol
        self._title = title
        self._percentage: int | None = None

    def show(self, progress: Progress | None) -> None:
        """Updates the bar. With None it only makes sure that there is one."""
        if self.token and not progress:
            return
        message = progress.message if progress else None
        last = self._percentage
        now = self._percentage = None if not progress or progress.fraction is None else int(progress.fraction * 100)
        if self.token and (now == last or (now is not None and last is not None and now > last)):
            self._send(types.WorkDoneProgressReport(message=message, percentage=now))
            return
        self.end()
        self.token = str(uuid.uuid4())
        creation = types.WorkDoneProgressCreateParams(self.token)
        self._created = self._protocol.send_request(types.WINDOW_WORK_DONE_PROGRESS_CREATE, creation)
        can_cancel = self.cancel is not None
        self._send(types.WorkDoneProgressBegin(self._title, cancellable=can_cancel, message=message, percentage=now))

    def end(self) -> None:
        if self.token:
            self._send(types.WorkDoneProgressEnd())
            self.token = None

    def _send(self, value: object) -> None:
        params = types.ProgressParams(self.token or "", value)
        self._created.add_done_callback(lambda _: self._protocol.notify(types.PROGRESS, params))
