"""Runs an agent's program, and carries JSON-RPC messages over its standard input and output."""

import asyncio
import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO, Any

from ampersat.backends.agents.facts import absence, settings_place
from ampersat.backends.interface import Model
from ampersat.errors import ModelError
from ampersat.processes import keeper
from ampersat.processes.programs import child_environment, find_program
from ampersat.processes.threads import in_thread
from ampersat.processes.watchdog import Watchdog
from ampersat.settings.known_agents import KNOWN_AGENTS

MAX_MESSAGE_BYTES = 64_000_000
# Some agents print a banner or a log line among their messages.
MAX_STRAY_LINES = 200
_TAIL_BYTES = 16_384
_END_SECONDS = 2 * keeper.GRACE_SECONDS + 1


class AgentProcess:
    """An agent's running program, as a transport for the SDK. Making one blocks, and raises ModelError.

    The SDK's own transport would leave standard error undrained, read a line of any length, and end only the program
    itself. `talks_nonsense` says that the output was given up on.
    """

    def __init__(self, model: Model, folder: Path) -> None:
        if missing := absence(model):
            raise ModelError(missing)
        program, *arguments = model.settings.command
        known = KNOWN_AGENTS.get(model.id)
        try:
            self._process = subprocess.Popen(
                keeper.kept([find_program(program), *arguments]),
                cwd=folder,
                env={**(known.variables if known else {}), **child_environment()},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or "it is not a valid command"
            raise ModelError(f"{program} cannot run ({cause}); correct command {settings_place(model)}") from None
        self._watchdog: Watchdog | None = Watchdog(self._process, grace_seconds=_END_SECONDS)
        self.talks_nonsense = False
        self._tail = b""
        self._sending, self._ending = asyncio.Lock(), threading.Lock()
        self._draining = threading.Thread(target=self._drain, args=(self._process.stderr,), daemon=True)
        self._draining.start()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None and not self.talks_nonsense

    @property
    def tail(self) -> str:
        """The end of all that it has printed outside the protocol."""
        return self._tail.decode(errors="replace")

    async def send(self, message: dict[str, Any]) -> None:
        async with self._sending:
            await in_thread(self._write, f"{json.dumps(message)}\n".encode())

    async def receive(self) -> dict[str, Any] | None:
        return await in_thread(self._read)

    async def close(self) -> None:
        await in_thread(self.end)

    def exit_code(self) -> int | None:
        """Waits a moment for a program whose output has closed, and for its last words. None means that it runs on."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_END_SECONDS)
            self._draining.join(1)
        return self._process.returncode

    def end(self) -> None:
        """Ends the program and all that it has started. It blocks until they are gone."""
        with self._ending:
            watchdog, self._watchdog = self._watchdog, None
            if not watchdog:
                return
            if sys.platform != "win32" and self._process.poll() is None:
                # The keeper is quicker than the watchdog, which always waits out its grace period.
                with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                    os.kill(self._process.pid, signal.SIGTERM)
                    self._process.wait(_END_SECONDS)
            watchdog.end_group()
            self._process.wait()
            # Closing a pipe waits for its reader, which waits for any process that still has the other end.
            threading.Thread(target=self._close_pipes, daemon=True).start()

    def _close_pipes(self) -> None:
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with contextlib.suppress(OSError):
                pipe.close()

    def _write(self, data: bytes) -> None:
        """Ignores a pipe that has closed, since the end of the output reports the cause."""
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):
            self._process.stdin.write(data)
            self._process.stdin.flush()

    def _read(self) -> dict[str, Any] | None:
        """Returns the next message, or None at the end of the output or once it is plain that this is not ACP."""
        assert self._process.stdout
        for _ in range(MAX_STRAY_LINES):
            if self._process.stdout.closed or not (line := self._process.stdout.readline(MAX_MESSAGE_BYTES)):
                return None
            if message := _message_in(line):
                return message
            self._keep(line)
            if len(line) == MAX_MESSAGE_BYTES:
                break
        self.talks_nonsense = True
        return None

    def _drain(self, pipe: IO[bytes]) -> None:
        with pipe:
            while data := os.read(pipe.fileno(), _TAIL_BYTES):
                self._keep(data)

    def _keep(self, data: bytes) -> None:
        self._tail = (self._tail + data[-_TAIL_BYTES:])[-_TAIL_BYTES:]


def _message_in(line: bytes) -> dict[str, Any] | None:
    try:
        message = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
        return None
    return message if isinstance(message.get("error") or {}, dict) else None
