"""Follows an agent's turn from its checkpoint to its entry in the journal, however the turn ends.

While the turn runs, its process holds a lock and notes every few seconds what has changed. If it is killed, the next
process finds the lock free, and can tell the agent's changes from those that were made since.
"""

import asyncio
import contextlib
import os
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from ampersat.changes.agent.comparing import compared
from ampersat.changes.applying import journal
from ampersat.changes.change_set import ChangeSet
from ampersat.errors import AmpersatError
from ampersat.processes.threads import in_thread
from ampersat.project.project import Project
from ampersat.readers.work_tree.checkpoint import (
    CLOCK_SECONDS,
    Difference,
    differences,
    head_of,
    stored_version,
    take,
    top_of,
)
from ampersat.store import checkpoints
from ampersat.store.checkpoints import Checkpoint, Running, Save

_LOCKS = "running"
_LOOK_SECONDS = 2
# The pause after a look is at least this many times as long as the look took.
_LOOK_PAUSE = 20


@dataclass(frozen=True)
class Changed:
    """What an agent's turn changed. `notes` are sentences about what undo will leave as it is. Neither is masked."""

    changes: ChangeSet = field(default_factory=ChangeSet)
    notes: tuple[str, ...] = ()


class TurnChanges:
    """Tracks one turn. Get it from `begin` just before the prompt, and call `finish` however the turn ends."""

    def __init__(self, project: Project, chat: Path | None, checkpoint: Checkpoint) -> None:
        self._project, self._checkpoint = project, checkpoint
        self._running = Running(str(chat.absolute()) if chat else None, time.time() + _LOOK_SECONDS)
        self._saves: list[Save] = []
        self._has_ended = False
        self._wake = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._lock = _lock(project, checkpoint.id)

    @staticmethod
    async def begin(project: Project, chat: Path | None, reply: str) -> "TurnChanges":
        """Takes the checkpoint for the reply with this id. Raises StoreError, and then the agent must not start."""
        await in_thread(recover, project)
        turn = TurnChanges(project, chat, await in_thread(take, project, reply))
        await in_thread(turn._start)
        turn._watcher.start()
        project.workspace.editor.save_listeners.append(turn._on_save)
        return turn

    async def finish(self) -> Changed:
        """Journals what has changed, and returns it. That is journalled even if the caller is cancelled meanwhile."""
        self._project.workspace.editor.save_listeners.remove(self._on_save)
        self._has_ended = True
        self._wake.set()
        return await asyncio.shield(in_thread(self._finish))

    def _start(self) -> None:
        with self._project.store.writing():
            self._lock.acquire()
        with checkpoints.opened(self._project.store, write=True) as stored:
            stored.set_running(self._checkpoint.id, self._running)

    def _on_save(self, path: Path, before: str | None, after: str) -> None:
        if path.is_relative_to(self._project.root) and not self._project.workspace.gate.refusal(path):
            save = Save(path.relative_to(self._project.root).as_posix(), before, after)
            # With automatic saving, each pause in typing goes on from the last.
            if self._saves and (last := self._saves[-1]).name == save.name and last.after == before:
                self._saves[-1] = last._replace(after=after)
            else:
                self._saves.append(save)
            self._wake.set()

    def _watch(self) -> None:
        pause: float = _LOOK_SECONDS
        while True:
            self._wake.wait(pause)
            self._wake.clear()
            if self._has_ended:
                return
            # The end of the turn reports any fault that lasts.
            with contextlib.suppress(AmpersatError):
                pause = self._look()

    def _look(self) -> float:
        """Notes what has changed so far, and returns the seconds until the next look."""
        project, started = self._project, time.monotonic()
        found = differences(self._checkpoint, project, project.workspace.gate)
        pause = max(_LOOK_SECONDS, _LOOK_PAUSE * (time.monotonic() - started))
        seen = {each.name: each.after.state if each.after else None for each in found}
        running = replace(self._running, alive_until=time.time() + pause, seen=seen, saves=tuple(self._saves))
        with checkpoints.opened(project.store, write=True) as stored:
            for each in found:
                if each.after and each.after.state.digest:
                    stored.put(each.after.data)
            stored.set_running(self._checkpoint.id, running)
        return pause

    def _finish(self) -> Changed:
        project, checkpoint = self._project, self._checkpoint
        self._watcher.join()
        with _holding(self._lock):
            found = differences(checkpoint, project, project.workspace.gate)
            return _record(project, checkpoint, replace(self._running, saves=tuple(self._saves)), found)


def recover(project: Project) -> None:
    """Journals the changes of each turn whose process was killed. It blocks, and raises StoreError."""
    if not checkpoints.exist(project.store):
        return
    with checkpoints.opened(project.store) as stored:
        keys = list(stored.running())
    for key in keys:
        with contextlib.suppress(Timeout), _holding(_lock(project, key)):
            with checkpoints.opened(project.store) as stored:
                # Its process may have ended it since the first look.
                if not (running := stored.running().get(key)):
                    continue
                checkpoint = stored.get(key)
            _record(project, checkpoint, running, list(_until_the_kill(project, checkpoint, running)))


def _until_the_kill(project: Project, checkpoint: Checkpoint, running: Running) -> Iterator[Difference]:
    """Yields the differences as they were at the kill. A file that has changed since counts as it was last seen."""
    top = top_of(checkpoint, project)
    for each in differences(checkpoint, project, project.workspace.gate):
        if _changed_at(top / each.name) <= running.alive_until + CLOCK_SECONDS:
            yield each
        elif each.name in running.seen:
            state = running.seen[each.name]
            with checkpoints.opened(project.store) as stored:
                after = stored_version(state, stored) if state else None
            yield replace(each, after=after)


def _changed_at(path: Path) -> float:
    """Returns when a file last changed. For a deleted one, that is no later than when its folder did."""
    status = next(each for each in (path, *path.parents) if os.path.lexists(each)).lstat()
    return max(status.st_mtime, status.st_ctime)


def _record(project: Project, checkpoint: Checkpoint, running: Running, found: list[Difference]) -> Changed:
    top, result = top_of(checkpoint, project), compared(found, checkpoint, running.saves, project)
    notes = result.notes
    if (head := head_of(top)) != checkpoint.head and checkpoint.head:
        notes.append(f"Git moved from {checkpoint.head} to {head or 'no commit'}. Undo changes only the files.")
    if result.changes:
        known = {top / name for name in checkpoint.folders} | set(top.parents)
        folders = {folder for file in result.changes.files for folder in file.path.parents} - known
        chat = Path(running.chat) if running.chat else None
        journal.record_turn(result.changes, project, chat, checkpoint.reply, result.before, folders, notes)
    with checkpoints.opened(project.store, write=True) as stored:
        stored.set_running(checkpoint.id, None)
    return Changed(result.changes, tuple(notes))


def _lock(project: Project, key: int) -> BaseFileLock:
    return FileLock(project.store.make(_LOCKS) / f"{key}.lock", timeout=0, mode=0o600, thread_local=False)


@contextlib.contextmanager
def _holding(lock: BaseFileLock) -> Iterator[None]:
    """Holds a turn's lock, and then gives it up for good. Raises Timeout if the turn is running elsewhere."""
    lock.acquire()
    try:
        yield
    finally:
        lock.release(force=True)
        with contextlib.suppress(OSError):
            os.unlink(lock.lock_file)
