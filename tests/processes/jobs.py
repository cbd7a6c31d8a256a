"""Functions for the tests to run in a worker."""

import os
import re
import time
from pathlib import Path

from ampersat.processes.worker import deadline, on_stop, send_message


def count_to(last):
    for number in range(1, last + 1):
        send_message(number)
    return "done"


def wait_with_a_file(path):
    with on_stop(Path(path).unlink):
        Path(path).touch()
        send_message(os.getpid())
        time.sleep(300)


def finish_a_file(path):
    with on_stop(Path(path).unlink):
        Path(path).touch()


def hold_the_gil(seconds):
    with deadline(seconds):
        send_message(os.getpid())
        re.fullmatch("(a*)*b", "a" * 64)


def panic():
    raise BaseException("as Rust does")


def has_empty_input():
    return os.path.samestat(os.fstat(0), os.stat(os.devnull))
