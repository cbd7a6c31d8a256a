"""Builds the vectors of a catalog's passages in the background, and compares a question with them."""

import asyncio
import contextlib
import sqlite3
import threading
import time
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ampersat.backends import providers
from ampersat.backends.embedded.engines import EMBEDDING_ENGINE
from ampersat.backends.keys import Keys
from ampersat.backends.retry import with_retries
from ampersat.crashes import report_crash
from ampersat.errors import AmpersatError, ModelError, SettingsError, StoreError
from ampersat.index.build import database
from ampersat.index.build.catalog import Catalog
from ampersat.index.search.similarity import Similarity
from ampersat.index.vectors import vector_store
from ampersat.privacy.gate import Gate
from ampersat.processes.threads import in_thread
from ampersat.processes.worker import Worker, WorkerEnded
from ampersat.progress import Activity, Progress, ProgressCallback
from ampersat.settings.home import project_id
from ampersat.settings.provider import Provider
from ampersat.settings.schema import Settings
from ampersat.workspace.files import Workspace

_LOCAL_BATCH = 256
_REMOTE_BATCH = 64
_LONGEST_QUESTION = 2000
_RETRY_SECONDS = 300
_FIRST_WAIT = 3
_DOWNLOAD_SECONDS = 1800
_BATCH_SECONDS = 900
_QUESTION_SECONDS = 15


@dataclass(frozen=True)
class Embedder:
    """The model that the `embeddings` setting names. One that runs on this machine has no `endpoint`."""

    provider: str
    model: str
    endpoint: Provider | None

    @staticmethod
    def of(settings: Settings) -> "Embedder":
        """Raises SettingsError if the setting is wrong, and ModelError if its model cannot run on this machine."""
        name, _, model = settings.embeddings.partition("/")
        if not model:
            raise SettingsError(f'embeddings is "{name}"; write it as provider/name, such as {Settings().embeddings}')
        provider = providers.resolve(name, settings)
        if not provider.api:
            EMBEDDING_ENGINE.require()
        return Embedder(name, model, provider if provider.api else None)


