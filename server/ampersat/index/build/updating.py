"""Updates the index through child processes, and recovers when a file crashes one."""

import importlib
import os
import random
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ampersat.index.build.staleness import IndexChanges, ReadSettings
from ampersat.index.build.wanted import Wanted
from ampersat.processes.worker import Worker, WorkerEnded
from ampersat.progress import Activity, Progress, ProgressCallback

_MAX_WORKERS = 4
_NICENESS = 5
_IDLE_SECONDS = 15
_ATTEMPTS = 3


def run(name: str, *arguments: object) -> Any:
    """Calls a function of this package, such as `indexer.tidy`. Only the child process pays for importing it."""
    module, function = name.split(".")
    return getattr(importlib.import_module(f"{__package__}.{module}"), function)(*arguments)


class Updater:
    """The child processes that write the index.

    It takes no lock against other instances of Ampersat. Each batch is one transaction, and skips what another process
    has done in the meantime.
    """

    def __init__(self) -> None:
        count = max(1, min(_MAX_WORKERS, (os.cpu_count() or 1) // 2))
        self._workers = [Worker(niceness=_NICENESS, idle_seconds=_IDLE_SECONDS) for _ in range(count)]

    def apply(
        self,
        index: Path,
        read_settings: ReadSettings,
        changes: IndexChanges,
        progress: ProgressCallback,
        give_way: Callable[[], None],
    ) -> None:
        """Writes the changes to the index, and blocks until that is done.

        If there are several batches, it calls `give_way` before each.
        """
        if changes.gone:
            self._workers[0].call_with_restart(run, "indexer.forget", index, changes.gone)
        batches = list(changes.batches())
        # Two processes that took the batches in one order would each do all of them.
        random.Random().shuffle(batches)
        total, done = len(changes.stale), Counter[Worker]()
        is_long = len(batches) > 1
        failures: list[BaseException] = []

        def work(worker: Worker) -> None:
            while batches and not failures:
                try:
                    batch = batches.pop()
                except IndexError:
                    return
                try:
                    if is_long:
                        give_way()
                    message = f"Indexing: {done.total():,} of {total:,} files"
                    progress(Progress(message, done.total() / total, activity=Activity.INDEXING))
                    _index_batch(worker, index, read_settings, batch)
                    done[worker] += len(batch)
                except BaseException as error:
                    failures.append(error)

        done.update(dict.fromkeys(self._workers, 0))
        others = [threading.Thread(target=work, args=(w,), daemon=True) for w in self._workers[1 : len(batches)]]
        for thread in others:
            thread.start()
        work(self._workers[0])
        for thread in others:
            thread.join()
        if failures:
            raise failures[0]
        self._workers[0].call_with_restart(run, "indexer.tidy", index, changes.privacy_changed)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()


def index_first(
    worker: Worker, index: Path, read_settings: ReadSettings, changes: IndexChanges, wanted: Wanted
) -> None:
    """Indexes those of the stale files that are wanted."""
    sizes = {relpath: size for relpath, (_, size) in changes.stale.items()}
    first = worker.call_with_restart(run, "scanning.files_to_index_first", read_settings, sizes, wanted)
    for batch in replace(changes, stale={relpath: changes.stale[relpath] for relpath in first}).batches():
        _index_batch(worker, index, read_settings, batch)


def _index_batch(worker: Worker, index: Path, read_settings: ReadSettings, batch: Mapping[str, str]) -> None:
    """Indexes a batch, and starts again without parsing any file that ends the worker.

    A file is blamed at once for a crash. It is blamed for a kill only if that happens twice, as when memory runs out.
    """
    unparsable: set[str] = set()
    kills: Counter[str | None] = Counter()
    while True:
        messages: list[str | None] = [None]
        try:
            worker.call(run, "indexer.index_files", index, read_settings, batch, unparsable, on_message=messages.append)
            return
        except WorkerEnded as ended:
            suspect = messages[-1]
            if suspect and (not ended.from_outside or kills[suspect]):
                unparsable.add(suspect)
            else:
                kills[suspect] += 1
                if kills.total() - len(unparsable) >= _ATTEMPTS:
                    raise
