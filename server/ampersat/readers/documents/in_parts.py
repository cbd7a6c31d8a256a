"""Runs a document's reader in a child process, since an unusual file can take any time."""

import contextlib
import hashlib
from collections.abc import Callable, Iterable

from ampersat.decoding import well_formed
from ampersat.errors import UnreadableError
from ampersat.processes.worker import Worker, WorkerEnded, deadline, send_message

MAX_SECONDS = 30
_MAX_CACHED = 16
_converted: dict[bytes, str | UnreadableError] = {}

Reader = Callable[[bytes, str], Iterable[str]]
"""Yields the text of a document's pages or sheets, given its bytes and its name. It raises UnreadableError."""


def read_in_parts(reader: Reader, data: bytes, name: str) -> str:
    """Returns a document's text. Results and failures are cached, since a draft's mentions are read again and again."""
    key = hashlib.sha256(name.encode(errors="replace") + data).digest()
    if (outcome := _converted.get(key)) is None:
        try:
            outcome = _convert(reader, data, name)
        except UnreadableError as error:
            outcome = error
        if len(_converted) >= _MAX_CACHED:
            _converted.clear()
        _converted[key] = outcome
    if isinstance(outcome, UnreadableError):
        raise UnreadableError(str(outcome))
    return outcome


def _convert(reader: Reader, data: bytes, name: str) -> str:
    parts: list[str] = []
    try:
        with contextlib.closing(Worker()) as worker:
            worker.call(_send_parts, reader, data, name, on_message=parts.append)
    except WorkerEnded:
        if not parts:
            raise UnreadableError(f"{name} gave no text in {MAX_SECONDS} s; copy what matters to a file") from None
        parts.append(f"[... the rest is omitted: reading took over {MAX_SECONDS} s ...]\n")
    return "\n".join(parts)


def _send_parts(reader: Reader, data: bytes, name: str) -> None:
    """Runs in the child process, and sends each part as it is read, so that a timeout keeps the earlier ones."""
    with deadline(MAX_SECONDS):
        for part in reader(data, name):
            send_message(well_formed(part))