class Vectors:
    """The embeddings of one catalog's passages. `error` says why the last background build failed."""

    def __init__(self, catalog: Catalog, workspace: Workspace, keys: Keys) -> None:
        self.error: str | None = None
        self._catalog = catalog
        self._workspace = workspace
        self._keys = keys
        self._builder = Worker(niceness=19, idle_seconds=10)
        self._searcher = Worker(idle_seconds=90)
        self._building = threading.Lock()
        self._wanted: Embedder | None = None
        self._attempted: tuple[Embedder, int] | None = None
        self._retry_at = 0.0
        self._closed = threading.Event()

    def build(self, embedder: Embedder, progress: ProgressCallback) -> None:
        """Embeds the passages that have no vector, and blocks meanwhile.

        It stops early if `build_in_background` is given another model, or if the privacy settings change.
        """
        store, wanted = self._store(embedder), self._wanted
        with _as_user_errors():
            try:
                texts, total = self._builder.call(vector_store.missing, self._catalog.file, store)
            except sqlite3.DatabaseError:
                # The failed call has removed a damaged store.
                texts, total = self._builder.call(vector_store.missing, self._catalog.file, store)
            if total and not embedder.endpoint:
                if texts:
                    progress(Progress(f"Getting the embedding model {embedder.model}"))
                self._builder.call(vector_store.fetch_model, store, embedder.model, silence=_DOWNLOAD_SECONDS)
            gate, size = self._workspace.gate, _REMOTE_BATCH if embedder.endpoint else _LOCAL_BATCH
            for at in range(0, len(texts), size):
                # Texts that were read under other privacy settings must not be sent.
                if self._wanted != wanted or self._workspace.gate is not gate or not self._catalog.ready:
                    self._attempted = None
                    return
                done = total - len(texts) + at
                message = f"Embedding: {done:,} of {total:,} passages"
                progress(Progress(message, done / total, activity=Activity.EMBEDDING))
                batch = texts[at : at + size]
                self._embed(
                    embedder, store, _for_provider(batch, gate) if embedder.endpoint else {t: t for t, _ in batch}
                )

    def build_in_background(self, embedder: Embedder | None) -> None:
        """Builds what is missing in the background, if the catalog follows the disk. None stops that."""
        self._wanted = embedder
        if embedder and self._is_due(embedder) and self._building.acquire(blocking=False):
            threading.Thread(target=self._build_in_background, args=(embedder,), daemon=True).start()

    def compare(self, embedder: Embedder, question: str) -> Similarity:
        """Returns how close the question is to each passage that has a vector."""
        store, text = self._store(embedder), question[:_LONGEST_QUESTION]
        with _as_user_errors():
            asked = self._embed_remotely(embedder, [text], _QUESTION_SECONDS)[0] if embedder.endpoint else text
            return self._searcher.call(vector_store.compare, self._catalog.file, store, asked)

    def exist(self, embedder: Embedder) -> bool:
        """Returns whether any vectors are stored for this model. It starts no child process."""
        with contextlib.suppress(sqlite3.Error), contextlib.closing(database.connect(self._store(embedder))) as db:
            return bool(db.execute("SELECT 1 FROM vectors LIMIT 1").fetchone())
        return False

    def close(self) -> None:
        self._closed.set()
        self._wanted = None
        self._builder.close()
        self._searcher.close()

    def _store(self, embedder: Embedder) -> Path:
        """Returns the file of this model's vectors, which all projects share."""
        address = providers.display_address(embedder.endpoint) if embedder.endpoint else providers.EMBEDDED
        name = project_id(Path(address, embedder.model.lstrip("/")))
        return self._catalog.file.parents[2] / f"vectors-v{vector_store.VERSION}" / f"{name}.sqlite"

    def _is_due(self, embedder: Embedder) -> bool:
        if not (self._catalog.started and self._catalog.ready):
            return False
        if self.error and self._attempted and self._attempted[0] == embedder:
            return time.monotonic() > self._retry_at
        return self._attempted != (embedder, self._catalog.generation)

    def _build_in_background(self, embedder: Embedder) -> None:
        reported = threading.Event()

        def progress(report: Progress | None) -> None:
            reported.set()
            self._catalog.report(report)

        self._attempted = embedder, self._catalog.generation
        try:
            self.build(embedder, progress)
            self.error = None
        except Exception as error:
            if not isinstance(error, AmpersatError):
                report_crash(error, "building the vectors")
            self.error, self._retry_at = str(error), time.monotonic() + _RETRY_SECONDS
        finally:
            self._building.release()
        if reported.is_set() and not self._closed.is_set():
            self._catalog.report(None)
            self._catalog.announce()
        self.build_in_background(self._wanted)

    def _embed(self, embedder: Embedder, store: Path, given: Mapping[str, str]) -> None:
        """Stores a vector under each key of `given`. A provider is sent its value."""
        if not (texts := self._builder.call(vector_store.still_missing, store, list(given))):
            return
        if not embedder.endpoint:
            self._builder.call(vector_store.embed, store, texts, silence=_BATCH_SECONDS)
            return

        async def attempt() -> AsyncGenerator[list[list[float]], None]:
            if not self._closed.is_set():
                yield await in_thread(self._embed_remotely, embedder, [given[text] for text in texts], _BATCH_SECONDS)

        async def fetch() -> list[list[float]]:
            outcomes = [each async for each in with_retries(attempt, _FIRST_WAIT, is_output=bool)]
            return next((each for each in outcomes if not isinstance(each, Progress)), [])

        if vectors := asyncio.run(fetch()):
            self._builder.call(vector_store.put, store, texts, vectors)

    def _embed_remotely(self, embedder: Embedder, texts: Sequence[str], seconds: float) -> list[list[float]]:
        from ampersat.backends.embeddings import embed

        gate, endpoint = self._workspace.gate, embedder.endpoint or Provider()
        return embed(self._keys, embedder.provider, endpoint, embedder.model, gate.release(list(texts)), seconds)


def _for_provider(passages: Sequence[tuple[str, str]], gate: Gate) -> dict[str, str]:
    """Returns what a provider may get of each passage, given with its file.

    The index may not have heard yet of a denial that git ignores. A passage's first line has words from its path, in
    which the masks would not know the path again, so that line is dropped if the gate changes the path.
    """
    relpaths = list({relpath for _, relpath in passages})
    denied, shown = gate.denied_among(relpaths), dict(zip(relpaths, gate.clean(relpaths), strict=True))
    allowed = ((text, relpath) for text, relpath in passages if relpath not in denied)
    return {text: text if shown[relpath] == relpath else text.partition("\n")[2] for text, relpath in allowed}


@contextlib.contextmanager
def _as_user_errors() -> Iterator[None]:
    try:
        yield
    except WorkerEnded as error:
        raise ModelError(f"the embedding model did not run: {error}; run `ampersat index` to try again") from None
    except ImportError as error:
        raise ModelError(f"the embedding model cannot run here ({error}); take `vectors` out of `sources`") from None
    except (sqlite3.Error, OSError) as error:
        raise StoreError(f"the vectors cannot be kept ({error}); check the cache folder's free space") from None
