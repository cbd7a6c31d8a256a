"""Stores vectors on disk by the hash of their text, shared by all projects. All of this runs in a child process."""

import contextlib
import hashlib
import itertools
import json
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ampersat.errors import ModelError
from ampersat.index.build import database
from ampersat.index.revisions import IndexCache, revision
from ampersat.index.search.similarity import Similarity
from ampersat.index.vectors import encoder

# Raise it whenever the same text would get another vector.
VERSION = 1
MAX_PASSAGES = 80_000
MAX_STORED = 500_000
_PASSAGE_TOKENS = 56
_QUESTION_TOKENS = 80
_KEYS_PER_QUERY = 900

SCHEMA = """
CREATE TABLE vectors(id INTEGER PRIMARY KEY, key INTEGER NOT NULL UNIQUE, vector BLOB NOT NULL);
CREATE TABLE model(weights TEXT NOT NULL, tokenizer TEXT NOT NULL);
"""

_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WORD = re.compile(r"[^\W_]+")


_keys = IndexCache[NDArray[np.int64]]()
_matrices = IndexCache[tuple[NDArray[np.int32], NDArray[np.float32], int]]()


def prose(text: str) -> str:
    """Turns code into plain words for a text model. Punctuation would use up most of its tokens."""
    return " ".join(_WORD.findall(_CAMEL_CASE_BOUNDARY.sub(" ", text)))


def _passages(db: sqlite3.Connection) -> Iterator[tuple[int, int, str]]:
    """Yields each passage's file id, number and text to embed. Source files and shallow files come first."""
    files = db.execute(
        "SELECT id, relpath FROM files ORDER BY role, length(relpath) - length(replace(relpath, '/', '')), id"
    )
    for file, relpath in files.fetchall():
        names, gists = db.execute("SELECT names, gists FROM passages WHERE file = ?", (file,)).fetchone()
        place = " ".join(os.path.splitext(relpath)[0].split("/")[-2:])
        for number, (name, gist) in enumerate(zip(json.loads(names), json.loads(gists), strict=False)):
            yield file, number, f"{place}\n{name}\n{gist}"


def _key(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest(), "big", signed=True)


def _stored(db: sqlite3.Connection, column: str, keys: Sequence[int]) -> Iterator[tuple[int, bytes]]:
    for at in range(0, len(keys), _KEYS_PER_QUERY):
        some = keys[at : at + _KEYS_PER_QUERY]
        yield from db.execute(f"SELECT key, {column} FROM vectors WHERE key IN ({','.join('?' * len(some))})", some)


@contextlib.contextmanager
def _open(store: Path) -> Iterator[sqlite3.Connection]:
    """Opens the store. A damaged one is removed, so that the next build starts afresh."""
    try:
        database.create(store, SCHEMA)
        with contextlib.closing(database.connect(store)) as db:
            yield db
    except sqlite3.Error as error:
        if database.is_damage(error):
            database.remove(store)
        raise


def _texts(index: Path) -> list[tuple[int, int, str]]:
    with contextlib.closing(database.connect(index)) as db:
        db.execute("BEGIN")
        return list(itertools.islice(_passages(db), MAX_PASSAGES))


def missing(index: Path, store: Path) -> tuple[list[tuple[str, str]], int]:
    """Returns the texts that have no vector yet, most useful first, each with its file, and the number of all texts."""
    texts = {_key(text): (text, file) for file, _, text in _texts(index)}
    with contextlib.closing(database.connect(index)) as db:
        relpaths = dict(db.execute("SELECT id, relpath FROM files"))
    with _open(store) as db:
        present = dict(_stored(db, "NULL", list(texts)))
    wanted = (found for key, found in texts.items() if key not in present)
    return [(text, relpaths[file]) for text, file in wanted if file in relpaths], len(texts)


def still_missing(store: Path, texts: Sequence[str]) -> list[str]:
    """Returns those of `texts` that no other process has embedded in the meantime."""
    with _open(store) as db:
        present = dict(_stored(db, "NULL", list(map(_key, texts))))
    return [text for text in texts if _key(text) not in present]


