"""Watches folders through Linux's inotify, with one watch for each folder.

watchfiles cannot add a folder to a running watch, and a recursive one would spend the user's limited watches on ignored
folders such as node_modules.
"""

import contextlib
import ctypes
import os
import re
import select
import struct
import threading
from collections.abc import Iterator
from pathlib import Path

from ampersat.index.paths.watch import ChangeCallback, Watch

_MODIFY, _ATTRIB, _MOVED_FROM, _MOVED_TO, _CREATE, _DELETE, _MOVE_SELF = 0x2, 0x4, 0x40, 0x80, 0x100, 0x200, 0x800
_OVERFLOW, _ONLY_FOLDER, _SKIP_UNLINKED, _IS_FOLDER = 0x4000, 1 << 24, 1 << 26, 1 << 30
_WANTED = _MODIFY | _ATTRIB | _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE | _MOVE_SELF | _ONLY_FOLDER | _SKIP_UNLINKED
_EVENT = struct.Struct("iIII")
# A file that is written without pause would otherwise wake this thread without pause.
_REST_SECONDS = 0.02
_REMOTE = re.compile(r"^\S+ (\S+) (?:nfs\d?|cifs|smb3|9p|drvfs|vboxsf|fuse\.sshfs) ", re.MULTILINE)


class Inotify(Watch):
    """A watch for Linux.

    A folder is handed to the `fallback` if the user's watches have run out. So is one on a network mount, where another
    machine's writes cause no notification.
    """

    def __init__(self, report: ChangeCallback, fallback: Watch) -> None:
        self._report = report
        self._fallback = fallback
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._events: int = self._libc.inotify_init1(os.O_CLOEXEC)
        if self._events < 0:
            raise OSError(ctypes.get_errno(), "no inotify instance is left")
        self._remote = _remote_mounts()
        self._folders: dict[int, str] = {}
        self._watches: dict[str, int] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._woken, self._wake = os.pipe()
        threading.Thread(target=self._run, name="inotify", daemon=True).start()

    def add(self, folder: str) -> None:
        with self._lock:
            if self._closed.is_set():
                return
            watch = self._libc.inotify_add_watch(self._events, os.fsencode(folder), _WANTED)
            if self._watches.get(folder) != watch:
                self._end(folder)
            if watch >= 0:
                self._folders[watch], self._watches[folder] = folder, watch
        if watch < 0 or f"{folder}/".startswith(self._remote):
            self._fallback.add(folder)
        else:
            self._fallback.remove(folder)

    def remove(self, folder: str) -> None:
        self._fallback.remove(folder)
        with self._lock:
            if not self._closed.is_set():
                self._end(folder)

    def is_polling(self) -> bool:
        return self._fallback.is_polling()

    def close(self) -> None:
        self._fallback.close()
        with self._lock:
            if not self._closed.is_set():
                self._closed.set()
                os.close(self._wake)

    def _end(self, folder: str) -> None:
        # A folder that was moved keeps its watch, which may already be recorded under the new name.
        watch = self._watches.pop(folder, -1)
        if self._folders.get(watch) == folder:
            del self._folders[watch]
            self._libc.inotify_rm_watch(self._events, watch)

    def _run(self) -> None:
        waiting = select.poll()
        for descriptor in (self._events, self._woken):
            waiting.register(descriptor, select.POLLIN)
        while waiting.poll() and not self._closed.wait(_REST_SECONDS):
            events = list(_parsed(os.read(self._events, 1 << 20)))
            with self._lock:
                paths = {
                    os.path.join(self._folders[watch], name) if name else self._folders[watch]
                    for watch, mask, name in events
                    if watch in self._folders and mask != _ATTRIB | _IS_FOLDER
                }
            self._report(None if any(mask & _OVERFLOW for _, mask, _ in events) else paths)
        os.close(self._events)
        os.close(self._woken)


def _parsed(data: bytes) -> Iterator[tuple[int, int, str]]:
    at = 0
    while at < len(data):
        watch, mask, _, length = _EVENT.unpack_from(data, at)
        at += _EVENT.size + length
        yield watch, mask, os.fsdecode(data[at - length : at].rstrip(b"\0"))


def _remote_mounts() -> tuple[str, ...]:
    with contextlib.suppress(OSError):
        mounts = _REMOTE.findall(os.fsdecode(Path("/proc/self/mounts").read_bytes()))
        return tuple(mount.replace("\\040", " ").rstrip("/") + "/" for mount in mounts)
    return ()
