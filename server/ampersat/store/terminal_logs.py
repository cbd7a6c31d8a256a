"""Stores the logs of a project's latest commands. Each is a small private file, so runs never wait for one another."""

import contextlib
import functools
import os
import re
import time
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from ampersat.atomic import write_atomically
from ampersat.privacy.fields import Verbatim
from ampersat.privacy.gate import Released
from ampersat.store.folder import Store
from ampersat.workspace.buffers import CommandRun

MAX_LOGS = 20
MAX_DAYS = 7
_FOLDER = "terminal"
# Logs from release 0.1 have no `cut` or `withheld`. These are the lines which that release put in their output.
_OLD_CUT_LINE = re.compile(r"^\[\.\.\. \d+ bytes of output omitted \.\.\.\]$", re.MULTILINE)
_OLD_WITHHELD_LINE = "[a file's changes are withheld by the user's privacy settings]"


@dataclass(frozen=True)
class RecordedRun(CommandRun):
    """A command whose output is ready to send, with what happened to that output on the way.

    `cut` means that its middle was dropped, and `withheld` that what git printed for a denied file was removed.
    `guessed` names the encoding of its lines that were not UTF-8.
    """

    cut: bool = False
    withheld: bool = False
    guessed: Verbatim[str | None] = None


class _Log(msgspec.Struct, frozen=True):
    """The stored form of a run. Fields may be added with a default, but never changed."""

    command: str
    output: str | None
    exit_code: int | None
    ended_at: float
    folder: str | None
    note: str | None
    cut: bool | None = None
    withheld: bool | None = None
    guessed: str | None = None


def save(store: Store, run: Released[RecordedRun], replacing: Path | None = None) -> Path:
    """Writes a run's log, deletes the log `replacing` and any expired ones, and returns the new log's path."""
    return _write(store, run.value, replacing)


def save_without_text(store: Store, run: RecordedRun, replacing: Path | None = None) -> Path:
    """Like `save`, for a run that the gate failed on. Only its folder, time and exit code are kept."""
    note = "the privacy settings or the redaction hook failed, so it was not recorded"
    return _write(store, RecordedRun("(not recorded)", None, run.exit_code, run.ended_at, run.folder, note), replacing)


def _write(store: Store, run: RecordedRun, replacing: Path | None) -> Path:
    file = store.make(_FOLDER) / f"{time.time_ns():020}-{os.getpid()}.json"
    where = os.fsencode(run.folder).decode(errors="replace") if run.folder else None
    log = _Log(
        run.command, run.output, run.exit_code, run.ended_at, where, run.note, run.cut, run.withheld, run.guessed
    )
    try:
        write_atomically(file, msgspec.json.encode(log))
        if replacing:
            replacing.unlink(missing_ok=True)
    except OSError as error:
        raise store.failure(error.strerror or str(error)) from None
    load(store)
    return file


def load(store: Store) -> list[RecordedRun]:
    """Returns the stored runs, latest first.

    It deletes logs that are damaged, too old or too many. The latest failure does not count as one too many.
    """
    runs: list[RecordedRun] = []
    for file in sorted((store.folder / _FOLDER).glob("[0-9]*.json"), reverse=True):
        with contextlib.suppress(OSError):
            run = _read(file, file.stat().st_mtime_ns)
            if run and _is_kept(run, runs):
                runs.append(replace(run, folder=run.folder and store.after_moves(run.folder)))
            else:
                file.unlink()
    return runs


def _is_kept(run: RecordedRun, later: list[RecordedRun]) -> bool:
    last_failure = bool(run.exit_code) and not any(other.exit_code for other in later)
    return time.time() - run.ended_at < MAX_DAYS * 86_400 and (len(later) < MAX_LOGS or last_failure)


@functools.lru_cache(maxsize=2 * MAX_LOGS)
def _read(file: Path, version: int) -> RecordedRun | None:
    """Parses a log, or returns None if it is damaged. `version` is only part of the cache's key."""
    try:
        log = msgspec.json.decode(file.read_bytes(), type=_Log)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
    folder = Path(log.folder) if log.folder else None
    cut = bool(_OLD_CUT_LINE.search(log.output or "")) if log.cut is None else log.cut
    withheld = _OLD_WITHHELD_LINE in (log.output or "") if log.withheld is None else log.withheld
    return RecordedRun(
        log.command, log.output, log.exit_code, log.ended_at, folder, log.note, cut, withheld, log.guessed
    )
