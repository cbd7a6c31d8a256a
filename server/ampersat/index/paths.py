"""The project's files by name."""

import os
import threading
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ampersat.errors import UnreadableError
from ampersat.index.fuzzy import Matcher
from ampersat.workspace.files import Workspace
from ampersat.workspace.git import git
from ampersat.workspace.roots import is_chat


class Paths:
    def __init__(self, workspace: Workspace) -> None:
        self._roots = workspace.roots
        self._files: list[str] = []
        self._listing = threading.Lock()
        self._subscribers: list[Callable[[set[str] | None], None]] = []
        self.ready = False
        self.generation = 0

    def start(self) -> None:
        threading.Thread(target=self.wait, daemon=True).start()

    def wait(self) -> None:
        with self._listing:
            if not self.ready:
                self._list()

    def files(self) -> Sequence[str]:
        return self._files

    def search(self, query: str, limit: int) -> list[str]:
        return Matcher(self._files).search(query, limit)

    def ending_with(self, ending: str) -> list[str]:
        ending = unicodedata.normalize("NFC", f"/{ending}")
        return [label for label in self._files if unicodedata.normalize("NFC", f"/{label}").endswith(ending)]

    def touch(self, paths: Iterable[Path]) -> None:
        threading.Thread(target=self._list, daemon=True).start()

    def subscribe(self, callback: Callable[[set[str] | None], None]) -> None:
        self._subscribers.append(callback)

    def close(self) -> None:
        self._subscribers.clear()

    def _list(self) -> None:
        self._files = sorted(root.prefix + name for root in self._roots.all for name in _names(root.path))
        self.ready = True
        self.generation += 1
        for callback in self._subscribers:
            callback(None)


def _names(root: Path) -> list[str]:
    try:
        names = os.fsdecode(git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")).split("\0")
    except UnreadableError:
        names = [Path(top, name).relative_to(root).as_posix() for top, _, files in os.walk(root) for name in files]
    return [name for name in set(names) if not is_chat(name) and os.path.isfile(root / name)]
