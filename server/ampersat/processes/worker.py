"""Runs functions in a child process, for work that may crash, stall or hold the GIL. The child ends with its parent.

The two processes exchange pickles over the child's standard input and output. `Worker` is the parent's side.
`send_message`, `deadline` and `on_stop` are for the functions that run in the child.
"""

import contextlib
import enum
import faulthandler
import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any, NoReturn, TypeVar

from ampersat.processes.programs import child_environment
from ampersat.processes.standard_streams import take_standard_streams

T = TypeVar("T")

IDLE_SECONDS = 30
SILENCE_SECONDS = 120
_IDLE_EXIT_CODE = 75
# Numeric libraries start a spinning thread for each core unless they are told not to.
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}


class _Kind(enum.Enum):
    MESSAGE = enum.auto()
    RESULT = enum.auto()
    ERROR = enum.auto()
    EXITED = enum.auto()


_Inbox = queue.SimpleQueue[tuple[_Kind, Any]]

# These two are used only in the child.
_to_parent: IO[bytes] | None = None
_cleanups: list[Callable[[], None]] = []


class WorkerEnded(Exception):
    """The child process ended before it answered a call.

    `from_outside` is true if it was closed or killed, and false if it crashed or ran out of time.
    `exit_code` is None unless the call saw the child exit. It is negative for a signal.
    """

    def __init__(self, *, from_outside: bool, exit_code: int | None = None) -> None:
        super().__init__("the child process was stopped" if from_outside else "the child process crashed or stalled")
        self.from_outside = from_outside
        self.exit_code = exit_code


class Worker:
    """A child process that runs one call at a time.

    The child starts on demand, exits after `idle_seconds` without a call, and starts again for the next call.
    `environment` is added to the child's variables; the default limits numeric libraries to one thread.
    A child that is stopped has `grace_seconds` to run its `on_stop` cleanups before it is killed.
    """

    def __init__(
        self,
        *,
        niceness: int = 0,
        idle_seconds: float = IDLE_SECONDS,
        environment: Mapping[str, str] = _ONE_THREAD,
        grace_seconds: float = 0,
    ) -> None:
        self._arguments = [str(niceness), str(idle_seconds)]
        self._environment = environment
        self._grace_seconds = grace_seconds
        self._calling = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        self._inbox = _Inbox()
        self._closed = False

    def call(
        self,
        function: Callable[..., T],
        *arguments: object,
        on_message: Callable[[Any], None] = lambda message: None,
        silence: float | None = SILENCE_SECONDS,
    ) -> T:
        """Runs a module-level function in the child, and returns its result or raises its exception. It blocks.

        `on_message` receives whatever the function passes to `send_message`. A child that sends nothing for `silence`
        seconds is stopped; None allows any silence. Raises WorkerEnded if the child ends before it has answered.
        """
        with self._calling:
            self._send((function, arguments))
            while True:
                try:
                    kind, value = self._inbox.get(timeout=silence)
                    if kind is _Kind.MESSAGE:
                        on_message(value)
                        continue
                except queue.Empty:
                    self._stop()
                    raise WorkerEnded(from_outside=False) from None
                except BaseException:
                    self._stop()
                    raise
                if kind is _Kind.RESULT:
                    return value  # type: ignore[no-any-return]
                if kind is _Kind.ERROR:
                    raise value
                self._child = None
                if value != _IDLE_EXIT_CODE:
                    raise WorkerEnded(from_outside=self._closed or value in (-9, -15), exit_code=value)
                # The child's idle time ran out just as the request was sent.
                self._send((function, arguments))

    def call_with_restart(self, function: Callable[..., T], *arguments: object) -> T:
        """Like `call`, but tries once more if the child is killed from outside. The function must be safe to repeat."""
        try:
            return self.call(function, *arguments)
        except WorkerEnded as ended:
            if not ended.from_outside:
                raise
        return self.call(function, *arguments)

    def close(self) -> None:
        """Ends the child and waits for it. A call in progress, and every later call, raises WorkerEnded."""
        self._closed = True
        self._stop()

    def _stop(self) -> None:
        child, self._child = self._child, None
        if not child:
            return
        if self._grace_seconds and child.stdin:
            # The child exits when its input closes, but cannot notice that while native code holds the GIL.
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                child.stdin.close()
                child.wait(self._grace_seconds)
        child.kill()
        child.wait()

    def _send(self, request: object) -> None:
        child = self._child
        if not self._closed and (child is None or child.poll() is not None):
            # -P keeps the working directory, which may be a stranger's project, out of the import path.
            command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()", *self._arguments]
            self._child = child = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None if os.environ.get("AMPERSAT_DEBUG") else subprocess.DEVNULL,
                env={**child_environment(), **self._environment},
            )
            self._inbox = _Inbox()
            threading.Thread(target=_read_replies, args=(child, self._inbox), daemon=True).start()
        if self._closed or not child or not child.stdin:
            self._stop()
            raise WorkerEnded(from_outside=True)
        with contextlib.suppress(OSError, ValueError):
            _write(child.stdin, request)


