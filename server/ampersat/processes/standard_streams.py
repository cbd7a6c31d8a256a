"""Takes standard input and output over, for a process that speaks a protocol on them."""

import os
from typing import BinaryIO


def take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Returns standard input and output on private descriptors, so that no library or child process can use them.

    From then on standard input is empty, and standard output leads to standard error. On Windows this also keeps the
    import of numpy from hanging, as it does while another thread reads from a pipe on standard input.
    """
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as empty:
        os.dup2(empty.fileno(), 0)
    os.dup2(2, 1)
    return incoming, outgoing
