"""A child process for work that may crash, stall or hold the interpreter's lock. It ends with its parent."""

import contextlib
import faulthandler
import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from typing import IO, Any, TypeVar

T = TypeVar("T")

IDLE_SECONDS = 30
SILENCE_SECONDS = 120
_IDLED = 75
# Numeric libraries start a spinning thread for each core unless they are told not to.
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}

_Messages = queue.SimpleQueue[tuple[str, Any]]
_to_parent: IO[bytes] | None = None


class WorkerEnded(Exception):
    """The child crashed, ran out of time, or was stopped `from_outside`."""

    def __init__(self, *, from_outside: bool) -> None:
        super().__init__("the child process was stopped" if from_outside else "the child process crashed or stalled")
        self.from_outside = from_outside


class Worker:
    """Runs one call at a time. The child starts on demand, and again after it has crashed or idled."""

    def __init__(self, *, niceness: int = 0, idle_seconds: float = IDLE_SECONDS) -> None:
        self._arguments = [str(niceness), str(idle_seconds)]
        self._calling = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        self._messages = _Messages()
        self._closed = False

    def call(
        self,
        function: Callable[..., T],
        *arguments: object,
        on_message: Callable[[Any], None] = lambda news: None,
        silence: float = SILENCE_SECONDS,
    ) -> T:
        """The result or exception of a module's function. `on_message` gets what it `send_message`s on the way."""
        with self._calling:
            self._send((function, arguments))
            while True:
                try:
                    kind, value = self._messages.get(timeout=silence)
                    if kind == "news":
                        on_message(value)
                        continue
                except queue.Empty:
                    self._stop()
                    raise WorkerEnded(from_outside=False) from None
                except BaseException:
                    self._stop()
                    raise
                if kind == "result":
                    return value  # type: ignore[no-any-return]
                if kind == "error":
                    raise value
                self._child = None
                if value != _IDLED:
                    raise WorkerEnded(from_outside=self._closed or value in (-9, -15))
                self._send((function, arguments))

    def call_with_restart(self, function: Callable[..., T], *arguments: object) -> T:
        """Calls again if the child is killed from outside, so the function must be safe to repeat."""
        try:
            return self.call(function, *arguments)
        except WorkerEnded as ended:
            if not ended.from_outside:
                raise
        return self.call(function, *arguments)

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _stop(self) -> None:
        child, self._child = self._child, None
        if child:
            child.kill()
            child.wait()

    def _send(self, request: object) -> None:
        child = self._child
        if not self._closed and (child is None or child.poll() is not None):
            # -P keeps the working directory, which may be a stranger's project, out of the import path.
            command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()", *self._arguments]
            errors = None if os.environ.get("AMPERSAT_DEBUG") else subprocess.DEVNULL
            self._child = child = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, env=os.environ | _ONE_THREAD
            )
            self._messages = _Messages()
            threading.Thread(target=_listen, args=(child, self._messages), daemon=True).start()
        if self._closed or not child or not child.stdin:
            self._stop()
            raise WorkerEnded(from_outside=True)
        with contextlib.suppress(OSError, ValueError):
            _write(child.stdin, request)


def _listen(child: "subprocess.Popen[bytes]", messages: _Messages) -> None:
    with contextlib.suppress(OSError), child:
        try:
            while child.stdout:
                messages.put(pickle.load(child.stdout))
        except EOFError:
            pass
        except Exception:
            child.kill()
    messages.put(("ended", child.wait()))


def _write(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def send_message(news: object) -> None:
    """Passes news to the caller's `on_message`."""
    if _to_parent:
        _write(_to_parent, ("news", news))


@contextlib.contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Ends the child even inside native code. It counts CPU time where it can, so a busy machine is no stall."""
    if not _to_parent:
        yield
        return
    _end_after(seconds)
    try:
        yield
    finally:
        _end_after(0)


def _end_after(seconds: float) -> None:
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)
    elif seconds:
        faulthandler.dump_traceback_later(seconds * 3, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


def serve() -> None:
    """The child's whole life."""
    global _to_parent
    _to_parent = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.nice(int(sys.argv[1]))
    # Parsing makes millions of short-lived objects and hardly any cycles.
    gc.set_threshold(200_000)
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_take_requests, args=(requests,), daemon=True).start()
    while True:
        try:
            function, arguments = requests.get(timeout=float(sys.argv[2]))
        except queue.Empty:
            os._exit(_IDLED)
        try:
            _write(_to_parent, ("result", function(*arguments)))
        except Exception as error:
            _write(_to_parent, ("error", error))


def _take_requests(requests: "queue.SimpleQueue[Any]") -> None:
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(1)
