"""Reports crashes, which are exceptions that Ampersat did not expect."""

import contextlib
import logging
import time
import traceback
from pathlib import Path

from ampersat import __version__
from ampersat.atomic import write_atomically
from ampersat.settings.home import state_folder

log = logging.getLogger(__name__)
"""Gets a record for each crash that the user has not been told of. The language server shows those in the editor."""


def crash_file() -> Path:
    """Returns the file that describes the latest crash."""
    return state_folder() / "last-crash.txt"


def record_crash(error: BaseException, doing: str) -> str:
    """Writes the crash file, and returns the message that the caller must show to the user.

    `doing` completes "while", as in "reading a mention". The file has the stack but not the exception's own message,
    which could quote a secret, so it is safe to attach to a bug report.
    """
    stack = "".join(traceback.format_tb(error.__traceback__))
    report = f"Ampersat {__version__}, {time.ctime()}: {type(error).__name__} while {doing}\n{stack}"
    logging.getLogger("ampersat").debug("crashed while %s", doing, exc_info=error)
    with contextlib.suppress(OSError):
        crash_file().parent.mkdir(parents=True, exist_ok=True)
        write_atomically(crash_file(), report.encode(errors="replace"))
    return f"an internal error in Ampersat ({type(error).__name__} while {doing}); please report it with {crash_file()}"


def report_crash(error: BaseException, doing: str) -> None:
    """Records a crash and tells the user, for a caller that has no place of its own to show the message."""
    log.error(record_crash(error, doing), exc_info=error)
