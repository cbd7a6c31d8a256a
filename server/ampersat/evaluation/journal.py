"""Stores the runs of a tasks file, so that an evaluation can resume and no answer is paid for twice."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from ampersat.backends.interface import Usage
from ampersat.store.folder import Store
from ampersat.workspace.roots import real


@dataclass(frozen=True)
class Run:
    """The outcome of asking one question once. This is a stored format.

    It keeps the reply and not a verdict, so that correcting an `expect` needs no new run.

    A run that is not `finished` was interrupted, and counts only as spending. `stopped` says why a finished run has no
    complete answer. `estimated` means that the server did not report all of its usage.
    """

    key: str
    reply: str = ""
    usage: Usage = field(default_factory=Usage)
    requests: int = 0
    price: float | None = None
    finished: bool = False
    stopped: str | None = None
    estimated: bool = False


class Journal:
    """The file of runs for one tasks file, with one line of JSON for each run.

    A line that a crash cut short is skipped. With `fresh`, earlier runs are ignored, and the first new run replaces
    them.
    """

    def __init__(self, store: Store, tasks_file: Path, *, fresh: bool) -> None:
        self._store = store
        names = (hashlib.sha256(os.fsencode(path)).hexdigest()[:16] for path in store.all_paths_of(real(tasks_file)))
        paths = [store.folder / "evals" / f"{name}.jsonl" for name in names]
        self.path = next(filter(Path.exists, paths), paths[0])
        self._replaces = fresh
        lines = self.path.read_bytes().split(b"\n") if self.path.exists() and not fresh else []
        self.runs = list(filter(None, map(_decoded, lines)))

    def finished(self) -> dict[str, Run]:
        return {run.key: run for run in self.runs if run.finished}

    def add(self, run: Run) -> None:
        self.runs.append(run)
        self._store.make("evals")
        try:
            with self.path.open("wb" if self._replaces else "ab") as file:
                file.write(b"\n" + msgspec.json.encode(run))
        except OSError as error:
            raise self._store.failure(error.strerror or str(error)) from None
        self._replaces = False


def _decoded(line: bytes) -> Run | None:
    try:
        return msgspec.json.decode(line, type=Run)
    except ValueError:
        return None