def fetch_model(store: Path, name: str) -> None:
    """Downloads the model and records its paths, so that a search needs neither the hub's client nor the network."""
    with _open(store) as db:
        if not _model_files(db):
            files = encoder.fetch(name)
            with database.transaction(db):
                db.execute("DELETE FROM model")
                db.execute("INSERT INTO model VALUES (?, ?)", files)


def _model_files(db: sqlite3.Connection) -> tuple[str, str] | None:
    files: tuple[str, str] | None = db.execute("SELECT weights, tokenizer FROM model").fetchone()
    return files if files and all(map(os.path.isfile, files)) else None


def _encode(store: Path, texts: Iterable[str], max_tokens: int) -> NDArray[np.float32]:
    with _open(store) as db:
        files = _model_files(db)
    if not files:
        raise ModelError("the embedding model is not on this machine; run `ampersat index` to fetch it")
    return encoder.load(*files).encode([prose(text) for text in texts], max_tokens)


def embed(store: Path, texts: Sequence[str]) -> None:
    """Embeds texts with the local model, and stores their vectors."""
    put(store, texts, _encode(store, texts, _PASSAGE_TOKENS))


def put(store: Path, texts: Sequence[str], vectors: ArrayLike) -> None:
    """Stores vectors with one byte for each dimension. That loses almost nothing, since only the direction counts."""
    matrix = np.asarray(vectors, np.float32)
    small = np.rint(matrix * 127 / np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-9)).astype(np.int8)
    rows = [(_key(text), vector.tobytes()) for text, vector in zip(texts, small, strict=True)]
    with _open(store) as db, database.transaction(db):
        # The model behind a name has changed if its vectors have another length.
        if db.execute("SELECT length(vector) FROM vectors LIMIT 1").fetchone() not in (None, (small.shape[1],)):
            db.execute("DELETE FROM vectors")
        db.executemany("INSERT OR IGNORE INTO vectors VALUES (NULL, ?, ?)", rows)
        db.execute("DELETE FROM vectors WHERE id <= (SELECT max(id) FROM vectors) - ?", (MAX_STORED,))


def _load_keys(index: Path) -> NDArray[np.int64]:
    """Returns a row for each passage: its file's id, its number, and the key of its text."""
    return np.array([(file, number, _key(text)) for file, number, text in _texts(index)], np.int64).reshape(-1, 3)


def _matrix(passages: NDArray[np.int64], store: Path) -> tuple[NDArray[np.int32], NDArray[np.float32], int]:
    """Returns the passages that have vectors, those vectors at unit length, and how many passages there are."""
    keys = passages[:, 2].tolist()
    with _open(store) as db:
        vectors = dict(_stored(db, "vector", sorted(keys)))
    found = passages[np.array([key in vectors for key in keys], bool), :2].astype(np.int32)
    data = np.frombuffer(b"".join([vectors[key] for key in keys if key in vectors]), np.int8)
    matrix = data.reshape(len(found), -1 if len(found) else 0).astype(np.float32)
    matrix /= np.maximum(np.sqrt(np.einsum("ij,ij->i", matrix, matrix)), 1e-9)[:, None]
    return found, matrix, len(keys)


def compare(index: Path, store: Path, question: str | Sequence[float]) -> Similarity:
    """Compares a question with every passage. It is a text for the local model, or a vector from an endpoint."""
    with contextlib.closing(database.connect(index)) as db:
        version = revision(db)
    with _open(store) as db:
        newest = db.execute("SELECT max(id) FROM vectors").fetchone()[0]
    passages = _keys.get(index, version, lambda: _load_keys(index))
    found, matrix, wanted = _matrices.get(index, (version, store, newest), lambda: _matrix(passages, store))
    cosines = np.zeros(0, np.float32)
    if len(found):
        vector = _encode(store, [question], _QUESTION_TOKENS)[0] if isinstance(question, str) else np.array(question)
        if len(vector) != matrix.shape[1]:
            database.remove(store)
            raise ModelError("the embedding model has changed; run `ampersat index` to build the vectors again")
        cosines = matrix @ (vector / max(float(np.linalg.norm(vector)), 1e-9)).astype(np.float32)
    return Similarity(found[:, 0], found[:, 1], cosines, wanted)
