"""Keeps a workspace's index of symbols and words up to date, and gives access to it."""

import contextlib
import sqlite3
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from ampersat.crashes import report_crash
from ampersat.errors import AmpersatError, StoreError
from ampersat.index.build import database, health
from ampersat.index.build.file_parser import FileParser
from ampersat.index.build.precedence import Precedence
from ampersat.index.build.staleness import ReadSettings, choose_files, compare, read_otherwise
from ampersat.index.build.updating import Updater, index_first
from ampersat.index.build.wanted import Wanted
from ampersat.index.paths.path_index import Paths
from ampersat.index.revisions import revision
from ampersat.privacy.gate import Gate
from ampersat.processes.worker import Worker, WorkerEnded
from ampersat.progress import Activity, Progress, ProgressCallback
from ampersat.workspace.files import Workspace

_PAUSE_SECONDS = 0.2
_UNFINISHED = "the index is still being built, so only the files that seemed to match were searched"


class Catalog:
    """The index of a workspace's symbols and words, stored in `file`.

    `generation` rises whenever an update has changed the content. A failed update raises nothing: the index stays as
    far as it got, `error` says why, and `notes` has the messages for the user.
    """

    def __init__(self, workspace: Workspace, paths: Paths, report: ProgressCallback) -> None:
        self.generation = 0
        self.error: str | None = None
        self._workspace = workspace
        self._paths = paths
        self._places = database.places(workspace.roots)
        self.file = next(self._places)
        self._updater = Updater()
        self._precedence = Precedence()
        # This one works for requests, so it is never busy with a long update.
        self._worker = Worker()
        self.parser = FileParser(self._worker, self._has_failed_to_parse)
        self._updating = threading.Lock()
        self._touching = threading.Lock()
        self._wake = threading.Event()
        self._touched: set[str] | None = None
        self._gate: Gate | None = None
        self._fingerprint = self._wanted_fingerprint = ""
        self._revision: tuple[str, int] | None = None
        self._left_out: str | None = None
        self.report = report
        self._subscribers: list[Callable[[], None]] = []
        self.started = self._closed = self._damaged = self._is_unattended = False

    @property
    def ready(self) -> bool:
        """Whether every file has been read under the present privacy settings. Later edits do not unset it."""
        current = self._gate is self._workspace.gate and not self._damaged
        if not current:
            self._wake.set()
        return current

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.error, self._left_out, _UNFINISHED if self._precedence.is_long else None)))

    def start(self) -> None:
        """Keeps the index up to date in the background."""
        with self._touching:
            if self.started:
                return
            self.started = True
        self._paths.subscribe(self.touch)
        self._paths.start()
        self._wake.set()
        threading.Thread(target=self._follow, daemon=True).start()

    def wait(self) -> None:
        """Blocks until the index is up to date. Unless it was started, that means looking at every file."""
        self._is_unattended = False
        self._look_again()
        self._catch_up()

    def wait_for(self, wanted: Callable[[], Wanted]) -> bool:
        """Blocks until the index is up to date and returns True, if that takes no more than one batch of files.

        Otherwise it indexes only the `wanted` files and returns False. The update goes on in a thread.
        """
        self._look_again()
        with self._precedence.request():
            if self._precedence.finishes_soon(self._catch_up_in_thread):
                return True
            # A command's output follows, and progress would be printed in the middle of it.
            self._is_unattended = not self.started
            try:
                self._index_first(wanted())
            except (AmpersatError, sqlite3.Error, OSError, WorkerEnded):
                # The update knows how to recover from these, or how to explain them.
                pass
            else:
                return False
            finally:
                self.report(None)
        self.wait()
        return True

    def read_under_other_rules(self, db: sqlite3.Connection) -> frozenset[str]:
        """Returns the files that a long update has yet to read again, since the privacy settings have changed."""
        is_behind = self._wanted_fingerprint and (self._precedence.is_long or not self.ready)
        return read_otherwise(db, self._wanted_fingerprint) if is_behind else frozenset()

    def verify(self) -> None:
        """Reads the whole file, and rebuilds it if it is damaged where no query has looked yet."""
        with contextlib.suppress(StoreError), self.reading() as db:
            health.check_integrity(db)
        if self._damaged:
            self.wait()

    def touch(self, relpaths: set[str] | None) -> None:
        """Marks files as possibly changed. None means all of them."""
        with self._touching:
            self._touched = None if relpaths is None or self._touched is None else self._touched | relpaths
        self._wake.set()

    def subscribe(self, callback: Callable[[], None]) -> None:
        """Has `callback` called from a thread whenever `generation` has risen, or more vectors are ready."""
        self._subscribers.append(callback)

    def announce(self) -> None:
        for subscriber in self._subscribers:
            subscriber()

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Opens a consistent view of the index, which is empty if there is none.

        Damage raises StoreError and starts a rebuild.
        """
        try:
            db = database.connect(self.file)
        except sqlite3.Error:
            db = database.empty()
        try:
            db.execute("BEGIN")
            database.check_schema(db)
        except sqlite3.Error:
            db.close()
            db = database.empty()
        with contextlib.closing(db):
            try:
                yield db
            except sqlite3.Error as error:
                if not database.is_damage(error) or isinstance(error, sqlite3.OperationalError):
                    raise
                self._discard()
                raise StoreError(f"the index was damaged ({error}) and is being rebuilt; try again") from None

    def unparsed(self) -> list[str]:
        """Returns the files that crashed or stalled the parser. Their text is indexed, but not their symbols."""
        with self.reading() as db:
            return health.unparsed_files(db)

    def file_count(self) -> int:
        with self.reading() as db:
            return health.count_files(db)

    def close(self) -> None:
        self._closed = True
        self._wake.set()
        self._updater.close()
        self._worker.close()

    def _has_failed_to_parse(self, relpath: str, digest: str) -> bool:
        query = "SELECT 1 FROM files WHERE relpath = ? AND digest = ? AND unparsed"
        with contextlib.suppress(StoreError), self.reading() as db:
            return db.execute(query, (relpath, digest)).fetchone() is not None
        return False

    def _discard(self) -> None:
        self._damaged = True
        with contextlib.suppress(OSError):
            database.remove(self.file)
        self.touch(None)

    def _follow(self) -> None:
        pause = threading.Event()
        while self._wake.wait() and not self._closed:
            self._wake.clear()
            self._catch_up_in_thread()
            pause.wait(_PAUSE_SECONDS)

    def _look_again(self) -> None:
        if not self.started or self.error:
            self.touch(None)

    def _index_first(self, wanted: Wanted) -> None:
        # The update may have begun under other privacy settings, or before some files were saved.
        roots, files = self._workspace.roots, self._paths.files()
        read_settings = ReadSettings.of(roots, self._workspace.gate.policy, files)
        self._wanted_fingerprint = read_settings.fingerprint
        if not wanted:
            return
        self.report(Progress("Indexing the files that match first", activity=Activity.INDEXING))
        with contextlib.closing(database.connect(self.file)) as db:
            changes = compare(db, roots, read_settings, choose_files(roots, files)[0], None)
        index_first(self._worker, self.file, read_settings, changes, wanted)
        self.generation += 1

    def _report_update(self, progress: Progress | None) -> None:
        if not self._is_unattended:
            self.report(progress)

    def _catch_up_in_thread(self) -> None:
        try:
            self._catch_up()
        except Exception as error:
            report_crash(error, "updating the index")

    def _catch_up(self) -> None:
        self._paths.wait()
        with self._updating:
            gate = self._workspace.gate
            with self._touching:
                touched, self._touched = self._touched, set()
            if self._closed or (touched == set() and gate is self._gate and not self.error):
                return
            read_settings = ReadSettings.of(self._workspace.roots, gate.policy, self._paths.files())
            if read_settings.fingerprint != self._fingerprint or self.error:
                touched = None
            before = self.ready, self._revision, self.error
            try:
                self.error = self._update_somewhere(read_settings, touched)
            finally:
                self._precedence.end_update()
                self._report_update(None)
            self._gate, self._fingerprint, self._damaged = gate, read_settings.fingerprint, False
            if gate is self._workspace.gate:
                self._wanted_fingerprint = ""
            if before != (True, self._revision, self.error):
                self.generation += 1
            else:
                return
        self.announce()

    def _update_somewhere(self, read_settings: ReadSettings, touched: set[str] | None) -> str | None:
        """Updates the index, and returns a message if it could not.

        It replaces a damaged file, and moves to the next place if a folder cannot be written.
        """
        replaced = False
        while not self._closed:
            try:
                self._update(self.file, read_settings, touched)
                return None
            except (AmpersatError, WorkerEnded) as error:
                return f"the index is not up to date: {error}; run `ampersat index` to try again"
            except (sqlite3.Error, OSError) as error:
                touched = None
                if database.is_busy(error):
                    return f"the index is not up to date: another Ampersat has locked {self.file}; close that one"
                if not replaced and (database.is_damage(error) or not self.file.exists()):
                    replaced = True
                    with contextlib.suppress(OSError):
                        database.remove(self.file)
                elif spare := next(self._places, None):
                    self.file, replaced = spare, False
                else:
                    first = next(database.places(self._workspace.roots)).parent
                    remedy = "free some space, or set AMPERSAT_HOME to a folder that can be written"
                    return f"the index cannot be written in {first} ({error}); {remedy}"
        return None

    def _update(self, file: Path, read_settings: ReadSettings, touched: set[str] | None) -> None:
        roots = self._workspace.roots
        chosen, self._left_out = choose_files(roots, self._paths.files())
        database.create(file)
        with contextlib.closing(database.connect(file)) as db:
            changes = compare(db, roots, read_settings, chosen, touched)
        if changes.stale or changes.gone:
            self._updater.apply(file, read_settings, changes, self._report_update, self._precedence.give_way)
        with contextlib.closing(database.connect(file)) as db:
            self._revision = revision(db)
