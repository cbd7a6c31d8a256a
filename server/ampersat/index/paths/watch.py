"""Watches the disk for changes, through the system's notifications or else by polling."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

ChangeCallback = Callable[[Iterable[str] | None], None]
"""Receives the paths at which something happened, or None if that is not known. It is called from a thread."""

_POLL_SECONDS = 1.0
_POLL_CPU_SHARE = 0.005


class Watch:
    """The interface of all watches. This base class watches nothing."""

    def add(self, folder: str) -> None:
        """Starts watching a folder's own entries, but not those of its subfolders."""

    def remove(self, folder: str) -> None:
        pass

    def is_polling(self) -> bool:
        return False

    def close(self) -> None:
        pass


class Polling(Watch):
    """Watches folders that give no notifications, by listing them again and again.

    Its share of the CPU is fixed, so it is slower to notice a change in a large tree.
    """

    def __init__(self, report: ChangeCallback) -> None:
        self._report = report
        self._folders: dict[str, dict[str, int]] = {}
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="poll", daemon=True)

    def add(self, folder: str) -> None:
        if folder not in self._folders:
            self._folders[folder] = _stamps(folder)
        if self._thread.ident is None:
            self._thread.start()

    def remove(self, folder: str) -> None:
        self._folders.pop(folder, None)

    def is_polling(self) -> bool:
        return bool(self._folders)

    def close(self) -> None:
        self._closed.set()

    def _run(self) -> None:
        spent = 0.0
        while not self._closed.wait(max(_POLL_SECONDS, spent / _POLL_CPU_SHARE)):
            started = time.thread_time()
            for folder, before in list(self._folders.items()):
                if (now := _stamps(folder)) != before:
                    names = {name for name, _ in before.items() ^ now.items()}
                    before.clear()
                    before.update(now)
                    self._report([os.path.join(folder, name) for name in names])
            spent = time.thread_time() - started


def _stamps(folder: str) -> dict[str, int]:
    try:
        with os.scandir(folder) as entries:
            return {entry.name: _stamp(entry) for entry in entries}
    except OSError:
        return {}


def _stamp(entry: os.DirEntry[str]) -> int:
    try:
        if entry.is_dir(follow_symlinks=False):
            return 0
        status = entry.stat()
    except OSError:
        return -1
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size))


class Recursive(Watch):
    """Watches whole trees, which on macOS and Windows costs no more than one folder.

    If that fails, the `fallback` takes over.
    """

    def __init__(self, roots: Sequence[Path], report: ChangeCallback, fallback: Watch) -> None:
        self._fallback = fallback
        self._report = report
        self._closed = threading.Event()
        self._failed = False
        self._running = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(roots,), name="watch", daemon=True)
        self._thread.start()

    def add(self, folder: str) -> None:
        self._running.wait()
        if self._failed:
            self._fallback.add(folder)

    def remove(self, folder: str) -> None:
        self._fallback.remove(folder)

    def is_polling(self) -> bool:
        return self._failed

    def close(self) -> None:
        self._closed.set()
        self._fallback.close()
        # The interpreter aborts if it exits while this thread is in native code.
        self._thread.join(1)

    def _run(self, roots: Sequence[Path]) -> None:
        import watchfiles

        try:
            for events in watchfiles.watch(
                *roots,
                watch_filter=None,
                debounce=300,
                step=100,
                stop_event=self._closed,
                rust_timeout=200,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            ):
                self._running.set()
                modified = watchfiles.Change.modified
                if paths := [path for change, path in events if change != modified or not os.path.isdir(path)]:
                    self._report(paths)
        except (OSError, RuntimeError):
            self._failed = True
            self._report(None)
        finally:
            self._running.set()