def _read_replies(child: "subprocess.Popen[bytes]", inbox: _Inbox) -> None:
    with contextlib.suppress(OSError), child:
        try:
            while child.stdout:
                inbox.put(pickle.load(child.stdout))
        except EOFError:
            pass
        except Exception:
            child.kill()
    inbox.put((_Kind.EXITED, child.wait()))


def _write(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def send_message(message: object) -> None:
    """Passes a value to the caller's `on_message`. Outside a worker it does nothing."""
    if _to_parent:
        _write(_to_parent, (_Kind.MESSAGE, message))


@contextlib.contextmanager
def on_stop(cleanup: Callable[[], None]) -> Iterator[None]:
    """Runs `cleanup` if the worker is stopped, or its parent dies, during the block.

    It runs in another thread, just before the child exits. The Worker needs `grace_seconds` to leave time for it.
    """
    _cleanups.append(cleanup)
    try:
        yield
    finally:
        _cleanups.remove(cleanup)


@contextlib.contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Ends the child if the block takes too long, even inside native code. Outside a worker it does nothing.

    It counts CPU time where it can, so that a busy machine is not taken for a stall.
    """
    if not _to_parent:
        yield
        return
    _end_after(seconds)
    try:
        yield
    finally:
        _end_after(0)


def _end_after(seconds: float) -> None:
    """Sets the timer that ends this process. Zero cancels it."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)
    elif seconds:
        faulthandler.dump_traceback_later(seconds * 3, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


def serve() -> None:
    """Answers calls until the parent closes the input or the idle time runs out. It is the child's entry point."""
    global _to_parent
    from_parent, _to_parent = take_standard_streams()
    # Ctrl-C reaches the whole process group, and the parent decides what it means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.nice(int(sys.argv[1]))
    # Parsing makes millions of short-lived objects and hardly any cycles.
    gc.set_threshold(200_000)
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_read_requests, args=(from_parent, requests), daemon=True).start()
    try:
        while True:
            function, arguments = requests.get(timeout=float(sys.argv[2]))
            try:
                _write(_to_parent, (_Kind.RESULT, function(*arguments)))
            except Exception as error:
                _write(_to_parent, (_Kind.ERROR, error))
    except queue.Empty:
        os._exit(_IDLE_EXIT_CODE)
    except BaseException:
        traceback.print_exc()
    finally:
        _exit()


def _read_requests(from_parent: IO[bytes], requests: "queue.SimpleQueue[Any]") -> None:
    """Reads in a thread of its own, so that the end of the input is noticed during a call too."""
    try:
        while True:
            requests.put(pickle.load(from_parent))
    finally:
        _exit()


def _exit() -> NoReturn:
    """Runs the `on_stop` cleanups and exits at once. A normal exit could wait for a native library's threads."""
    try:
        for cleanup in _cleanups.copy():
            cleanup()
    finally:
        os._exit(1)
