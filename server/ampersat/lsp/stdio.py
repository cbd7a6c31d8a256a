"""Runs the language server on standard input and output."""

import asyncio
import contextlib
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import BinaryIO

from pygls.io_ import StdoutWriter

from ampersat.lsp.crash_messages import show_crashes
from ampersat.lsp.factory import create_server
from ampersat.processes.standard_streams import take_standard_streams
from ampersat.processes.threads import from_any_thread
from ampersat.vocabulary import TOKENIZER

_LARGEST_READ = 1 << 20
# Python's thread switch interval. A request changes threads several times, and may wait this long at each.
_SWITCH_SECONDS = 0.0005


class _Writer(StdoutWriter):
    """Writes to the editor, and ignores a closed pipe. The server stops when its input ends."""

    def write(self, data: bytes) -> None:
        with contextlib.suppress(OSError, ValueError):
            super().write(data)


def serve() -> None:
    """Runs the server until the editor exits or a signal stops it, and then ends the process."""
    incoming, outgoing = take_standard_streams()
    logging.getLogger("pygls").setLevel(logging.DEBUG if os.environ.get("AMPERSAT_DEBUG") else logging.CRITICAL)
    sys.setswitchinterval(_SWITCH_SECONDS)
    TOKENIZER.expect_much_text()
    code = asyncio.run(_run(incoming, outgoing))
    sys.stderr.flush()
    # A thread is still blocked on the editor's pipe, which would break the interpreter's normal shutdown.
    os._exit(code)


async def _run(incoming: BinaryIO, outgoing: BinaryIO) -> int:
    loop, server = asyncio.get_running_loop(), create_server()
    show_crashes(server.client)
    # `run_server` turned garbage collection off for start-up. What exists by this point never needs collecting.
    gc.freeze()
    gc.enable()
    server.protocol.set_writer(_Writer(outgoing))
    ended = loop.create_future()

    def end(code: int) -> None:
        if not ended.done():
            ended.set_result(code)

    def receive(body: bytes) -> None:
        try:
            server.protocol.receive(body)
        except SystemExit as exit_request:
            end(1 if exit_request.code else 0)

    def read() -> None:
        for body in _messages(incoming):
            from_any_thread(loop, receive)(body)
        from_any_thread(loop, end)(0)

    with contextlib.suppress(NotImplementedError):
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, end, 1)
    threading.Thread(target=read, daemon=True).start()
    code: int = await ended
    await server.close()
    return code


def _messages(stream: BinaryIO) -> Iterator[bytes]:
    """Yields the body of each message in the stream, as delimited by its Content-Length header."""
    length = 0
    while line := stream.readline(4096):
        name, _, value = line.partition(b":")
        if name.strip().lower().endswith(b"content-length") and value.strip().isdigit():
            length = int(value)
        elif not line.strip() and length:
            chunks = []
            while length and (chunk := stream.read(min(length, _LARGEST_READ))):
                chunks.append(chunk)
                length -= len(chunk)
            yield b"".join(chunks)
