"""Lists the project's files in the background, keeps the list in step with the disk, and searches it by name."""

import itertools
import os
import threading
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ampersat.crashes import report_crash
from ampersat.index.paths.events import DiskEvents, start_watch
from ampersat.index.paths.tree import Tree, TreeChanges
from ampersat.workspace.files import Workspace
from ampersat.workspace.roots import real

if TYPE_CHECKING:
    from ampersat.index.fuzzy.matcher import Matcher

Subscriber = Callable[[set[str] | None], None]

_GATHER_SECONDS = 0.05
# While a large tree is listed, its first files can be searched early and the rest come in ever larger batches.
_BATCHES = (2048, 16_384, 65_536)


class Paths:
    """The index of a workspace's file names. `generation` rises with every change.

    It holds no git-ignored file and no chat. It does hold denied files, so readers must pass the gate.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.generation = 0
        self._roots = workspace.roots
        self._tree = Tree(workspace.roots)
        # None stands for an empty one, since a command that only lists the files should not pay for importing them.
        self._files: Matcher | None = None
        self._folders: Matcher | None = None
        self._listed: tuple[int, Sequence[str]] = (0, ())
        self._subscribers: list[Subscriber] = []
        self._started = False
        self._ready = threading.Event()
        self._searchable = threading.Event()
        self._listing = threading.Lock()
        self._starting = threading.Lock()
        self._events = DiskEvents()

    @property
    def ready(self) -> bool:
        return self._ready.is_set()

    @property
    def overflowed(self) -> bool:
        """Whether the roots hold more than `tree.MAX_FILES`, so that the deepest folders are left out."""
        return self._tree.overflowed

    @property
    def is_polling(self) -> bool:
        """Whether some folders give no notifications, so that changes in them may be seen late."""
        return self._tree.watch.is_polling()

    @property
    def is_notified(self) -> bool:
        """Whether every write to a listed file soon raises `generation`."""
        return self._started and self.ready and not self.is_polling

    def start(self) -> None:
        """Starts listing, and then following changes, in a background thread."""
        with self._starting:
            if not self._started and not self._events.closed.is_set():
                self._started = True
                threading.Thread(target=self._follow, name="paths", daemon=True).start()

    def wait(self) -> None:
        """Blocks until the listing is complete. Without `start`, it lists once and does not follow changes."""
        if not self._started:
            with self._listing:
                if not self.ready:
                    for _ in self._until_closed(self._tree.list_all()):
                        pass
                    self.generation += 1
                    self._ready.set()
        self._ready.wait()

    def list_again(self) -> None:
        """Lists the files as they are now, and blocks until that is done."""
        self._catch_up(None, set())

    def wait_briefly(self, seconds: float) -> None:
        """Starts, and waits that long at most for the first batch of files. In most projects it is the only one."""
        self.start()
        self._searchable.wait(seconds)

    def files(self) -> Sequence[str]:
        """Returns the relpaths that have been listed so far."""
        generation, files = self._listed
        if generation != self.generation:
            generation, folders = self.generation, self._tree.folders.copy()
            files = tuple(itertools.chain.from_iterable(folders[prefix].files for prefix in sorted(folders)))
            self._listed = generation, files
        return files

    def search(self, query: str, limit: int) -> list[str]:
        """Returns the relpaths that match a fuzzy query, best first."""
        self._make_searchable()
        return self._files.search(query, limit) if self._files else []

    def search_folders(self, query: str, limit: int) -> list[str]:
        """Returns the relpaths of matching folders, with no slash at the end."""
        self._make_searchable()
        return self._folders.search(query, limit) if self._folders else []

    def children(self, prefix: str) -> tuple[Sequence[str], Sequence[str]] | None:
        """Returns the prefixes of a listed folder's subfolders, and its files' relpaths. A prefix ends with a slash."""
        folder = self._tree.folders.get(prefix)
        return (folder.folders, folder.files) if folder else None

    def ending_with(self, ending: str) -> list[str]:
        """Returns the relpaths whose last components are `ending`. Composed and decomposed accents match."""
        ending = unicodedata.normalize("NFC", f"/{ending}")
        matcher = self._files if self._searchable.is_set() else None
        relpaths = matcher.named(ending.rpartition("/")[2]) if matcher else self.files()
        return sorted(relpath for relpath in relpaths if unicodedata.normalize("NFC", f"/{relpath}").endswith(ending))

    def touch(self, paths: Iterable[Path]) -> None:
        """Checks these paths again, because the editor saw something happen to them."""
        if self._started:
            self._events.hint(paths)

    def subscribe(self, callback: Subscriber) -> None:
        """Has `callback` called from a thread with the relpaths that were created, changed or deleted.

        None means that any file may have changed.
        """
        self._subscribers = [*self._subscribers, callback]

    def close(self) -> None:
        self._events.close()
        self._tree.watch.close()

    def _make_searchable(self) -> None:
        if self.ready and not self._searchable.is_set():
            with self._listing:
                self._match_listed()

    def _match_listed(self) -> None:
        if self.ready and not self._searchable.is_set():
            self._files = _matcher(self.files())
            self._folders = _matcher(prefix[:-1] for prefix in self._tree.folders if prefix)
            self._searchable.set()

    def _follow(self) -> None:
        # An installed library stays as it is until it is replaced by another version.
        if not self._roots.library or self._roots.library.linked:
            self._tree.watch = start_watch([root.path for root in self._roots.all], self._events.report)
        self._events.report(None)
        while events := self._events.take(_GATHER_SECONDS if self.ready else 0):
            try:
                self._catch_up(*events)
            except Exception as error:
                report_crash(error, "following changes on disk")
                self._ready.set()
        self._tree.watch.close()
        self._ready.set()

    def _catch_up(self, changed_paths: set[str] | None, hinted: set[Path]) -> None:
        with self._listing:
            self._match_listed()
            if changed_paths is None:
                self._apply(self._tree.list_all(), None)
                self._searchable.set()
                self._ready.set()
                relpaths = None
            else:
                relpaths = set[str]()
                resolved = (os.fspath(real(path.parent) / path.name) for path in hinted)
                self._apply(self._tree.update(changed_paths, resolved), relpaths)
        if relpaths != set() and not self._events.closed.is_set():
            for callback in self._subscribers:
                callback(relpaths)
        if self._files and self._folders:
            self._files, self._folders = self._files.tidied(), self._folders.tidied()

    def _apply(self, steps: Iterator[TreeChanges], relpaths: set[str] | None) -> None:
        """Brings the matchers up to date, and adds the changed files to `relpaths`."""
        sizes = itertools.chain(_BATCHES if not self.ready else (), itertools.repeat(_BATCHES[-1]))
        batch, size = TreeChanges(), next(sizes)
        for step in self._until_closed(steps):
            batch.extend(step)
            if relpaths is not None:
                relpaths.update(step.files, step.written)
            if len(batch.files) >= size:
                self._publish(batch)
                batch, size = TreeChanges(), next(sizes)
        self._publish(batch, changed=relpaths != set())

    def _publish(self, batch: TreeChanges, changed: bool = True) -> None:
        self._files, self._folders = _changed(self._files, batch.files), _changed(self._folders, batch.folders)
        self.generation += bool(changed or batch.folders)
        self._searchable.set()

    def _until_closed(self, steps: Iterator[TreeChanges]) -> Iterator[TreeChanges]:
        return itertools.takewhile(lambda _: not self._events.closed.is_set(), steps)


def _matcher(candidates: Iterable[str]) -> "Matcher":
    from ampersat.index.fuzzy.matcher import Matcher

    return Matcher(candidates)


def _changed(matcher: "Matcher | None", exists: dict[str, bool]) -> "Matcher":
    return (matcher or _matcher(())).changed(
        [relpath for relpath in exists if exists[relpath]], [relpath for relpath in exists if not exists[relpath]]
    )
